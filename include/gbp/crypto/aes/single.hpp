// The cipher on one block, for modes in which each block depends on the one before. The S-box has
// only 16 bytes to work on, so a block costs over twice what it does as one of eight.
#pragma once

#include <bit>
#include <cstddef>

#include "gbp/crypto/aes/bits.hpp"
#include "gbp/crypto/aes/keys.hpp"
#include "gbp/crypto/aes/sbox.hpp"

namespace gbp::detail::fips197 {

inline constexpr u32 low_nibbles = 0x0f0f0f0f;

GBP_HD Sliced operator^(const Sliced& a, const Sliced& b) { return {a.words ^ b.words}; }

// SubBytes and ShiftRows.
GBP_HD Sliced substitute_and_shift(const Sliced& state) {
  const auto [a, b, c, d] = state.words;
  const Planes planes = substitute({a, b, c, d, a >> 4, b >> 4, c >> 4, d >> 4});
  Sliced shifted{};
  GBP_UNROLL_EVERYWHERE
  for (std::size_t j = 0; j < 4; ++j) {
    u32 word = blend<low_nibbles>(planes[j], planes[j + 4] << 4);
    word = blend<0xaaaaaaaa>(std::rotr(word, 8), word);               // rows 1 and 3
    shifted.words[j] = blend<0xcccccccc>(std::rotr(word, 16), word);  // rows 2 and 3
  }
  return shifted;
}

// Row r becomes a[r+1] + sum[r+2] + x sum[r], where sum[r] = a[r] + a[r+1].
GBP_HD Sliced mix_columns(const Sliced& state) {
  Sliced mixed{};
  Sliced sum{};
  GBP_UNROLL_EVERYWHERE
  for (std::size_t j = 0; j < 4; ++j) {
    const u32 next = blend<0x77777777>(state.words[j] >> 1, state.words[j] << 3);
    sum.words[j] = state.words[j] ^ next;
    mixed.words[j] = next ^ blend<0x33333333>(sum.words[j] >> 2, sum.words[j] << 2);
  }
  const auto [a, b, c, d] = sum.words;
  const u32 top = d >> 4 & low_nibbles;  // bit 7, which goes to bits 0, 1, 3 and 4
  const Sliced doubled{{blend<low_nibbles>(top, (d ^ top) << 4), a ^ top, b, c ^ top}};
  return mixed ^ doubled;
}

// FIPS 197, Algorithm 1.
GBP_HD Sliced encrypt(Schedule schedule, Sliced state) {
  state = state ^ schedule.keys[0];
  GBP_NO_UNROLL
  for (u32 round = 1;; ++round) {
    const Sliced key = schedule.keys[round];
    state = substitute_and_shift(state);
    if (round == schedule.rounds) return state ^ key;
    state = mix_columns(state) ^ key;
  }
}

GBP_HD_CALLED Block encrypt_block(Schedule schedule, Block block) {
  return unslice(encrypt(schedule, slice(block)));
}

}  // namespace gbp::detail::fips197
