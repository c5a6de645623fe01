#pragma once

#include <vector>

#include "gbp/ops/detail/kat/hex.hpp"
#include "gbp/ops/x25519.hpp"

namespace gbp::test {

// 2^255 - 19 + offset, which is not canonical for 0 <= offset <= 18.
inline x25519::PublicKey p_plus(int offset) {
  x25519::PublicKey u{};
  u.fill(0xff);
  u.front() = static_cast<std::uint8_t>(0xed + offset);
  u.back() = 0x7f;
  return u;
}

// Every encoding of a point whose order divides 8, on the curve or its twist.
inline std::vector<x25519::PublicKey> small_order_points() {
  using x25519::PublicKey;
  std::vector points{PublicKey{},
                     PublicKey{{1}},
                     p_plus(-1),
                     p_plus(0),
                     p_plus(1),
                     detail::from_hex<PublicKey>(
                         "e0eb7a7c3b41b8ae1656e3faf19fc46ada098deb9c32b1fd866205165f49b800"),
                     detail::from_hex<PublicKey>(
                         "5f9c95bca3508c24b1d0b1559c83ef5b04445cc4581c8e86d8224eddd09f1157")};
  for (PublicKey point : std::vector(points)) {
    point.back() |= 0x80;  // the top bit is ignored
    points.push_back(point);
  }
  return points;
}

}  // namespace gbp::test
