// The key schedule and the rounds of AES (FIPS 197, section 5), bitsliced.
#pragma once

#include <array>
#include <bit>
#include <cstddef>

#include "gbp/crypto/aes/block.hpp"
#include "gbp/crypto/aes/sbox.hpp"

namespace gbp::detail::fips197 {

// ---- The key schedule

// Room for the 15 round keys of AES-256, and for the words that its last step makes beyond them.
using KeyStore = std::array<Sliced, 16>;

// An expanded key. It stays in memory, as registers cannot be indexed by the round.
struct Schedule {
  const Sliced* keys;  // rounds + 1 of them
  u32 rounds;
};

GBP_HD_CALLED u32 substitute_word(u32 word) {
  Planes planes{};
  GBP_UNROLL_EVERYWHERE
  for (std::size_t b = 0; b < 8; ++b) planes[b] = word >> b;
  planes = substitute(planes);
  u32 substituted = 0;
  GBP_UNROLL_EVERYWHERE
  for (std::size_t b = 0; b < 8; ++b) substituted |= (planes[b] & 0x01010101) << b;
  return substituted;
}

// Leaves the round keys in the order of a Block. Each step makes as many words as the key has.
GBP_HD void expand_words(KeyStore& store, Input key, u32 rounds) {
  const u32 length = rounds - 6;
  const Block low = load_block(key, 0);
  const Block high = load_block(key, block_size);
  std::array<u32, 8> words{low[0], low[1], low[2], low[3], high[0], high[1], high[2], high[3]};
  u32 constant = 1;
  GBP_NO_UNROLL
  for (u32 made = 0;;) {
    u32 last = 0;
    GBP_UNROLL
    for (u32 i = 0; i < words.size(); ++i) {
      if (i >= 4 && i >= length) continue;
      last = words[i];
      store[(made + i) / 4].words[(made + i) % 4] = last;
    }
    made += length;
    if (made >= 4 * (rounds + 1)) return;

    last = substitute_word(std::rotr(last, 8)) ^ constant;
    constant = (constant << 1) ^ (constant >> 7) * 0x11b;
    GBP_UNROLL
    for (u32 i = 0; i < words.size(); ++i) {
      if (i == 4 && length == 8) last = substitute_word(last);
      words[i] ^= last;
      last = words[i];
    }
  }
}

// Requires a key of 16, 24 or 32 bytes. Afterwards every lane sees the schedule.
template <class Group>
GBP_HD Schedule expand_key(Group group, KeyStore& store, Input key) {
  const u32 rounds = static_cast<u32>(key.size()) / 4 + 6;
  group.each([&](int lane) {
    if (lane == 0) expand_words(store, key, rounds);
  });
  group.sync();
  group.each([&](int lane) {
    GBP_NO_UNROLL
    for (auto round = static_cast<u32>(lane); round <= rounds; round += Group::width) {
      store[round] = slice(store[round].words);
    }
  });
  group.sync();
  return {store.data(), rounds};
}

// ---- The cipher and its inverse on eight blocks at once, in the 32 registers of one lane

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

// ---- The cipher on one block, for modes in which each block depends on the one before. The S-box
// has only 16 bytes to work on, so a block costs over twice what it does as one of eight.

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
