#pragma once

#include <array>
#include <string_view>

#include "gbp/ops/mldsa.hpp"
#include "glue/parameters.hpp"
#include "keys/raw_key_type.hpp"

namespace gbp::provider {

constexpr std::string_view mldsa_name(int set) noexcept {
  if (set == 44) return "ML-DSA-44";
  return set == 65 ? "ML-DSA-65" : "ML-DSA-87";
}

template <int Set>
inline constinit const Algorithm mldsa_keys{OSSL_OP_KEYMGMT, mldsa_name(Set)};

// These change which parts of a key the default provider keeps: see Terms::default_settings.
inline constexpr std::array mldsa_settings{"ml-dsa.retain_seed", "ml-dsa.prefer_seed"};

// The part of offer_mldsa() that is in mldsa_signature.cpp.
void offer_mldsa_signatures(Provider& provider);

// The `Type` of an ML-DSA Key, whose private half is the seed. A key that gbp has generated is
// fully raw, and the default provider expands it only when it has to compute with it.
template <int Set>
struct MlDsaKeyType {
  using DefaultKey = DefaultObject<mldsa_keys<Set>, keymgmt::destroy>;
  using Keygen = mldsa::Keygen<Set>;
  using SigningKey = mldsa::SigningKey<Set>;
  using Expanded = mldsa::ExpandedKey<Set>;

  struct RawKey : provider::RawKey<mldsa::KeyPair<Set>> {
    using provider::RawKey<mldsa::KeyPair<Set>>::RawKey;
    Secret<Expanded> expanded{};  // Present if there is no seed, or a back end made it.
  };

  static constexpr bool has_one_group = true;
  static constexpr bool can_change = false;

  // Only a seed of the right size is supported. The default provider accepts a short one, and fails
  // when it generates.
  static bool supports_option(const OSSL_PARAM& option) noexcept {
    return bytes_of(option, seed_parameter).size() == sizeof(mldsa::PrivateKey<Set>);
  }

  static RawKey read(const DefaultKey& key) {
    const auto fills = [&](const char* name, auto* bytes) {
      return bytes != nullptr &&
             ask(key, OSSL_PARAM_construct_octet_string(name, bytes->data(), bytes->size()));
    };
    RawKey raw;
    if (!fills(OSSL_PKEY_PARAM_PUB_KEY, &raw.public_key.emplace())) raw.public_key.reset();
    if (key.forward(keymgmt::has, OSSL_KEYMGMT_SELECT_PRIVATE_KEY) == 1 &&
        !fills(seed_parameter, raw.private_key.try_emplace())) {
      raw.private_key.reset();
      if (!fills(OSSL_PKEY_PARAM_PRIV_KEY, raw.expanded.try_emplace())) raw.expanded.reset();
    }
    return raw;
  }

  // The import tests that the halves belong together.
  static DefaultKey write(Provider& provider, const RawKey& raw_key) noexcept {
    return import_halves<DefaultKey>(provider, raw_key, seed_parameter);
  }

  static Secret<SigningKey> prepare(const RawKey& raw_key) {
    if (!raw_key.private_key && !raw_key.expanded) return {};
    const SecureAllocator<std::byte> secure;
    return try_to_keep<SigningKey>(raw_key.private_key
                                       ? SigningKey::prepare(*raw_key.private_key, secure)
                                       : SigningKey::prepare(*raw_key.expanded, secure));
  }
};

}  // namespace gbp::provider
