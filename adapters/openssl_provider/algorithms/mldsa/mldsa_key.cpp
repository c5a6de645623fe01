// ML-DSA keys. They wrap those of the default provider of OpenSSL 3.5 or later, and gbp may offload
// their generation.

#include <openssl/core_names.h>

#include <memory>
#include <optional>
#include <utility>

#include "algorithms/mldsa/mldsa_key_type.hpp"
#include "glue/parameters.hpp"
#include "keys/key_management.hpp"
namespace gbp::provider {
namespace {

// The context for generating a key. As in the default provider, a seed serves for every later key.
template <int Set>
struct MlDsaGeneration : Generation<MlDsaKeyType<Set>> {
  using Type = MlDsaKeyType<Set>;
  using Base = Generation<Type>;
  using Shared = typename Base::Key::Shared;

  std::optional<detail::Wiped<mldsa::PrivateKey<Set>>> seed{};

  // The default provider makes a key even if it is asked for parameters.
  static MlDsaGeneration* init(Provider& provider, int selection, const OSSL_PARAM* parameters) {
    const std::unique_ptr<Base> base{Base::init(provider, selection, parameters)};
    if (!base) return nullptr;
    base->makes_key = true;
    auto* self = new MlDsaGeneration{std::move(*base)};
    self->follow(1, parameters);
    return self;
  }

  static int set_params(MlDsaGeneration& self, const OSSL_PARAM* parameters) {
    return self.follow(Base::set_params(self, parameters), parameters);
  }

  static Shared* generate(MlDsaGeneration& self, OSSL_CALLBACK* progress, void* argument) {
    if (!self.fast_path || !self.seed) return Base::generate(self, progress, argument);
    const Seed& given = self.seed->value;
    // make_unique would first put these kilobytes on a job's small stack.
    const std::unique_ptr<const Outcome<FromSeed>> held{
        new auto(self.provider().offload().template run<FromSeed>(Seed{given}))};
    const Outcome<FromSeed>& outcome = *held;
    if (!outcome) return self.generate_in_openssl(progress, argument);
    return *outcome ? self.keep_expanded(given, **outcome) : nullptr;
  }

 private:
  using FromSeed = mldsa::KeygenFromSeed<Set>;
  using Seed = mldsa::PrivateKey<Set>;

  int follow(int accepted, const OSSL_PARAM* parameters) noexcept {
    this->fast_path =
        this->fast_path && accepted == 1 && take_secret(parameters, seed_parameter, seed);
    return accepted;
  }

  [[nodiscard, gnu::noinline]] Shared* keep_expanded(const Seed& given,
                                                     const mldsa::ExpandedPair<Set>& pair) const {
    typename Type::RawKey raw_key;
    raw_key.private_key.emplace() = given;
    raw_key.public_key = pair.public_key;
    if (auto* const room = raw_key.expanded.try_emplace()) *room = pair.expanded_key;
    return Base::Key::make(this->provider(), std::move(raw_key));
  }
};

// Answers without having the default provider expand a fully raw key, where that is possible. What
// libcrypto asks about each new key is the same for all keys of a set, so a blank key answers that.
template <int Set>
int get_mldsa_params(const typename Key<MlDsaKeyType<Set>>::Shared& key, OSSL_PARAM* questions) {
  if (!key->is_fully_raw()) return key->default_key().forward(keymgmt::get_params, questions);
  const auto& raw_key = key->raw_key();
  const auto held = [&](const OSSL_PARAM& question) -> ByteView {
    if (is_named(question, seed_parameter) && raw_key.private_key) return *raw_key.private_key;
    if (is_named(question, OSSL_PKEY_PARAM_PUB_KEY) && raw_key.public_key)
      return *raw_key.public_key;
    if (is_named(question, OSSL_PKEY_PARAM_PRIV_KEY) && raw_key.expanded) {
      return *raw_key.expanded;
    }
    return {};
  };
  if (each_of(questions).size() == 1) {
    if (const ByteView bytes = held(*questions); !bytes.empty()) {
      return OSSL_PARAM_set_octet_string(questions, bytes.data(), bytes.size());
    }
  }
  if (!has_only(questions, {OSSL_PKEY_PARAM_BITS, OSSL_PKEY_PARAM_SECURITY_BITS,
                            OSSL_PKEY_PARAM_MAX_SIZE, "security-category"})) {
    return key->default_key().forward(keymgmt::get_params, questions);
  }
  const auto blank = MlDsaKeyType<Set>::DefaultKey::make(key->provider(), keymgmt::create);
  return blank.get() == nullptr ? 0 : blank.forward(keymgmt::get_params, questions);
}

template <int Set>
DispatchTable mldsa_key_table(const DispatchTable& defaults) {
  KeyManagement<MlDsaKeyType<Set>, MlDsaGeneration<Set>> builder{defaults};
  builder.template replace<&get_mldsa_params<Set>>(keymgmt::get_params);
  return builder.table;
}

template <int... Set>
void offer_mldsa_keys(Provider& provider) {
  (provider.offer(mldsa_keys<Set>, &mldsa_key_table<Set>,
                  {Family::mldsa, &conversion_of<Key<MlDsaKeyType<Set>>>, mldsa_settings}),
   ...);
}

}  // namespace

void offer_mldsa(Provider& provider) {
  offer_mldsa_keys<44, 65, 87>(provider);
  offer_mldsa_signatures(provider);
}

}  // namespace gbp::provider
