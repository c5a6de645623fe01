// The compression function of SHA-1 (FIPS 180-4, 6.1.2).
#pragma once

#include <array>
#include <bit>
#include <cstddef>

#include "gbp/crypto/util/carry.hpp"

namespace gbp::detail::sha1 {

using State = std::array<u32, 5>;

GBP_HD State initial_state() {
  return {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
}

// The message schedule is a window of sixteen words, kept in `w`.
GBP_HD void compress(State& state, std::array<u32, 16>& w) {
  constexpr std::array<u32, 4> constants{0x5a827999, 0x6ed9eba1, 0x8f1bbcdc, 0xca62c1d6};
  auto [a, b, c, d, e] = state;
  GBP_UNROLL
  for (std::size_t t = 0; t < 80; ++t) {
    u32& word = w[t % 16];
    if (t >= 16) word = std::rotl(w[(t - 3) % 16] ^ w[(t - 8) % 16] ^ w[(t - 14) % 16] ^ word, 1);
    u32 mixed = b ^ c ^ d;
    if (t / 20 == 0) mixed = (b & c) ^ (~b & d);
    if (t / 20 == 2) mixed = (b & c) ^ (b & d) ^ (c & d);
    const u32 next = std::rotl(a, 5) + mixed + e + constants[t / 20] + word;
    e = d;
    d = c;
    c = std::rotl(b, 30);
    b = a;
    a = next;
  }
  const State worked{a, b, c, d, e};
  GBP_UNROLL
  for (std::size_t i = 0; i < state.size(); ++i) state[i] += worked[i];
}

}  // namespace gbp::detail::sha1
