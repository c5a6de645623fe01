// Moving strings of bytes a word at a time. On a GPU each address must be a multiple of the size of
// the word that it names.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "gbp/base/ct.hpp"
#include "gbp/base/lanes.hpp"
#include "gbp/crypto/util/carry.hpp"

namespace gbp::detail {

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

}  // namespace gbp::detail
