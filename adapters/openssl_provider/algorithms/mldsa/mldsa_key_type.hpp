#pragma once

#include <array>
#include <string_view>

#include "gbp/ops/mldsa.hpp"
#include "glue/parameters.hpp"
#include "keys/key.hpp"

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

  static bool supports_option(const OSSL_PARAM& option) noexcept;

  static RawKey read(const DefaultKey& key);
  static DefaultKey write(Provider& provider, const RawKey& raw_key) noexcept;
  static Secret<SigningKey> prepare(const RawKey& raw_key);
};

}  // namespace gbp::provider
