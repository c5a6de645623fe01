// P-384: key generation, ECDH and ECDSA (FIPS 186-5, SP 800-56A). Each name means what it does in
// p256.hpp, with numbers of 48 bytes.
#pragma once

#include <cstdint>

#include "gbp/crypto/ec/nist/p384.hpp"
#include "gbp/ops/detail/kat/p384.hpp"
#include "gbp/ops/detail/nist_operations.hpp"

namespace gbp::detail::nist {

template <>
struct Listing<P384> {
  static constexpr Family family = Family::p384;
  static constexpr std::uint32_t first_wire_id = 210;
  static constexpr NameAndCost keygen{"p384_keygen", 500};
  static constexpr NameAndCost derive{"p384_ecdh", 500};
  static constexpr NameAndCost sign{"p384_sign", 500};
  static constexpr NameAndCost verify{"p384_verify", 500};
};

}  // namespace gbp::detail::nist

namespace gbp::p384 {

inline Digest to_digest(BytesView hash) noexcept { return detail::to_ecdsa_digest<48>(hash); }

inline bool is_valid(const PublicKey& key) noexcept {
  return detail::nist::decode<detail::nist::P384>(key).on_curve;
}

using SigningKey = detail::nist::SigningKey<detail::nist::P384>;
using KeyAndDigest = detail::nist::KeyAndDigest<detail::nist::P384>;

using Keygen = detail::nist::Keygen<detail::nist::P384>;
using Derive = detail::nist::Derive<detail::nist::P384>;
using SignOnline = detail::nist::SignOnline<detail::nist::P384>;
using Sign = SignOnline;
// Two copies of the process use the same nonces, which reveals the private key.
using SignPrecomputedUnsafeIfCloned = detail::nist::SignPrecomputed<detail::nist::P384>;
using Verify = detail::nist::Verify<detail::nist::P384>;

}  // namespace gbp::p384
