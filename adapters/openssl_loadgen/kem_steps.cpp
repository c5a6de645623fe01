// The steps of ML-KEM and its hybrids.

#include <array>
#include <cstddef>
#include <cstdint>

#include "support/keys.hpp"
#include "support/steps.hpp"

namespace gbp::support {
namespace {

// A secret of any scheme, with zeros after it.
using KemSecret = std::array<std::uint8_t, 64>;

struct KemOutput {
  std::array<std::uint8_t, 1568> ciphertext{};
  std::size_t size = 0;
  KemSecret secret{};

  bool encapsulate(EVP_PKEY_CTX* context) noexcept {
    size = ciphertext.size();
    std::size_t room = secret.size();
    return EVP_PKEY_encapsulate(context, ciphertext.data(), &size, secret.data(), &room) == 1;
  }

  [[nodiscard]] bool decapsulates(EVP_PKEY_CTX* context) const noexcept {
    KemSecret found{};
    std::size_t room = found.size();
    return EVP_PKEY_decapsulate(context, found.data(), &room, ciphertext.data(), size) == 1 &&
           found == secret;
  }
};

bool is_sampled() noexcept {
  static thread_local unsigned count = 0;
  return count++ % 4096 == 0;
}

// This and copy_kem_key() return null on failure.
KeyContext begin_kem(const Library& library, const Key& key,
                     int (*init)(EVP_PKEY_CTX*, const OSSL_PARAM*)) noexcept {
  KeyContext context{EVP_PKEY_CTX_new_from_pkey(library.get(), key.get(), nullptr)};
  if (context && init(context.get(), nullptr) != 1) context.reset();
  return context;
}

Key copy_kem_key(const Library& to, const Key& key, int selection) noexcept {
  OSSL_PARAM* list = nullptr;
  if (EVP_PKEY_todata(key.get(), selection, &list) != 1) return nullptr;
  const Handle<OSSL_PARAM, OSSL_PARAM_free> owned{list};
  const KeyContext context{
      EVP_PKEY_CTX_new_from_name(to.get(), EVP_PKEY_get0_type_name(key.get()), nullptr)};
  EVP_PKEY* copy = nullptr;
  if (EVP_PKEY_fromdata_init(context.get()) == 1) {
    EVP_PKEY_fromdata(context.get(), &copy, selection, list);
  }
  return Key{copy};
}

struct KemCase {
  std::shared_ptr<const Library> reference;
  Key pair{};  // in the reference
  Key key{};   // its copy in the library under test
  KemOutput output{};
};

// The library under test gets the parts of each key that `selection` names.
MakeStep steps_over_kem_cases(const Library& library, const char* type, int selection,
                              auto make_loop) {
  const auto reference = cpu_library();
  const KeyContext generator = key_generator(*reference, type);
  const auto make_case = [&](const Library& /*reference*/) {
    KemCase one{reference, generate(generator)};
    one.key = copy_kem_key(library, one.pair, selection);
    const KeyContext sender = begin_kem(*reference, one.pair, EVP_PKEY_encapsulate_init);
    require(one.key && one.output.encapsulate(sender.get()), "cannot make a KEM's case");
    return one;
  };
  return steps_over_cases(make_case, make_loop);
}

}  // namespace

std::shared_ptr<const Library> cpu_library() {
  static std::weak_ptr<const Library> in_use;
  if (auto library = in_use.lock()) return library;
  auto library = std::make_shared<const Library>();
  if (!has_mlkem(*library)) {
    library = std::make_shared<const Library>(Library::Settings{{"GBP_BACKEND", "none"}});
  }
  in_use = library;
  return library;
}

// Importing a key makes the reference check that its seed, expanded key and public key agree.
MakeStep kem_keygen(const Library& library, const char* type) {
  return [&library, type, reference = cpu_library()]() -> Step {
    return [reference, generator = share(key_generator(library, type))] {
      const Key key = generate(*generator);
      return key && (!is_sampled() || copy_kem_key(*reference, key, EVP_PKEY_KEYPAIR));
    };
  };
}

MakeStep kem_encaps(const Library& library, const char* type) {
  return steps_over_kem_cases(library, type, EVP_PKEY_PUBLIC_KEY, [&library](const KemCase& one) {
    const auto context = share(begin_kem(library, one.key, EVP_PKEY_encapsulate_init));
    return [&one, context, raw = context->get(), output = KemOutput{}]() mutable {
      return output.encapsulate(raw) &&
             (!is_sampled() ||
              output.decapsulates(
                  begin_kem(*one.reference, one.pair, EVP_PKEY_decapsulate_init).get()));
    };
  });
}

MakeStep kem_decaps(const Library& library, const char* type) {
  return steps_over_kem_cases(library, type, EVP_PKEY_KEYPAIR, [&library](const KemCase& one) {
    const auto context = share(begin_kem(library, one.key, EVP_PKEY_decapsulate_init));
    return [&one, context, raw = context->get()] { return one.output.decapsulates(raw); };
  });
}

}  // namespace gbp::support
