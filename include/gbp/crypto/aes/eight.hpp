// The cipher and its inverse on eight blocks at once, in the 32 registers of one lane.
#pragma once

#include <array>
#include <bit>
#include <cstddef>

#include "gbp/crypto/aes/bits.hpp"
#include "gbp/crypto/aes/keys.hpp"
#include "gbp/crypto/aes/sbox.hpp"

namespace gbp::detail::fips197 {

using EightBlocks = std::array<Block, 8>;

// For each row, planes whose bit 8c + k belongs to column c of block k. So ShiftRows rotates words,
// and MixColumns only adds them.
using Rows = std::array<Planes, 4>;

GBP_HD Rows to_rows(const EightBlocks& blocks) {
  Rows rows{};
  GBP_UNROLL_EVERYWHERE
  for (std::size_t k = 0; k < 8; ++k) {
    const Block by_row = transpose<8>(blocks[k]);
    GBP_UNROLL_EVERYWHERE
    for (std::size_t r = 0; r < 4; ++r) rows[r][k] = by_row[r];
  }
  GBP_UNROLL_EVERYWHERE
  for (Planes& row : rows) row = transpose<1>(row);
  return rows;
}

GBP_HD EightBlocks to_blocks(Rows rows) {
  GBP_UNROLL_EVERYWHERE
  for (Planes& row : rows) row = transpose<1>(row);
  EightBlocks blocks{};
  GBP_UNROLL_EVERYWHERE
  for (std::size_t k = 0; k < 8; ++k) {
    blocks[k] = transpose<8>(Block{rows[0][k], rows[1][k], rows[2][k], rows[3][k]});
  }
  return blocks;
}

// A round key, for all eight blocks.
GBP_HD Rows broadcast_key(const Sliced& key) {
  Rows rows{};
  GBP_UNROLL_EVERYWHERE
  for (std::size_t r = 0; r < 4; ++r) {
    GBP_UNROLL_EVERYWHERE
    for (std::size_t b = 0; b < 8; ++b) rows[r][b] = broadcast_bit(key.words[b % 4], b / 4 * 4 + r);
  }
  return rows;
}

GBP_HD Planes plus(const Planes& a, const Planes& b) {
  Planes sum{};
  GBP_UNROLL_EVERYWHERE
  for (std::size_t i = 0; i < 8; ++i) sum[i] = a[i] ^ b[i];
  return sum;
}

GBP_HD Planes plus(const Planes& a, const Planes& b, const Planes& c) {
  Planes sum{};
  GBP_UNROLL_EVERYWHERE
  for (std::size_t i = 0; i < 8; ++i) sum[i] = xor3(a[i], b[i], c[i]);
  return sum;
}

GBP_HD Rows plus(const Rows& a, const Rows& b) {
  return {plus(a[0], b[0]), plus(a[1], b[1]), plus(a[2], b[2]), plus(a[3], b[3])};
}

// Modulo x^8 + x^4 + x^3 + x + 1.
GBP_HD Planes times_x(const Planes& a) {
  return {a[7], a[0] ^ a[7], a[1], a[2] ^ a[7], a[3] ^ a[7], a[4], a[5], a[6]};
}

// sum + x (a + b), three terms to a gate.
GBP_HD Planes plus_doubled(Planes sum, const Planes& a, const Planes& b) {
  GBP_UNROLL_EVERYWHERE
  for (std::size_t i = 0; i < 8; ++i) {
    sum[i] = xor3(sum[i], a[(i + 7) % 8], b[(i + 7) % 8]);
    if (i == 1 || i == 3 || i == 4) sum[i] = xor3(sum[i], a[7], b[7]);
  }
  return sum;
}

// Row r moves left by r times `step` columns.
GBP_HD void shift_rows(Rows& rows, int step) {
  GBP_UNROLL_EVERYWHERE
  for (std::size_t r = 1; r < 4; ++r) {
    GBP_UNROLL_EVERYWHERE
    for (u32& plane : rows[r]) plane = std::rotr(plane, 8 * step * static_cast<int>(r) % 32);
  }
}

// MixColumns and AddRoundKey. Row r gains the sum of all four, and x times its sum with the next.
GBP_HD Rows mix_columns(const Rows& rows, const Rows& key) {
  const Planes all = plus(plus(rows[0], rows[1], rows[2]), rows[3]);
  Rows mixed{};
  GBP_UNROLL_EVERYWHERE
  for (std::size_t r = 0; r < 4; ++r) {
    mixed[r] = plus_doubled(plus(rows[r], all, key[r]), rows[r], rows[(r + 1) % 4]);
  }
  return mixed;
}

// The inverse matrix is the forward one times the circulant (5, 0, 4, 0).
GBP_HD Rows unmix_columns(Rows rows) {
  GBP_UNROLL_EVERYWHERE
  for (std::size_t r = 0; r < 2; ++r) {
    const Planes both = times_x(times_x(plus(rows[r], rows[r + 2])));
    rows[r] = plus(rows[r], both);
    rows[r + 2] = plus(rows[r + 2], both);
  }
  return mix_columns(rows, {});
}

// FIPS 197, Algorithm 1.
GBP_HD EightBlocks encrypt(Schedule schedule, const EightBlocks& blocks) {
  Rows rows = plus(to_rows(blocks), broadcast_key(schedule.keys[0]));
  GBP_NO_UNROLL
  for (u32 round = 1;; ++round) {
    const Sliced key = schedule.keys[round];
    GBP_UNROLL
    for (Planes& row : rows) row = substitute(row);
    shift_rows(rows, 1);
    if (round == schedule.rounds) return to_blocks(plus(rows, broadcast_key(key)));
    rows = mix_columns(rows, broadcast_key(key));
  }
}

// FIPS 197, Algorithm 3.
GBP_HD EightBlocks decrypt(Schedule schedule, const EightBlocks& blocks) {
  Rows rows = plus(to_rows(blocks), broadcast_key(schedule.keys[schedule.rounds]));
  GBP_NO_UNROLL
  for (u32 round = schedule.rounds - 1;; --round) {
    const Sliced key = schedule.keys[round];
    shift_rows(rows, 3);
    GBP_UNROLL
    for (Planes& row : rows) row = unsubstitute(row);
    rows = plus(rows, broadcast_key(key));
    if (round == 0) return to_blocks(rows);
    rows = unmix_columns(rows);
  }
}

}  // namespace gbp::detail::fips197
