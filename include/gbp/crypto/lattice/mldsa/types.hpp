// ML-DSA's parameter sets (FIPS 204, section 4) and byte strings.
#pragma once

#include <array>
#include <cstddef>

#include "gbp/base/record.hpp"
#include "gbp/crypto/lattice/lattice.hpp"

namespace gbp::detail::fips204 {

using namespace lattice;

inline constexpr i32 q = 8380417;
inline constexpr unsigned t0_bits = 13;  // the standard's d
inline constexpr unsigned t1_bits = 23 - t0_bits;

constexpr unsigned one_of(unsigned index, unsigned first, unsigned second, unsigned third) {
  return std::array<unsigned, 3>{first, second, third}[index];
}

template <int Set>
struct MlDsa {
  static_assert(Set == 44 || Set == 65 || Set == 87, "gbp: ML-DSA's sets are 44, 65 and 87");
  static constexpr unsigned k = Set / 10;
  static constexpr unsigned l = Set % 10;
  static constexpr unsigned index = k / 2 - 2;  // in a table with an entry for each set
  static constexpr i32 eta = Set == 65 ? 4 : 2;
  static constexpr unsigned tau = one_of(index, 39, 49, 60);
  static constexpr unsigned omega = one_of(index, 80, 55, 75);
  static constexpr i32 beta = i32{tau} * eta;
  static constexpr i32 high_parts = Set == 44 ? 44 : 16;  // how many values HighBits has
  static constexpr i32 gamma1 = Set == 44 ? 1 << 17 : 1 << 19;
  static constexpr i32 gamma2 = (q - 1) / (2 * high_parts);

  static constexpr unsigned s_bits = eta == 4 ? 4 : 3;
  static constexpr unsigned z_bits = Set == 44 ? 18 : 20;
  static constexpr unsigned w1_bits = Set == 44 ? 6 : 4;

  // A signature is the commitment's hash, z, and the hints.
  static constexpr std::size_t z_offset = std::size_t{8} * k;
  static constexpr std::size_t hints_offset = z_offset + l * encoded_size<z_bits>;
};

template <class P>
struct PrivateKeyTag;
template <class P>
struct PublicKeyTag;
template <class P>
struct ExpandedKeyTag;
template <class P>
struct SignatureTag;

using Mu = Bytes<64, struct MlDsaMu>;
using Randomness = Bytes<32, struct MlDsaRandomness>;
using KeyHash = Bytes<64, struct MlDsaKeyHash>;  // the standard's tr

// An ExpandedKey's bytes (Algorithm 24).
template <class P>
struct KeyParts {
  Seed rho;
  Seed signing_seed;  // the standard's K
  KeyHash hash;
  Bytes<(P::l + P::k) * encoded_size<P::s_bits>, struct MlDsaSecrets> s;  // s1, and then s2
  Bytes<P::k * encoded_size<t0_bits>, struct MlDsaLowParts> t0;
};

template <class P>
using PrivateKey = Bytes<32, PrivateKeyTag<P>>;
template <class P>
using PublicKey = Bytes<sizeof(Seed) + P::k * encoded_size<t1_bits>, PublicKeyTag<P>>;
template <class P>
using ExpandedKey = Bytes<sizeof(KeyParts<P>), ExpandedKeyTag<P>>;
template <class P>
using Signature = Bytes<P::hints_offset + P::omega + P::k, SignatureTag<P>>;

template <class P>
struct KeyPair {
  PrivateKey<P> private_key;
  PublicKey<P> public_key;
};

template <class P>
struct ExpandedPair {
  ExpandedKey<P> expanded_key;
  PublicKey<P> public_key;
};

// Polynomial i of t1, or of z.
GBP_HD auto* t1_of(auto& public_key, unsigned i) {
  return element<t1_bits>(public_key, i) + sizeof(Seed);
}
template <class P>
GBP_HD auto* z_of(auto& signature, unsigned i) {
  return element<P::z_bits>(signature, i) + P::z_offset;
}

}  // namespace gbp::detail::fips204
