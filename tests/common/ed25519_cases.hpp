// Ed25519 inputs on which verifiers are known to differ.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "gbp/ops/ed25519.hpp"

namespace gbp::test {

// Keys and commitments of small order in every encoding, and honest ones with such a point added.
// Whether one verifies depends on its challenge modulo 8, so each comes with several messages.
inline std::vector<ed25519::Claim> odd_ed25519_claims() {
  using namespace detail;
  using namespace detail::curve25519;
  const auto& table = built_table<VartimeTable>();
  const auto sum = [&](const Point& p, const Point& q) { return add(p, q, table.base.two_d); };
  const auto times_base = [&](const U256& k) {
    return multiply_base(LoopGroup<1>{}, table.base, k, IndexVartime{});
  };

  // L times any point lies in the subgroup of order 8. This one's product generates it.
  SmallMultiples multiples{};
  fill(LoopGroup<1>{}, multiples, decode_vartime(table, {3}).point, table.base.two_d);
  const Point eighth = multiply_negated_vartime(LoopGroup<1>{}, multiples, eddsa::Order::value());
  std::vector<Point> torsion{identity()};
  while (torsion.size() < 8) torsion.push_back(sum(torsion.back(), eighth));

  std::vector<U256> encodings(torsion.size());
  std::ranges::transform(torsion, encodings.begin(), &encode);
  U256 p_plus_one = Prime::value();
  ++p_plus_one[0];
  for (U256 bits : {Prime::value(), p_plus_one, encodings[0], encodings[4]}) {
    encodings.push_back(bits);
    bits[7] |= 1U << 31;
    encodings.push_back(bits);
  }

  std::vector<ed25519::Claim> claims;
  std::array<std::uint8_t, 2> message{};
  const auto claim = [&](const U256& key, const U256& commitment, const U256& secret,
                         const U256& nonce) {
    message = {static_cast<std::uint8_t>(claims.size()),
               static_cast<std::uint8_t>(claims.size() >> 8)};
    const U256 s = eddsa::respond({Residue<eddsa::Order>::from_plain(secret), {}, key}, nonce,
                                  commitment, message);
    claims.push_back({to_bytes<ed25519::PublicKey>(key),
                      to_bytes<ed25519::Signature>(U512{commitment, s}), message});
  };
  const U256 secret{1, 2, 3, 4, 5, 6, 7, 8};
  const U256 nonce{8, 7, 6, 5, 4, 3, 2, 1};
  for (const U256& key : encodings) {
    for (const U256& commitment : encodings) claim(key, commitment, {}, {});
    claim(key, encode(times_base(nonce)), {}, nonce);
  }
  for (const Point& on_key : torsion) {
    for (const Point& on_commitment : torsion) {
      claim(encode(sum(times_base(secret), on_key)), encode(sum(times_base(nonce), on_commitment)),
            secret, nonce);
    }
  }
  return claims;
}

}  // namespace gbp::test
