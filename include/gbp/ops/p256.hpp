// P-256: key generation, ECDH and ECDSA (FIPS 186-5, SP 800-56A).
#pragma once

#include <cstdint>

#include "gbp/crypto/ec/nist/p256.hpp"
#include "gbp/ops/detail/kat/p256.hpp"
#include "gbp/ops/detail/nist_operations.hpp"

namespace gbp::detail::nist {

template <>
struct Listing<P256> {
  static constexpr Family family = Family::p256;
  static constexpr std::uint32_t first_wire_id = 200;
  static constexpr NameAndCost keygen{"p256_keygen", 20};
  static constexpr NameAndCost derive{"p256_ecdh", 55};
  static constexpr NameAndCost sign{"p256_sign", 20};
  static constexpr NameAndCost verify{"p256_verify", 80};
};

}  // namespace gbp::detail::nist

namespace gbp::p256 {

// What ECDSA signs of a hash of any length: its first 32 bytes, or all of a shorter one, with zeros
// in front. A sha::Digest converts by itself.
inline Digest to_digest(BytesView hash) noexcept { return detail::to_ecdsa_digest<32>(hash); }

// Whether the key is a point on the curve, which is all of its validation. Derive and Verify check
// this themselves.
inline bool is_valid(const PublicKey& key) noexcept {
  return detail::nist::decode<detail::nist::P256>(key).on_curve;
}

// A private key, checked and converted once for any number of signatures. Every copy wipes itself.
// Make one with SigningKey::prepare(private_key).
using SigningKey = detail::nist::SigningKey<detail::nist::P256>;

// A request to sign: `{key, digest}`.
using KeyAndDigest = detail::nist::KeyAndDigest<detail::nist::P256>;

// Makes a fresh key pair, for ECDH or ECDSA.
using Keygen = detail::nist::Keygen<detail::nist::P256>;
static_assert(Operation<Keygen>);

// Gives the x-coordinate of my private key times their public key. A private key outside [1, n) or
// a point that is not on the curve is `invalid_input`.
using Derive = detail::nist::Derive<detail::nist::P256>;
static_assert(Operation<Derive>);

// Makes an ECDSA signature, all on the back end. Its nonce is made from fresh randomness, the key
// and the digest, so two signatures share one only if they are the same signature.
using SignOnline = detail::nist::SignOnline<detail::nist::P256>;
static_assert(Operation<SignOnline>);

using Sign = SignOnline;

// Makes an ECDSA signature from a precomputed nonce, on the caller's thread and with no trip to the
// back end. Two copies of the process, such as a snapshot that is restored twice, use the same
// nonces, and anyone who sees a signature from each can compute the private key.
using SignPrecomputedUnsafeIfCloned = detail::nist::SignPrecomputed<detail::nist::P256>;
static_assert(Operation<SignPrecomputedUnsafeIfCloned>);

// Succeeds if the signature is valid. Otherwise the status is `bad_signature`, or `invalid_input`
// for a key that is not on the curve.
using Verify = detail::nist::Verify<detail::nist::P256>;
static_assert(Operation<Verify>);

}  // namespace gbp::p256
