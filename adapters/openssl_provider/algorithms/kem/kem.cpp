// Encapsulation and decapsulation, with the arguments and the errors of OpenSSL 3.5's.

#include <openssl/proverr.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "algorithms/kem/kem_key.hpp"
#include "context/provider.hpp"
#include "gbp/detail/os/wiped.hpp"
#include "glue/guard.hpp"

namespace gbp::provider {
namespace {

// OpenSSL's headers have these error codes only since 3.5.
constexpr int null_length_pointer = 247;
constexpr int wrong_ciphertext_size = 251;

constexpr OSSL_PARAM message_option = octets_named(message_parameter);

// The context of a KEM. Until an `init` has succeeded, OpenSSL calls nothing else but `create` and
// the lists of parameters. It never asks for a ciphertext without its secret.
class Kem {
 public:
  static Kem* create(Provider& /*provider*/) { return new Kem; }

  static bool encapsulate_init(Kem& self, void* key, const OSSL_PARAM* parameters) {
    return self.take(key, false) && set_params(self, parameters);
  }

  static bool decapsulate_init(Kem& self, void* key, const OSSL_PARAM* /*parameters*/) {
    return self.take(key, true);
  }

  static bool set_params(Kem& self, const OSSL_PARAM* parameters) {
    return !self.takes_message_ || take_secret(parameters, message_parameter, self.message_);
  }

  static bool encapsulate(Kem& self, unsigned char* ciphertext, std::size_t* ciphertext_size,
                          unsigned char* secret, std::size_t* secret_size) {
    const KemScheme& scheme = *self.scheme_;
    if (ciphertext == nullptr) {
      if (ciphertext_size != nullptr) *ciphertext_size = scheme.ciphertext_size;
      if (secret_size != nullptr) *secret_size = scheme.secret_size;
      return ciphertext_size != nullptr || secret_size != nullptr;
    }
    const auto compute = [&](MutableBytes out) {
      return self.key_->encapsulate(self.message_ ? &self.message_->value : nullptr,
                                    {ciphertext, scheme.ciphertext_size}, out, {});
    };
    const bool done = reserve_output(ciphertext_size, scheme.ciphertext_size) &&
                      reserve_output(secret_size, scheme.secret_size) &&
                      all_or_nothing({secret, scheme.secret_size}, compute);
    self.message_.reset();  // A given message is used only once.
    return done;
  }

  static bool decapsulate(Kem& self, unsigned char* secret, std::size_t* secret_size,
                          const unsigned char* ciphertext, std::size_t ciphertext_size) {
    const KemScheme& scheme = *self.scheme_;
    if (secret == nullptr) {
      if (secret_size != nullptr) *secret_size = scheme.secret_size;
      return secret_size != nullptr;
    }
    if (secret_size != nullptr && !reserve_output(secret_size, scheme.secret_size)) return false;
    if (ciphertext_size != scheme.ciphertext_size) return refuse(wrong_ciphertext_size);
    return all_or_nothing({secret, scheme.secret_size}, [&](MutableBytes out) {
      return self.key_->decapsulate({ciphertext, ciphertext_size}, out);
    });
  }

 private:
  bool take(const void* erased, bool decapsulates) noexcept {
    const auto* handle = static_cast<const KemKeyHandle*>(erased);
    if (handle == nullptr || !handle->key || (decapsulates && !handle->key->is_private())) {
      return refuse(PROV_R_MISSING_KEY);
    }
    scheme_ = &handle->scheme;
    key_ = handle->key;
    takes_message_ = !decapsulates && !scheme_->is_hybrid();
    message_.reset();
    return true;
  }

  // Checks that `*size` is room enough, and sets it to the size that will be used.
  static bool reserve_output(std::size_t* size, std::size_t needed) noexcept {
    if (size == nullptr) return refuse(null_length_pointer);
    if (*size < needed) return refuse(PROV_R_OUTPUT_BUFFER_TOO_SMALL);
    *size = needed;
    return true;
  }

  // Computes the secret elsewhere, and then copies it, or zeros on failure. After one part of a
  // hybrid has made its half, the other may fail, or may read a ciphertext that `secret` overlaps.
  static bool all_or_nothing(MutableBytes secret, auto compute) noexcept {
    constexpr auto longest = std::ranges::max(kem_schemes, {}, &KemScheme::secret_size).secret_size;
    detail::Wiped<std::array<std::uint8_t, longest>> room;
    const MutableBytes made = MutableBytes{room.value}.first(secret.size());
    const bool computed = guard([&] { return compute(made); });
    if (!computed) detail::ct::wipe(room.value);
    std::ranges::copy(made, secret.begin());
    return computed;
  }

  const KemScheme* scheme_ = nullptr;
  SharedKemKey key_;
  bool takes_message_ = false;
  std::optional<detail::Wiped<mlkem::Randomness>> message_;
};

DispatchTable kem_table(const KemScheme& scheme) {
  DispatchTable table;
  set_guarded<&Kem::create>(table, kem::newctx);
  table.set(kem::freectx, &delete_erased<Kem>);
  set_guarded<&Kem::encapsulate_init>(table, kem::encapsulate_init);
  set_guarded<&Kem::encapsulate>(table, kem::encapsulate);
  set_guarded<&Kem::decapsulate_init>(table, kem::decapsulate_init);
  set_guarded<&Kem::decapsulate>(table, kem::decapsulate);
  set_guarded<&Kem::set_params>(table, kem::set_ctx_params);
  if (scheme.is_hybrid()) {
    table.set(kem::settable_ctx_params, returning<>);
  } else {
    table.set(kem::settable_ctx_params, returning<message_option>);
  }
  return table;
}

// By index into kem_schemes.
using DefaultKems = std::array<std::optional<KemTables>, kem_schemes.size()>;

// These change which parts of a key the default provider keeps, and which it tests: see
// Terms::default_settings.
constexpr std::array mlkem_settings{"ml-kem.retain_seed", "ml-kem.prefer_seed",
                                    "ml-kem.import_pct_type"};

}  // namespace

// Unlike gbp's other algorithms the KEMs do not need the default provider's, so gbp adds them, and
// their TLS groups, to an OpenSSL that lacks them.
void offer_kems(Provider& provider) {
  if (!provider.offload().settings().is_on(Family::mlkem)) return;
  auto& defaults = provider.add_state<DefaultKems>();
  for (std::size_t i = 0; i < kem_schemes.size(); ++i) {
    const KemScheme& scheme = kem_schemes.at(i);
    if (scheme.is_hybrid() && !scheme.curve->functions->exchange.is_bound()) continue;

    const OSSL_ALGORITHM* keys = provider.default_provider().find(OSSL_OP_KEYMGMT, scheme.name);
    const OSSL_ALGORITHM* kem = provider.default_provider().find(OSSL_OP_KEM, scheme.name);
    // An added scheme has no aliases, because for each new key libcrypto looks up every name of its
    // type under a global lock.
    const OSSL_ALGORITHM added{scheme.name, nullptr, nullptr, scheme.name};
    Terms terms{Family::mlkem};
    if (keys == nullptr || kem == nullptr) {
      keys = kem = &added;
      provider.offer(TlsGroup{scheme.group, scheme.name, scheme.group_id,
                              static_cast<unsigned>(scheme.security_bits())});
    } else {
      defaults.at(i) = {DispatchTable{keys->implementation}, DispatchTable{kem->implementation}};
      if (!scheme.is_hybrid()) terms = {Family::mlkem, &mlkem_conversion, mlkem_settings};
    }
    provider.offer(OSSL_OP_KEYMGMT, scheme.name, *keys, kem_keymgmt_table(i), terms);
    terms.conversion = nullptr;
    provider.offer(OSSL_OP_KEM, scheme.name, *kem, kem_table(scheme), terms);
  }
}

const KemTables* default_kem(const Provider& provider, const KemScheme& scheme) noexcept {
  const auto index = static_cast<std::size_t>(&scheme - kem_schemes.data());
  const std::optional<KemTables>& tables = provider.state<DefaultKems>()[index];
  return tables ? &*tables : nullptr;
}

}  // namespace gbp::provider
