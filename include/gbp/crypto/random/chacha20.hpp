// Turns a Draw into an item's own random bits, with the ChaCha20 block function (RFC 8439, 2.3).
#pragma once

#include <array>
#include <cstddef>

#include "gbp/crypto/bn/uint.hpp"

namespace gbp::detail {

// The state whose key is the seed, whose counter is the index and whose nonce is `block`.
GBP_HD std::array<u32, 16> chacha_start(const Draw& draw, u32 block) {
  const U256 key = to_limbs(draw.seed);
  std::array<u32, 16> start{0x61707865, 0x3320646e, 0x79622d32, 0x6b206574};
  GBP_UNROLL
  for (std::size_t i = 0; i < 8; ++i) start[4 + i] = key[i];
  start[12] = draw.index;
  start[13] = block;
  return start;
}

// `Word` has 32 bits, or is a vector of such lanes.
template <class Word>
GBP_HD std::array<Word, 16> chacha_block(const std::array<Word, 16>& start) {
  auto x = start;
  const auto mix = [&](std::size_t sum, std::size_t addend, std::size_t rotated, int bits) {
    x[sum] += x[addend];
    x[rotated] ^= x[sum];
    x[rotated] = x[rotated] << bits | x[rotated] >> (32 - bits);
  };
  GBP_NO_UNROLL
  for (int double_round = 0; double_round < 10; ++double_round) {
    GBP_UNROLL
    for (std::size_t quarter = 0; quarter < 8; ++quarter) {
      const std::size_t slant = quarter / 4;  // four columns, then four diagonals
      const std::size_t a = quarter % 4;
      const std::size_t b = 4 + (a + slant) % 4;
      const std::size_t c = 8 + (a + 2 * slant) % 4;
      const std::size_t d = 12 + (a + 3 * slant) % 4;
      mix(a, b, d, 16);
      mix(c, d, b, 12);
      mix(a, b, d, 8);
      mix(c, d, b, 7);
    }
  }

  GBP_UNROLL
  for (std::size_t i = 0; i < 16; ++i) x[i] += start[i];
  return x;
}

GBP_HD U512 expand(const Draw& draw, u32 block = 0) {
  return __builtin_bit_cast(U512, chacha_block(chacha_start(draw, block)));
}

}  // namespace gbp::detail
