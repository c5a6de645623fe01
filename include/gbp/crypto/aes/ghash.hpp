// GHASH (SP 800-38D, 6.4), by integer multiplication and without tables.
//
// With its bytes reversed, a block is a polynomial modulo x^128 + x^127 + x^126 + x^121 + 1 in the
// usual order of bits, and GHASH multiplies by H x^-127 (RFC 8452, appendix A).
#pragma once

#include <array>
#include <cstddef>

#include "gbp/crypto/aes/block.hpp"

namespace gbp::detail::fips197 {

// Limbs of 32 coefficients, lowest first.
template <std::size_t N>
using Polynomial = std::array<u32, N>;

// Multiplies every fourth bit by every fourth. At most eight terms meet in one place, so their
// carries stay in the three bits above it.
GBP_HD Polynomial<2> carryless_product(const Polynomial<1>& a, const Polynomial<1>& b) {
  constexpr u32 fourths = 0x11111111;
  std::array<u64, 4> sums{};
  GBP_UNROLL_EVERYWHERE
  for (std::size_t i = 0; i < 4; ++i) {
    GBP_UNROLL_EVERYWHERE
    for (std::size_t j = 0; j < 4; ++j) {
      u32 low = 0;
      u32 high = 0;
      multiply(low, high, a[0] & fourths << i, b[0] & fourths << j);
      sums[(i + j) % 4] ^= u64{high} << 32 | low;
    }
  }
  const auto limb = [&](int shift) {
    const auto part = [&](std::size_t i) { return static_cast<u32>(sums[i] >> shift); };
    return blend<3 * fourths>(blend<fourths>(part(0), part(1)),
                              blend<4 * fourths>(part(2), part(3)));
  };
  return {limb(0), limb(32)};
}

// Karatsuba's three products of halves.
template <std::size_t N>
GBP_HD Polynomial<2 * N> carryless_product(const Polynomial<N>& a, const Polynomial<N>& b) {
  constexpr std::size_t half = N / 2;
  using Parts = std::array<Polynomial<half>, 3>;  // low, high, and their sum
  const auto parts_of = [](const Polynomial<N>& whole) {
    Parts parts{};
    GBP_UNROLL_EVERYWHERE
    for (std::size_t i = 0; i < half; ++i) {
      parts[0][i] = whole[i];
      parts[1][i] = whole[half + i];
      parts[2][i] = whole[i] ^ whole[half + i];
    }
    return parts;
  };
  const Parts x = parts_of(a);
  const Parts y = parts_of(b);
  const Polynomial<N> low = carryless_product(x[0], y[0]);
  const Polynomial<N> high = carryless_product(x[1], y[1]);
  const Polynomial<N> middle = carryless_product(x[2], y[2]);
  Polynomial<2 * N> product{};
  GBP_UNROLL_EVERYWHERE
  for (std::size_t i = 0; i < N; ++i) {
    product[i] ^= low[i];
    product[half + i] ^= low[i] ^ high[i] ^ middle[i];
    product[N + i] ^= high[i];
  }
  return product;
}

// a b x^-128. Each step adds the multiple of the modulus that clears the lowest limb.
GBP_HD Block dot(const Block& a, const Block& b) {
  Polynomial<8> p = carryless_product(a, b);
  GBP_UNROLL_EVERYWHERE
  for (std::size_t i = 0; i < 4; ++i) {
    p[i + 3] ^= p[i] << 25 ^ p[i] << 30 ^ p[i] << 31;
    p[i + 4] ^= p[i] >> 7 ^ p[i] >> 2 ^ p[i] >> 1 ^ p[i];
  }
  return {p[4], p[5], p[6], p[7]};
}

GBP_HD_CALLED Block called_dot(Block a, Block b) { return dot(a, b); }

// H x, so that a dot with it is GHASH's product with H.
GBP_HD Block hash_key(const Block& h) {
  const auto [a, b, c, d] = reversed(h);
  const u32 overflow = ct::Mask::from_top_bit(d).bits();
  return {a << 1 ^ (overflow & 1), b << 1 | a >> 31, c << 1 | b >> 31,
          (d << 1 | c >> 31) ^ (overflow & 0xc2000000)};
}

// What GCM hashes: two strings, each padded to whole blocks, and then their lengths in bits. Each
// is below 2^29 bytes.
struct HashInput {
  Input first;
  Input second;

  [[nodiscard]] GBP_HD u32 blocks() const { return blocks_in(first) + blocks_in(second) + 1; }

  [[nodiscard]] GBP_HD Block block(u32 index) const {
    if (index + 1 == blocks()) {
      return reversed(
          {8 * static_cast<u32>(second.size()), 0, 8 * static_cast<u32>(first.size()), 0});
    }
    const bool is_first = index < blocks_in(first);
    const u32 offset = (is_first ? index : index - blocks_in(first)) * block_size;
    return load_blocks<1>(is_first ? Input{first} : Input{second}, offset)[0];
  }
};

// The terms of one lane out of `lanes`, a power of two: the block that is `lane` from the last, and
// every `lanes`-th before it.
GBP_HD Block hash_share(const Block& key, HashInput input, u32 lane, u32 lanes) {
  if (lane >= input.blocks()) return {};
  Block step = key;    // becomes H^lanes
  Block weight = key;  // becomes H^(lane + 1)
  GBP_NO_UNROLL
  for (u32 bit = 1; bit < lanes; bit *= 2) {
    if ((lane & bit) != 0) weight = called_dot(weight, step);
    step = called_dot(step, step);
  }

  u32 index = (input.blocks() - 1 - lane) & (lanes - 1);
  Block sum = reversed(input.block(index));
  GBP_NO_UNROLL
  for (index += lanes; index < input.blocks(); index += lanes) {
    const Block next = input.block(index);
    sum = dot(sum, step) ^ reversed(next);
  }
  return reversed(called_dot(sum, weight));
}

// The lanes add their shares through memory, one chunk each. A shuffle would require all the items
// of a wave to hash equally often, but only some of them have an IV to hash.
template <class Group>
GBP_HD Block ghash(Group group, Chunk* shares, const Block& key, HashInput input) {
  group.each([&](int lane) {
    shares[lane] = {hash_share(key, input, static_cast<u32>(lane), Group::width)};
  });
  group.sync();
  Block sum{};
  GBP_UNROLL_BY(4)
  for (int lane = 0; lane < Group::width; ++lane) sum = sum ^ Chunk { shares[lane] }.words;
  group.sync();
  return sum;
}

}  // namespace gbp::detail::fips197
