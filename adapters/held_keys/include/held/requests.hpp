// Makes the request for a signature, given a key's reference.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "held/reference.hpp"

namespace gbp::held {

// The row of `hashes` for OpenSSL's algorithm, if it has one.
std::optional<Hash> hash_of(const EVP_MD* algorithm) noexcept;

// The longest salt that PSS has room for, or nothing if even the digest does not fit.
constexpr std::optional<std::size_t> longest_salt(int modulus_bits, std::size_t digest_size) {
  const auto block = static_cast<std::size_t>(modulus_bits - 1 + 7) / 8;
  return block >= digest_size + 2 ? std::optional{block - digest_size - 2} : std::nullopt;
}

// FIPS 204's mu for a message (Algorithms 2 and 7). Without a context, the message is taken to be
// M', which has its prefix already. `public_key` is the key's own bytes, without any ASN.1. Throws
// std::runtime_error.
std::array<std::uint8_t, 64> mldsa_mu(OSSL_LIB_CTX* library, BytesView public_key,
                                      std::optional<BytesView> context, BytesView message);

// The scheme of a key, which for any RSA key is `rsa_pkcs1`. Nothing if gbpd holds no such keys.
std::optional<Scheme> scheme_of(const EVP_PKEY* key) noexcept;

// What a scheme signs in place of the message: a digest, mu, or for Ed25519 the message itself.
// Requires a hash that exists. Throws std::runtime_error.
Buffer input_for(const EVP_PKEY* public_key, Scheme scheme, Hash hash, BytesView message);

}  // namespace gbp::held
