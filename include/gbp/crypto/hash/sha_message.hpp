// SHA-1 and SHA-2 of a message: initial values, padding and truncation (FIPS 180-4, 5). The time
// depends on lengths and addresses alone.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "gbp/crypto/bn/uint.hpp"
#include "gbp/crypto/hash/sha_compression.hpp"
#include "gbp/crypto/util/memory.hpp"

namespace gbp::sha {

// SHA-1 has known collisions, and is here for old protocols.
enum class Hash : std::uint8_t { sha1, sha224, sha256, sha384, sha512, sha512_224, sha512_256 };

// In bytes, or zero for a value that names no hash.
constexpr std::size_t size_of(Hash hash) noexcept {
  switch (hash) {
    case Hash::sha1: return 20;
    case Hash::sha224:
    case Hash::sha512_224: return 28;
    case Hash::sha256:
    case Hash::sha512_256: return 32;
    case Hash::sha384: return 48;
    case Hash::sha512: return 64;
  }
  return 0;
}

}  // namespace gbp::sha

namespace gbp::detail::fips180 {

using sha::Hash;
using sha2::Block;

// A family is the hashes that share a compression function.
struct Sha1 {
  using Word = u32;
  using State = sha1::State;

  GBP_HD static constexpr bool has(Hash hash) { return hash == Hash::sha1; }
  GBP_HD static State initial_state(Hash /*hash*/) { return sha1::initial_state(); }
  GBP_HD static void compress(State& state, Block<Word> block) { sha1::compress(state, block); }
};

// Section 5.3.4: the fractional parts of the square roots of the 9th to 16th primes.
GBP_HD sha2::State<u64> initial_state_384() {
  return {0xcbbb9d5dc1059ed8, 0x629a292a367cd507, 0x9159015a3070dd17, 0x152fecd8f70e5939,
          0x67332667ffc00b31, 0x8eb44a8768581511, 0xdb0c2e0d64f98fa7, 0x47b5481dbefa4fa4};
}

struct Sha256 {
  using Word = u32;
  using State = sha2::State<Word>;

  GBP_HD static constexpr bool has(Hash hash) {
    return hash == Hash::sha224 || hash == Hash::sha256;
  }
  // SHA-256 starts from the upper halves of SHA-512's words, and SHA-224 from the lower of
  // SHA-384's.
  GBP_HD static State initial_state(Hash hash) {
    State state{};
    GBP_UNROLL
    for (std::size_t i = 0; i < state.size(); ++i) {
      state[i] = static_cast<u32>(hash == Hash::sha256 ? sha2::initial_state()[i] >> 32
                                                       : initial_state_384()[i]);
    }
    return state;
  }
  GBP_HD static void compress(State& state, Block<Word> block) { sha2::compress(state, block); }
};

struct Sha512 {
  using Word = u64;
  using State = sha2::State<Word>;

  GBP_HD static constexpr bool has(Hash hash) {
    return hash >= Hash::sha384 && hash <= Hash::sha512_256;
  }
  GBP_HD static State initial_state(Hash hash) {
    if (hash == Hash::sha512_224) {  // section 5.3.6.1
      return {0x8c3d37c819544da2, 0x73e1996689dcd4d6, 0x1dfab7ae32ff9c82, 0x679dd514582f9fcf,
              0x0f6d2b697bd44da8, 0x77e36f7304c48942, 0x3f9d85a86a1d36c8, 0x1112e6ad91d692a1};
    }
    if (hash == Hash::sha512_256) {  // section 5.3.6.2
      return {0x22312194fc2bf72c, 0x9f555fa3c84c64c2, 0x2393b86b6f53b151, 0x963877195940eabd,
              0x96283ee2a88effe3, 0xbe5e1e2553863992, 0x2b0199fc2c85b8aa, 0x0eb72ddc81c52ca2};
    }
    return hash == Hash::sha384 ? initial_state_384() : sha2::initial_state();
  }
  GBP_HD static void compress(State& state, Block<Word> block) { sha2::compress(state, block); }
};

template <Hash H>
  requires(sha::size_of(H) != 0)
using FamilyOf =
    std::conditional_t<Sha1::has(H), Sha1, std::conditional_t<Sha256::has(H), Sha256, Sha512>>;

// Calls visit(family), unless `hash` names none.
void with_family(Hash hash, auto visit) {
  if (Sha1::has(hash)) visit(Sha1{});
  if (Sha256::has(hash)) visit(Sha256{});
  if (Sha512::has(hash)) visit(Sha512{});
}

template <class Word>
inline constexpr u32 block_size = sizeof(Block<Word>);

// Between the standard's big-endian words and the bytes of memory.
template <class Word, std::size_t N>
GBP_HD std::array<Word, N> reverse_each(std::array<Word, N> words) {
  GBP_UNROLL_EVERYWHERE
  for (std::size_t i = 0; i < N; ++i) {
    words[i] = static_cast<Word>(reverse_bytes(u64{words[i]}) >> (64 - 8 * sizeof(Word)));
  }
  return words;
}

// `head` and then the first bytes, as they would lie in memory, with zeros for any that are
// missing.
template <class Word, std::size_t Head = 0>
GBP_HD Block<Word> load_block([[maybe_unused]] std::span<const u8> bytes,
                              const std::array<u32, Head>& head = {}) {
  std::array<u32, block_size<Word> / 4> words{};
  GBP_UNROLL
  for (std::size_t i = 0; i != Head; ++i) words[i] = head[i];
  if constexpr (Head < block_size<Word> / 4) {
    const auto loaded = load_words<words.size() - Head>(bytes);
    GBP_UNROLL
    for (std::size_t i = 0; i < loaded.size(); ++i) words[Head + i] = loaded[i];
  }
  return __builtin_bit_cast(Block<Word>, words);
}

// Section 5.1, for a block that is zero beyond the message. `left` counts the message's bytes from
// the block's start, and is negative if they ended before it. `total` counts all, below 2^61.
template <class Word>
GBP_HD void pad(Block<Word>& block, i64 left, u64 total) {
  if (left >= i64{block_size<Word>}) return;
  const auto end = static_cast<u32>(left);  // if negative, beyond every word
  const Word bit = Word{0x80} << 8 * (~end % sizeof(Word));
  GBP_UNROLL
  for (u32 i = 0; i < 16; ++i) block[i] |= i == end / u32{sizeof(Word)} ? bit : 0;
  if (left < i64{14 * sizeof(Word)}) {
    if constexpr (sizeof(Word) == 4) block[14] = static_cast<u32>(total >> 29);
    block[15] = static_cast<Word>(total << 3);
  }
}

// The final state, from one that has taken `absorbed` bytes in whole blocks. What is left of the
// message is `head`, as it would lie in memory, and then `tail`.
template <class F, std::size_t Head = 0>
GBP_HD typename F::State finish(typename F::State state, u64 absorbed, std::span<const u8> tail,
                                const std::array<u32, Head>& head = {}) {
  using Word = typename F::Word;
  constexpr std::size_t step = block_size<Word>;
  const std::size_t size = 4 * Head + tail.size();
  const std::size_t last = (size + 2 * sizeof(Word)) / step * step;  // where the length has room

  // A block is fetched while the one before is compressed. On an H100 that gains 6% on a full card,
  // and 75% for a few messages across the bus. SHA-512 cannot spare the registers.
  constexpr bool fetches_ahead = sizeof(Word) == 4;
  Block<Word> next = load_block<Word>(tail, head);
  GBP_NO_UNROLL
  for (std::size_t at = 0;; at += step) {
    const auto fetch = [&] { next = load_block<Word>(bytes_from(tail, at + step - 4 * Head)); };
    Block<Word> block = reverse_each(next);
    if (fetches_ahead && at != last) fetch();
    pad(block, static_cast<i64>(size - at), absorbed + size);
    F::compress(state, block);
    if (at == last) return state;
    if (!fetches_ahead) fetch();
  }
}

// The digest, which is the start of the final state, and then zeros.
template <std::size_t Words, class Word, std::size_t N>
GBP_HD std::array<Word, Words> truncate(const std::array<Word, N>& state, Hash hash) {
  const auto size = static_cast<u32>(sha::size_of(hash));  // a multiple of 4
  std::array<Word, Words> words{};
  GBP_UNROLL
  for (u32 i = 0; i < N; ++i) {
    if (sizeof(Word) * i < size) words[i] = state[i];
    if constexpr (sizeof(Word) == 8) {
      if (8 * i + 4 == size) words[i] &= 0xffffffff00000000;
    }
  }
  return words;
}

// Writes the same as 32 bytes, or 64 in SHA-512's family. On a GPU, `to` is a multiple of 16.
template <class Word, std::size_t N>
GBP_HD void store_digest(u8* to, const std::array<Word, N>& state, Hash hash) {
  using Chunks = std::array<Chunk, 8 * sizeof(Word) / sizeof(Chunk)>;
  store_word(to, __builtin_bit_cast(Chunks, reverse_each(truncate<8>(state, hash))));
}

}  // namespace gbp::detail::fips180

namespace gbp::detail {

// SHA-512 for the curves' kernels: the digest of up to four 32-byte strings and then `tail`. A
// string's bytes, and the digest's, are those of its limbs in memory.
template <std::size_t N>
GBP_HD U512 sha512(const std::array<U256, N>& head, std::span<const std::uint8_t> tail = {}) {
  using namespace fips180;
  static_assert(N <= 4);
  std::array<u32, 8 * N> words{};
  GBP_UNROLL
  for (std::size_t i = 0; i != 8 * N; ++i) words[i] = head[i / 8][i % 8];
  return __builtin_bit_cast(U512,
                            reverse_each(finish<Sha512>(sha2::initial_state(), 0, tail, words)));
}

}  // namespace gbp::detail
