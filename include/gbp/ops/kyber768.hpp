// Kyber768 as submitted to round 3, for peers that predate ML-KEM, with which it does not
// interoperate. Each name means what it does in ops/mlkem.hpp, but Encaps takes any public key.
#pragma once

#include "gbp/ops/detail/mlkem_operations.hpp"

namespace gbp::kyber768 {

using Randomness = detail::fips203::Message;
using SharedSecret = detail::fips203::SharedSecret;
using PrivateKey = detail::fips203::PrivateKey<detail::fips203::Kyber768>;
using PublicKey = detail::fips203::PublicKey<detail::fips203::Kyber768>;
using ExpandedKey = detail::fips203::ExpandedKey<detail::fips203::Kyber768>;
using Ciphertext = detail::fips203::Ciphertext<detail::fips203::Kyber768>;
using KeyPair = detail::fips203::KeyPair<detail::fips203::Kyber768>;
using Encapsulation = detail::fips203::Encapsulation<detail::fips203::Kyber768>;

using Keygen = detail::fips203::Keygen<detail::fips203::Kyber768>;
using KeygenFromSeed = detail::fips203::KeygenFromSeed<detail::fips203::Kyber768>;
using Encaps = detail::fips203::Encaps<detail::fips203::Kyber768>;
using Decaps = detail::fips203::Decaps<detail::fips203::Kyber768>;
using DecapsExpanded = detail::fips203::DecapsExpanded<detail::fips203::Kyber768>;

inline PublicKey public_key_of(const ExpandedKey& key) noexcept {
  return detail::fips203::public_key_of(key);
}

}  // namespace gbp::kyber768
