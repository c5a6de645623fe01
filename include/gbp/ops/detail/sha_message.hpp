// SHA-1 and SHA-2 of a whole message, on the host: padding and initial values (FIPS 180-4, 5).
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "gbp/crypto/sha1.hpp"
#include "gbp/crypto/sha2.hpp"

namespace gbp::detail {

template <class Word, std::size_t N>
std::array<Word, N> final_state(std::array<Word, N> state, std::span<const std::uint8_t> message) {
  constexpr std::size_t block_size = 16 * sizeof(Word);
  const auto absorb = [&](std::span<const std::uint8_t> bytes) {
    for (; bytes.size() >= block_size; bytes = bytes.subspan(block_size)) {
      sha2::Block<Word> block{};
      for (std::size_t i = 0; i < block_size; ++i) {
        block[i / sizeof(Word)] = block[i / sizeof(Word)] << 8 | bytes[i];
      }
      if constexpr (N == 5) {
        sha1::compress(state, block);
      } else {
        sha2::compress(state, block);
      }
    }
    return bytes;
  };

  const auto rest = absorb(message);
  std::array<std::uint8_t, 2 * block_size> tail{};
  *std::ranges::copy(rest, tail.begin()).out = 0x80;
  const std::size_t size = rest.size() + 2 * sizeof(Word) < block_size ? block_size : tail.size();
  for (std::size_t i = 0; i < 8; ++i) {
    tail[size - 1 - i] = static_cast<std::uint8_t>(8 * u64{message.size()} >> 8 * i);
  }
  absorb(std::span{tail}.first(size));
  return state;
}

// The digest is the start of the final state.
template <class Word, std::size_t N>
void hash_from(const std::array<Word, N>& initial, std::span<const std::uint8_t> message,
               std::span<std::uint8_t> digest) {
  const auto state = final_state(initial, message);
  for (std::size_t i = 0; i < digest.size(); ++i) {
    digest[i] = static_cast<std::uint8_t>(state[i / sizeof(Word)] >> 8 * (~i % sizeof(Word)));
  }
}

namespace sha2 {

// The fractional parts of the square roots of the 9th to 16th primes.
inline State<u64> initial_state_384() {
  return {0xcbbb9d5dc1059ed8, 0x629a292a367cd507, 0x9159015a3070dd17, 0x152fecd8f70e5939,
          0x67332667ffc00b31, 0x8eb44a8768581511, 0xdb0c2e0d64f98fa7, 0x47b5481dbefa4fa4};
}

// SHA-256 starts from the upper halves of SHA-512's words, and SHA-224 from the lower of SHA-384's.
inline State<u32> halves_of(const State<u64>& wide, int shift) {
  State<u32> state{};
  std::ranges::transform(wide, state.begin(), [&](u64 w) { return static_cast<u32>(w >> shift); });
  return state;
}

// Section 5.3.6, for a name such as "SHA-512/256".
inline State<u64> initial_state_named(std::string_view name) {
  State<u64> state = initial_state();
  for (u64& word : state) word ^= 0xa5a5a5a5a5a5a5a5;
  return final_state(state, {reinterpret_cast<const std::uint8_t*>(name.data()), name.size()});
}

}  // namespace sha2
}  // namespace gbp::detail
