// Turns a Draw into an item's own random values, with the ChaCha20 block function (RFC 8439, 2.3).
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "gbp/base/record.hpp"

namespace gbp {

namespace detail {

using ChaChaState = std::array<std::uint32_t, 16>;

// The state whose key is the seed, whose counter is the index, and whose nonce is `block` and
// `stream`.
GBP_HD ChaChaState chacha_start(const Draw& draw, std::uint32_t block, std::uint32_t stream = 0) {
  const auto key = __builtin_bit_cast(std::array<std::uint32_t, 8>, draw.seed);
  ChaChaState start{0x61707865, 0x3320646e, 0x79622d32, 0x6b206574};
  GBP_UNROLL
  for (std::size_t i = 0; i < 8; ++i) start[4 + i] = key[i];
  start[12] = draw.index;
  start[13] = block;
  start[14] = stream;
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

}  // namespace detail

// A cryptographic random generator for kernels. It runs in constant time, and gives the same values
// on every back end. Two generators of one draw repeat each other unless their streams differ, so
// give each stage or lane that needs values of its own another stream.
class Rng {
 public:
  // The draw must outlive it.
  GBP_HD explicit Rng(const Draw& draw, std::uint32_t stream = 0) : draw_{&draw}, stream_{stream} {}
  explicit Rng(const Draw&& draw, std::uint32_t stream = 0) = delete;

  // A T whose bytes are all random, such as an integer, an array or `Bytes`. Each call computes 64
  // bytes or a multiple of that, so take many small values as one array.
  template <class T>
    requires(std::is_trivially_copyable_v<T> && !std::is_floating_point_v<T> &&
             !std::is_same_v<T, bool>)
  GBP_HD T next() {
    std::array<detail::ChaChaState, (sizeof(T) + 63) / 64> blocks{};
    GBP_UNROLL
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      blocks[i] = detail::chacha_block(detail::chacha_start(*draw_, block_++, stream_));
    }
    T value{};
    __builtin_memcpy(static_cast<void*>(&value), blocks.data(), sizeof value);
    return value;
  }

  // A number from 0 to bound - 1, with a bias below 2^-64. Requires a bound that is not zero.
  GBP_HD std::uint64_t below(std::uint64_t bound) {
    const auto fraction = next<std::array<std::uint64_t, 2>>();
    const __uint128_t carried = __uint128_t{fraction[0]} * bound >> 64;
    return static_cast<std::uint64_t>((__uint128_t{fraction[1]} * bound + carried) >> 64);
  }

 private:
  const Draw* draw_;
  std::uint32_t stream_;
  std::uint32_t block_ = 0;
};

}  // namespace gbp
