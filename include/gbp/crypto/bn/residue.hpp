// Arithmetic modulo an odd prime, in Montgomery form and in constant time. Montgomery's radix R is
// 2 to the power of the bits in the modulus's limbs.
//
// A modulus M whose shape allows a cheaper Montgomery reduction than the general one may have
// `static UInt<N> divide_by_radix(UInt<N> a)`, which returns a / R mod m, from 0 to m inclusive.
#pragma once

#include <array>
#include <cstddef>

#include "gbp/crypto/bn/inverse.hpp"

namespace gbp::detail {

// ---- Montgomery multiplication for any odd modulus, in constant time. It computes the product a
// column at a time, in the machine's own words. That matters on the host, which finishes every
// ECDSA signature from a precomputed nonce with it.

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

// ---- Residues

// (a + carry * R) mod m. Requires that sum to be below 2m.
template <class M>
GBP_HD UIntFor<M> reduce_once(const UIntFor<M>& a, u32 carry = 0) {
  constexpr auto m = M::value();
  UIntFor<M> less{};
  SubtractChain chain;
  GBP_UNROLL
  for (std::size_t i = 0; i < limb_count<M>; ++i) less[i] = chain.subtract(a[i], m[i]);
  return ct::select(ct::Mask::from_top_bit(chain.subtract(carry, 0)), a, less);
}

// Requires a + b < 2m.
template <class M>
GBP_HD UIntFor<M> add_modulo(UIntFor<M> a, const UIntFor<M>& b) {
  const u32 carry = add_to(a, b);
  return reduce_once<M>(a, carry);
}

template <class M>
concept HasOwnReduction = requires(UIntFor<M> a) { M::divide_by_radix(a); };

// A number x modulo m, in Montgomery form: `limbs` is x * R mod m, fully reduced. A number that is
// not in that form is called plain.
template <class M>
struct Residue {
  using Plain = UIntFor<M>;
  static constexpr int radix_bits = 8 * sizeof(Plain);

  Plain limbs;

  // x * 2^shift, for x < m. It doubles a bit at a time, and is meant for the compiler to run.
  static constexpr Residue constant_vartime(Plain x, int shift = 0) {
    constexpr Plain m = M::value();
    for (int doubling = 0; doubling < radix_bits + shift; ++doubling) {
      Plain less{};
      u32 carry = 0;
      u32 borrow = 0;
      for (std::size_t i = 0; i < limb_count<M>; ++i) {
        const u64 twice = 2 * u64{x[i]} + carry;
        x[i] = static_cast<u32>(twice);
        carry = static_cast<u32>(twice >> 32);
        const u64 difference = u64{x[i]} - m[i] - borrow;
        less[i] = static_cast<u32>(difference);
        borrow = static_cast<u32>(difference >> 63);
      }
      if (carry >= borrow) x = less;
    }
    return {x};
  }

  GBP_HD static Residue one() {
    constexpr Residue value = constant_vartime({1});
    return value;
  }
  GBP_HD static Residue radix() {
    constexpr Residue value = constant_vartime({1}, radix_bits);
    return value;
  }

  // x need not be below m.
  GBP_HD static Residue from_plain(const Plain& x) { return {radix().times_plain(x)}; }
  [[nodiscard]] GBP_HD Plain to_plain() const { return times_plain({1}); }

  // This times any plain number, as a plain number below m.
  [[nodiscard]] GBP_HD Plain times_plain(const Plain& x) const {
    if constexpr (always_calls) {
      static_assert(limb_count<M> == 12);
      const Plain& b = limbs;
      return called_product(x, b[0], b[1], b[2], b[3], b[4], b[5], b[6], b[7], b[8], b[9], b[10],
                            b[11]);
    } else {
      return called_product(x, limbs);
    }
  }

  GBP_HD friend Residue operator+(const Residue& a, const Residue& b) {
    return {add_modulo<M>(a.limbs, b.limbs)};
  }

  GBP_HD friend Residue operator-(Residue a, const Residue& b) {
    const auto negative = ct::Mask::from_top_bit(subtract_from(a.limbs, b.limbs));
    add_to(a.limbs, ct::select(negative, M::value(), Plain{}));
    return a;
  }

  // On a GPU this is a function call, which keeps a kernel's code short.
  GBP_HD friend Residue operator*(const Residue& a, const Residue& b) {
    return {b.times_plain(a.limbs)};
  }

  // The same with no call, for inner loops.
  GBP_HD friend Residue inline_product(const Residue& a, const Residue& b) {
    if constexpr (always_calls) return a * b;
    return {reduce(merge(multiply_wide(a.limbs, b.limbs)))};
  }
  GBP_HD friend Residue inline_square(const Residue& a) {
    if constexpr (always_calls) return a * a;
    return {reduce(square_wide(a.limbs))};
  }

  // The inverse of 0 is taken to be 0.
  GBP_HD friend Residue invert(const Residue& a) {
    return from_plain(modular_inverse<M>(a.to_plain()));
  }

  GBP_HD friend ct::Mask is_zero(const Residue& a) { return ct::all_zero(a.limbs); }
  GBP_HD friend ct::Mask are_equal(const Residue& a, const Residue& b) {
    return are_equal(a.limbs, b.limbs);
  }

 private:
  // Whether even inner loops call their products. With large ones inline, hipcc takes minutes over
  // a ladder, and the assembler for cards after sm_100 runs out of registers.
#if defined(__HIP_DEVICE_COMPILE__) || (defined(__CUDA_ARCH__) && __CUDA_ARCH__ > 1000)
  static constexpr bool always_calls = limb_count<M> > 8;
#else
  static constexpr bool always_calls = false;
#endif

  // The second factor comes whole, or limb by limb. hipcc passes arrays in only 16 registers, and
  // the rest in memory that nothing wipes.
  template <class... Limbs>
  GBP_HD_CALLED static Plain called_product(Plain a, Limbs... of_b) {
    const Plain b{of_b...};
    if constexpr (HasOwnReduction<M>) {
      return reduce(merge(multiply_wide(a, b)));
    } else {
      return to_limbs(montgomery_product<M>(to_words64(a), to_words64(b)));
    }
  }

  // product / R mod m. Requires product.high < m.
  GBP_HD static Plain reduce(const DoubleUInt<limb_count<M>>& product) {
    if constexpr (HasOwnReduction<M>) {
      return add_modulo<M>(product.high, M::divide_by_radix(product.low));
    } else {
      return add_modulo<M>(product.high, Residue{{1}}.times_plain(product.low));
    }
  }
};

// x mod m, as a plain number.
template <class M>
GBP_HD UIntFor<M> reduce_wide(const DoubleUInt<limb_count<M>>& x) {
  return add_modulo<M>(Residue<M>::one().times_plain(x.low),
                       Residue<M>::radix().times_plain(x.high));
}

}  // namespace gbp::detail
