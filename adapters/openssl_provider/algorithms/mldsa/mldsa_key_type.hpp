#pragma once

#include "gbp/ops/mldsa.hpp"
#include "glue/parameters.hpp"
#include "keys/key.hpp"

namespace gbp::provider {

// One of ML-DSA-44's algorithms, for any set. AlgorithmId lists the three of a kind in a row.
constexpr AlgorithmId for_set(AlgorithmId first, int set) noexcept {
  return static_cast<AlgorithmId>(static_cast<int>(first) + (set > 44 ? 1 : 0) +
                                  (set > 65 ? 1 : 0));
}

// The private half is the seed. A key that gbp has generated is plain, and the default provider
// expands it only when it is needed there.
template <int Set>
struct MlDsaKeyType {
  using DefaultKey = DefaultObject<for_set(AlgorithmId::mldsa44_keymgmt, Set), keymgmt::destroy>;
  using Keygen = mldsa::Keygen<Set>;
  using SigningKey = mldsa::SigningKey<Set>;
  using Expanded = mldsa::ExpandedKey<Set>;

  struct RawKey : provider::RawKey<mldsa::KeyPair<Set>> {
    using provider::RawKey<mldsa::KeyPair<Set>>::RawKey;
    Secret<Expanded> expanded{};  // if there is no seed, or a back end made this
  };

  static constexpr bool has_one_group = true;
  static constexpr bool can_change = false;

  static bool supports_option(const OSSL_PARAM& option) noexcept;

  static RawKey read(const DefaultKey& key);
  static DefaultKey write(Provider& provider, const RawKey& raw_key) noexcept;
  static Secret<SigningKey> prepare(const RawKey& raw_key);
};

}  // namespace gbp::provider
