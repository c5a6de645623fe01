// Constant-time building blocks: no branch and no address here depends on an argument's value.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <span>
#include <type_traits>

#include "gbp/base/config.hpp"

// A checker that tracks secrets defines this, to learn that a word has been made public.
#ifndef GBP_DECLASSIFIED
#define GBP_DECLASSIFIED(word) (word)
#endif

namespace gbp::detail::ct {

// Hides a value from the optimiser, which could otherwise turn a mask back into a branch.
template <class Word>
GBP_HD Word barrier(Word value) {
#if defined(__HIP_DEVICE_COMPILE__)
  asm("" : "+v"(value));
#else
  asm("" : "+r"(value));
#endif
  return value;
}

// Makes a word public. Every caller says why it may be seen.
GBP_HD std::uint32_t declassify(std::uint32_t word) { return GBP_DECLASSIFIED(word); }

// A truth value that may be secret: all ones or all zeros.
class Mask {
 public:
  GBP_HD static Mask from_low_bit(std::uint32_t word) { return Mask{barrier(0U - (word & 1U))}; }
  GBP_HD static Mask from_top_bit(std::uint32_t word) {
    return Mask{barrier(static_cast<std::uint32_t>(static_cast<std::int32_t>(word) >> 31))};
  }
  GBP_HD static Mask is_zero(std::uint32_t word) { return from_top_bit(~word & (word - 1)); }
  GBP_HD static Mask from_public(bool value) { return from_low_bit(value ? 1U : 0U); }

  [[nodiscard]] GBP_HD std::uint32_t bits() const { return bits_; }
  GBP_HD Mask operator~() const { return Mask{~bits_}; }
  GBP_HD Mask operator&(Mask other) const { return Mask{bits_ & other.bits_}; }
  GBP_HD Mask operator|(Mask other) const { return Mask{bits_ | other.bits_}; }

  [[nodiscard]] GBP_HD std::uint32_t select(std::uint32_t if_set, std::uint32_t if_clear) const {
    return (if_set & bits_) | (if_clear & ~bits_);
  }

  // Makes the value public. Every caller says why it may be seen.
  [[nodiscard]] GBP_HD bool declassify() const { return ct::declassify(bits_) != 0; }

 private:
  GBP_HD explicit Mask(std::uint32_t bits) : bits_{bits} {}
  std::uint32_t bits_;
};

// For any plain object that is made of 32-bit words.
template <class T>
GBP_HD T select(Mask mask, const T& if_set, const T& if_clear) {
  using Words = std::array<std::uint32_t, sizeof(T) / 4>;
  const auto set = __builtin_bit_cast(Words, if_set);
  auto chosen = __builtin_bit_cast(Words, if_clear);
  GBP_UNROLL
  for (std::size_t i = 0; i < chosen.size(); ++i) chosen[i] = mask.select(set[i], chosen[i]);
  return __builtin_bit_cast(T, chosen);
}

template <class Word, std::size_t N>
GBP_HD Mask all_zero(const std::array<Word, N>& words) {
  static_assert(std::is_unsigned_v<Word> && sizeof(Word) <= sizeof(std::uint32_t));
  Word any = 0;
  GBP_UNROLL
  for (std::size_t i = 0; i < N; ++i) any |= words[i];
  return Mask::is_zero(any);
}

// The sizes are public.
inline Mask equal(std::span<const std::uint8_t> a, std::span<const std::uint8_t> b) noexcept {
  if (a.size() != b.size()) return Mask::from_public(false);
  std::uint8_t difference = 0;
  for (std::size_t i = 0; i < a.size(); ++i) difference |= static_cast<std::uint8_t>(a[i] ^ b[i]);
  return Mask::is_zero(barrier(std::uint32_t{difference}));
}

// Zeroes host memory, even if nothing reads it again.
inline void wipe(void* data, std::size_t size) noexcept {
  if (size == 0) return;
  std::memset(data, 0, size);
  asm volatile("" : : "r"(data) : "memory");
}

// Zeroes a plain object. Any other is made anew, and its own members must wipe what they hold.
template <class T>
void wipe(T& object) noexcept {
  if constexpr (std::is_empty_v<T>) {
    return;
  } else if constexpr (std::is_trivially_copyable_v<T>) {
    wipe(static_cast<void*>(&object), sizeof(T));
  } else {
    object.~T();
    ::new (static_cast<void*>(&object)) T{};
  }
}

}  // namespace gbp::detail::ct
