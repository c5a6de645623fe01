// ML-KEM's parameter sets (FIPS 203, section 8) and byte strings.
#pragma once

#include <cstddef>

#include "gbp/base/record.hpp"

namespace gbp::detail::fips203 {

template <int Set>
struct MlKem {
  static_assert(Set == 512 || Set == 768 || Set == 1024,
                "gbp: ML-KEM's sets are 512, 768 and 1024");
  static constexpr unsigned k = Set / 256;
  static constexpr unsigned eta1 = Set == 512 ? 3 : 2;
  static constexpr unsigned eta2 = 2;
  static constexpr unsigned du = Set == 1024 ? 11 : 10;
  static constexpr unsigned dv = Set == 1024 ? 5 : 4;
  static constexpr bool is_round_3 = false;
  static constexpr unsigned index = k - 2;  // in a table with an entry for each set and Kyber
};

// CRYSTALS-Kyber 3.02, which differs in what it hashes (FIPS 203, appendix C).
struct Kyber768 : MlKem<768> {
  static constexpr bool is_round_3 = true;
  static constexpr unsigned index = 3;
};

template <class P>
struct PrivateKeyTag;
template <class P>
struct PublicKeyTag;
template <class P>
struct ExpandedKeyTag;
template <class P>
struct CiphertextTag;

using Message = Bytes<32, struct MlKemMessage>;
using SharedSecret = Bytes<32, struct MlKemSharedSecret>;

template <class P>
inline constexpr std::size_t vector_size = std::size_t{384} * P::k;

template <class P>
using PrivateKey = Bytes<64, PrivateKeyTag<P>>;
template <class P>
using PublicKey = Bytes<vector_size<P> + 32, PublicKeyTag<P>>;
template <class P>
using ExpandedKey = Bytes<2 * vector_size<P> + 96, ExpandedKeyTag<P>>;
template <class P>
using Ciphertext = Bytes<std::size_t{32} * (P::k * P::du + P::dv), CiphertextTag<P>>;

template <class P>
struct KeyPair {
  PrivateKey<P> private_key;
  PublicKey<P> public_key;
};

template <class P>
struct Encapsulation {
  Ciphertext<P> ciphertext;
  SharedSecret secret;
};

template <class P, class Key>
struct KeyAndCiphertext {
  Key key;
  Ciphertext<P> ciphertext;
};

}  // namespace gbp::detail::fips203
