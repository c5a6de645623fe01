// Montgomery multiplication for any odd modulus, in constant time. It computes the product a column
// at a time, in the machine's own words. That matters on the host, which finishes every ECDSA
// signature from a precomputed nonce with it.
#pragma once

#include <array>
#include <cstddef>

#include "gbp/base/ct.hpp"
#include "gbp/crypto/bn/inverse.hpp"
#include "gbp/crypto/bn/uint.hpp"

namespace gbp::detail {

// Accumulates one column of a product, in three 32-bit words.
class Column32 {
 public:
  using Word = u32;

  GBP_HD void add(u32 a) { add_product(a, 1); }
  GBP_HD void add_product(u32 a, u32 b) {
    AddChain chain;
    chain.multiply_add(low_, middle_, a, b);
    high_ = chain.add(high_, 0);
  }
  [[nodiscard]] GBP_HD u32 low() const { return low_; }
  // Removes and returns the low word. What stays is the carry into the next column.
  GBP_HD u32 shift() {
    const u32 word = low_;
    low_ = middle_;
    middle_ = high_;
    high_ = 0;
    return word;
  }

 private:
  u32 low_ = 0, middle_ = 0, high_ = 0;
};

#if defined(__x86_64__) && !defined(__CUDA_ARCH__) && !defined(__HIP_DEVICE_COMPILE__)

// The same in 64-bit words. The addition is in assembly, because GCC compiles 128-bit sums into
// more than twice as many instructions.
class Column64 {
 public:
  using Word = u64;

  void add(u64 a) { add(a, 0); }
  void add_product(u64 a, u64 b) {
    const __uint128_t product = __uint128_t{a} * b;
    add(static_cast<u64>(product), static_cast<u64>(product >> 64));
  }
  [[nodiscard]] u64 low() const { return low_; }
  u64 shift() {
    const u64 word = low_;
    low_ = middle_;
    middle_ = high_;
    high_ = 0;
    return word;
  }

 private:
  void add(u64 low, u64 middle) {
    asm("add{q %3, %0| %0, %3}; adc{q %4, %1| %1, %4}; adc{q $0, %2| %2, 0}"
        : "+&r"(low_), "+&r"(middle_), "+r"(high_)
        : "r"(low), "re"(middle)
        : "cc");
  }

  u64 low_ = 0, middle_ = 0, high_ = 0;
};
using NativeColumn = Column64;

#else
using NativeColumn = Column32;
#endif

// (a * b + c) / R mod m, for any a and c, and b < m. R is 2^(64 * W). After adding the multiple of
// m that clears its low half, the sum is below 2m * R, so one subtraction of m is enough.
template <class M, class Column = NativeColumn, std::size_t W>
[[gnu::always_inline]] GBP_HD Words64<W> montgomery_product(const Words64<W>& a,
                                                            const Words64<W>& b,
                                                            const Words64<W>& c = {}) {
  using Word = typename Column::Word;
  constexpr std::size_t size = sizeof(UIntFor<M>) / sizeof(Word);
  using Words = std::array<Word, size>;
  constexpr std::size_t parts = size / W;
  const auto word = [](const Words64<W>& whole, std::size_t i) {
    return static_cast<Word>(whole[i / parts] >> 32 * (i % parts));
  };
  const auto m = __builtin_bit_cast(Words, M::value());
  // -1/m modulo the word's size.
  constexpr auto n0 =
      static_cast<Word>(0 - inverse_of_word(u64{M::value()[1]} << 32 | M::value()[0]));

  Column column;
  Words multiple{};
  GBP_UNROLL_EVERYWHERE
  for (std::size_t k = 0; k < size; ++k) {
    column.add(word(c, k));
    GBP_UNROLL_EVERYWHERE
    for (std::size_t i = 0; i <= k; ++i) {
      column.add_product(word(a, i), word(b, k - i));
      if (i == k) multiple[k] = column.low() * n0;
      column.add_product(multiple[i], m[k - i]);
    }
    column.shift();
  }
  Words sum{};
  GBP_UNROLL_EVERYWHERE
  for (std::size_t k = 0; k < size; ++k) {
    GBP_UNROLL_EVERYWHERE
    for (std::size_t i = k + 1; i < size; ++i) {
      column.add_product(word(a, i), word(b, size + k - i));
      column.add_product(multiple[i], m[size + k - i]);
    }
    sum[k] = column.shift();
  }

  // Subtract m by adding R - m. That carries exactly when the sum is at least m.
  Column reduced;
  Words less{};
  GBP_UNROLL_EVERYWHERE
  for (std::size_t k = 0; k < size; ++k) {
    reduced.add(sum[k]);
    reduced.add(k == 0 ? 0 - m[0] : ~m[k]);
    less[k] = reduced.shift();
  }
  const Word mask = ct::barrier(Word{0} - (column.low() | reduced.low()));
  Words64<W> result{};
  GBP_UNROLL_EVERYWHERE
  for (std::size_t k = 0; k < size; ++k) {
    result[k / parts] |= u64{sum[k] ^ ((sum[k] ^ less[k]) & mask)} << 32 * (k % parts);
  }
  return result;
}

}  // namespace gbp::detail
