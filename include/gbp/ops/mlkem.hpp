// ML-KEM (FIPS 203). `Set` is 512, 768 or 1024, and every byte string has the standard's encoding.
#pragma once

#include "gbp/ops/detail/mlkem_operations.hpp"

namespace gbp::mlkem {

using Randomness = detail::fips203::Message;
using SharedSecret = detail::fips203::SharedSecret;

// The seed d || z, from which the whole key follows. Prefer it to the expanded form.
template <int Set>
using PrivateKey = detail::fips203::PrivateKey<detail::fips203::MlKem<Set>>;
// The standard's encapsulation key and decapsulation key.
template <int Set>
using PublicKey = detail::fips203::PublicKey<detail::fips203::MlKem<Set>>;
template <int Set>
using ExpandedKey = detail::fips203::ExpandedKey<detail::fips203::MlKem<Set>>;
template <int Set>
using Ciphertext = detail::fips203::Ciphertext<detail::fips203::MlKem<Set>>;

// {private_key, public_key}
template <int Set>
using KeyPair = detail::fips203::KeyPair<detail::fips203::MlKem<Set>>;
// {ciphertext, secret}
template <int Set>
using Encapsulation = detail::fips203::Encapsulation<detail::fips203::MlKem<Set>>;

// A fresh KeyPair, from stock.
template <int Set>
using Keygen = detail::fips203::Keygen<detail::fips203::MlKem<Set>>;

// Expands a PrivateKey to its ExpandedKey.
template <int Set>
using KeygenFromSeed = detail::fips203::KeygenFromSeed<detail::fips203::MlKem<Set>>;

// Takes {public_key} and gives a fresh Encapsulation, or `invalid_input` unless the key is_valid().
// Only a test should supply its own `randomness`, because whoever knows it knows the secret.
template <int Set>
using Encaps = detail::fips203::Encaps<detail::fips203::MlKem<Set>>;

// Takes {key, ciphertext}, with a PrivateKey, and gives the SharedSecret. An invalid ciphertext is
// rejected implicitly: the request succeeds, with a secret that the sender cannot know.
template <int Set>
using Decaps = detail::fips203::Decaps<detail::fips203::MlKem<Set>>;

// Decaps with an ExpandedKey. It is `invalid_input` if the hash in the key is not that of its
// public key.
template <int Set>
using DecapsExpanded = detail::fips203::DecapsExpanded<detail::fips203::MlKem<Set>>;

// The modulus check of section 7.2, on this thread.
template <int Set>
bool is_valid(const PublicKey<Set>& key) noexcept {
  return detail::fips203::is_reduced<detail::fips203::MlKem<Set>>(detail::LoopGroup<1>{}, key);
}

template <int Set>
PublicKey<Set> public_key_of(const ExpandedKey<Set>& key) noexcept {
  return detail::fips203::public_key_of(key);
}

}  // namespace gbp::mlkem
