// Moving strings of bytes a word at a time, and the limit on their length.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "gbp/base/ct.hpp"
#include "gbp/base/lanes.hpp"
#include "gbp/crypto/util/carry.hpp"

namespace gbp {

// The most bytes that a hash, a MAC, a cipher or ML-DSA takes as one message. More are `too_large`.
inline constexpr std::size_t longest_message = std::size_t{16} << 20;

}  // namespace gbp

namespace gbp::detail {

// ---- Aligned words. On a GPU each address must be a multiple of the size of the word that it
// names.

template <class Word>
struct __attribute__((may_alias)) AnyBytes {
  Word word;
};

template <class Word>
GBP_HD Word load_word(const void* from) {
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
  return static_cast<const AnyBytes<Word>*>(from)->word;
#else
  Word word{};
  __builtin_memcpy(&word, from, sizeof word);
  return word;
#endif
}

template <class Word>
GBP_HD void store_word(void* to, const Word& word) {
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
  static_cast<AnyBytes<Word>*>(to)->word = word;
#else
  __builtin_memcpy(to, &word, sizeof word);
#endif
}

// The most that a lane moves to or from memory at once.
struct alignas(16) Chunk {
  std::array<u32, 4> words;
};

// Calls visit(lane, offset) for each chunk of `Size` bytes. Neighbouring lanes get neighbouring
// chunks, so a wave's accesses join into whole lines, which matters most over the bus.
template <std::size_t Size, class Group>
GBP_HD void for_each_chunk(Group group, auto visit) {
  static_assert(Size % sizeof(Chunk) == 0);
  constexpr std::size_t stride = Group::width * sizeof(Chunk);
  group.each([&](int lane) {
    GBP_UNROLL_BY(4)
    for (std::size_t row = 0; row < Size; row += stride) {
      const std::size_t offset = row + static_cast<std::size_t>(lane) * sizeof(Chunk);
      if (offset < Size) visit(lane, offset);
    }
  });
}

// The group's lanes copy the bytes together. Afterwards every lane sees the copy.
template <std::size_t Size>
GBP_HD void copy_bytes(auto group, void* __restrict to, const void* __restrict from) {
  for_each_chunk<Size>(group, [&](int /*lane*/, std::size_t offset) {
    store_word(static_cast<u8*>(to) + offset,
               load_word<Chunk>(static_cast<const u8*>(from) + offset));
  });
  group.sync();
}

template <class T>
GBP_HD void copy_record(auto group, T& to, const T& from) {
  copy_bytes<sizeof(T)>(group, &to, &from);
}

// Compares two strings of `Size` bytes, in constant time.
template <std::size_t Size, class Group>
GBP_HD ct::Mask are_equal(Group group, const u8* left, const u8* right) {
  auto difference = group.each([](int /*lane*/) { return u32{0}; });
  for_each_chunk<Size>(group, [&](int lane, std::size_t offset) {
    const auto a = load_word<Chunk>(left + offset);
    const auto b = load_word<Chunk>(right + offset);
    GBP_UNROLL
    for (std::size_t i = 0; i < a.words.size(); ++i) difference[lane] |= a.words[i] ^ b.words[i];
  });
  GBP_UNROLL
  for (int distance = 1; distance < Group::width; distance *= 2) {
    const auto other = group.shuffle(difference, [&](int lane) { return lane ^ distance; });
    group.each([&](int lane) { difference[lane] |= other[lane]; });
  }
  return ct::Mask::is_zero(group.broadcast(difference, 0));
}

// ---- Moving little-endian words to and from bytes of any number, at any address. No byte outside
// the span is touched, and the time depends on its address and size alone.

namespace unaligned {

// The widest move that N words divide into.
template <std::size_t N>
using Unit = std::conditional_t<N % 4 == 0, Chunk, std::conditional_t<N % 2 == 0, u64, u32>>;
template <std::size_t N>
using Units = std::array<Unit<N>, 4 * N / sizeof(Unit<N>)>;

template <std::size_t N>
GBP_HD bool holds_whole_units(std::span<const u8> bytes) {
  return bytes.size() >= 4 * N &&
         reinterpret_cast<std::uintptr_t>(bytes.data()) % sizeof(Unit<N>) == 0;
}

// Up to `most` bytes as `head` bytes, then `whole` aligned words, then `tail` bytes.
struct Cut {
  u32 head;  // below 4
  u32 whole;
  u32 tail;  // below 4

  GBP_HD Cut(std::span<const u8> bytes, std::size_t most) {
    const auto size = static_cast<u32>(bytes.size() < most ? bytes.size() : most);
    const auto gap = static_cast<u32>((0 - reinterpret_cast<std::uintptr_t>(bytes.data())) % 4);
    head = gap < size ? gap : size;
    whole = (size - head) / 4;
    tail = (size - head) % 4;
  }
};

// These two move up to three bytes.
GBP_HD u32 load_few(const u8* from, u32 count) {
  u32 word = 0;
  GBP_UNROLL
  for (u32 i = 0; i < 3; ++i) {
    if (i < count) word |= u32{from[i]} << 8 * i;
  }
  return word;
}
GBP_HD void store_few(u8* to, u32 count, u32 word) {
  GBP_UNROLL
  for (u32 i = 0; i < 3; ++i) {
    if (i < count) to[i] = static_cast<u8>(word >> 8 * i);
  }
}

}  // namespace unaligned

// What follows `position`, which may lie beyond the end.
template <class Byte>
GBP_HD std::span<Byte> bytes_from(std::span<Byte> bytes, std::size_t position) {
  const std::size_t start = position < bytes.size() ? position : bytes.size();
  return {bytes.data() + start, bytes.size() - start};
}

// The first 4N bytes, with zeros for any that are missing. Fastest if all are there, at a multiple
// of 16.
template <std::size_t N>
GBP_HD std::array<u32, N> load_words(std::span<const u8> bytes) {
  using namespace unaligned;
  if (holds_whole_units<N>(bytes)) {
    Units<N> units{};
    GBP_UNROLL
    for (std::size_t i = 0; i < units.size(); ++i) {
      units[i] = load_word<Unit<N>>(bytes.data() + i * sizeof(Unit<N>));
    }
    return __builtin_bit_cast(std::array<u32, N>, units);
  }

  const Cut cut{bytes, 4 * N};
  const u8* const middle = bytes.data() + cut.head;
  const u32 last = load_few(middle + std::size_t{4} * cut.whole, cut.tail);
  auto before = static_cast<u32>(u64{load_few(bytes.data(), cut.head)} << (32 - 8 * cut.head));
  std::array<u32, N> words{};
  GBP_UNROLL
  for (u32 i = 0; i < N; ++i) {
    u32 word = i == cut.whole ? last : 0;
    if (i < cut.whole) word = load_word<u32>(middle + std::size_t{4} * i);
    words[i] = static_cast<u32>((u64{word} << 32 | before) << 8 * cut.head >> 32);
    before = word;
  }
  return words;
}

// Writes the words' 4N bytes, or as many as fit.
template <std::size_t N>
GBP_HD void store_words(std::span<u8> bytes, const std::array<u32, N>& words) {
  using namespace unaligned;
  if (holds_whole_units<N>(bytes)) {
    const auto units = __builtin_bit_cast(Units<N>, words);
    GBP_UNROLL
    for (std::size_t i = 0; i < units.size(); ++i) {
      store_word(bytes.data() + i * sizeof(Unit<N>), units[i]);
    }
    return;
  }

  const Cut cut{bytes, 4 * N};
  u8* const middle = bytes.data() + cut.head;
  store_few(bytes.data(), cut.head, words[0]);
  u32 last = 0;
  GBP_UNROLL
  for (u32 i = 0; i < N; ++i) {
    const u64 after = i + 1 < N ? words[(i + 1) % N] : 0;
    const auto word = static_cast<u32>((after << 32 | words[i]) >> 8 * cut.head);
    if (i < cut.whole) store_word(middle + std::size_t{4} * i, word);
    if (i == cut.whole) last = word;
  }
  store_few(middle + std::size_t{4} * cut.whole, cut.tail, last);
}

// The eight bytes from `position` on, with zeros for any beyond the end.
GBP_HD u64 load_u64_at(std::span<const u8> bytes, std::size_t position) {
  return __builtin_bit_cast(u64, load_words<2>(bytes_from(bytes, position)));
}

}  // namespace gbp::detail
