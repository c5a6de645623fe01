// The key schedule (FIPS 197, 5.2).
#pragma once

#include <array>
#include <bit>
#include <cstddef>

#include "gbp/crypto/aes/bits.hpp"
#include "gbp/crypto/aes/memory.hpp"
#include "gbp/crypto/aes/sbox.hpp"

namespace gbp::detail::fips197 {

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

}  // namespace gbp::detail::fips197
