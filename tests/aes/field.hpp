// GHASH's field, a bit at a time (SP 800-38D, 6.3).
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace gbp::test::of_aes {

using Element = std::array<std::uint8_t, 16>;

inline Element plus(Element a, const Element& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] ^= b[i];
  return a;
}

inline Element times(const Element& a, Element b) {
  Element product{};
  for (std::size_t i = 0; i < 128; ++i) {
    if ((a[i / 8] >> (7 - i % 8) & 1) != 0) product = plus(product, b);
    int incoming = (b[15] & 1) != 0 ? 0xe1 : 0;
    for (std::uint8_t& byte : b) {
      const int outgoing = (byte & 1) << 7;
      byte = static_cast<std::uint8_t>(byte >> 1 ^ incoming);
      incoming = outgoing;
    }
  }
  return product;
}

// a to the power 2^128 - 2.
inline Element inverse(Element a) {
  Element power{0x80};
  for (int i = 1; i < 128; ++i) {
    a = times(a, a);
    power = times(power, a);
  }
  return power;
}

}  // namespace gbp::test::of_aes
