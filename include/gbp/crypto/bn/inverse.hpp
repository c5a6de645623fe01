// Constant-time modular inversion by division steps (Bernstein and Yang, "Fast constant-time gcd
// computation and modular inversion", 2019), in the variant that starts delta at 1/2.
//
// Starting from (f, g) = (m, x), the steps drive g to 0 and f to +-1, while d*x = f and e*x = g
// (mod m) stay true. So +-d ends as the inverse. Thirty steps depend on the low 30 bits of f and g
// alone, so each round gathers thirty in a matrix, and then applies that to the full numbers.
#pragma once

#include <array>
#include <cstddef>

#include "gbp/crypto/bn/uint.hpp"

namespace gbp::detail {

// 1/m modulo the word's size, for odd m, by Newton's iteration from three correct bits.
template <class Word>
GBP_HD constexpr Word inverse_of_word(Word m) {
  Word inverse = m;
  for (std::size_t bits = 3; bits < 8 * sizeof(Word); bits *= 2) inverse *= 2 - m * inverse;
  return inverse;
}

namespace divsteps {

inline constexpr int radix = 30;
inline constexpr u32 limb_mask = (1U << radix) - 1;

// 9437 * bits + 1 <= 4096 * steps is enough for any input, which is 590 steps for 256 bits. The
// proof is DIVSTEP_ENDTOEND_BITS_SIMPLE, in HOL Light.
template <std::size_t N>
inline constexpr int rounds = (9437 * 32 * int{N} + 4096 * radix) / (4096 * radix);
static_assert(rounds<8> == 20 && rounds<12> == 30);

// A number in L limbs of 30 bits. The last limb carries the sign, and the others lie in [0, 2^30).
// Up to 14 limbs of 32 bits fit one more of these.
template <std::size_t L>
using Signed = std::array<i32, L>;

template <std::size_t N>
GBP_HD constexpr Signed<N + 1> to_signed(const UInt<N>& a) {
  static_assert(N <= 14);
  Signed<N + 1> limbs{};
  GBP_UNROLL
  for (std::size_t i = 0; i <= N; ++i) {
    const std::size_t word = i * radix / 32;
    const u64 pair = (word < N - 1 ? u64{a[word + 1]} << 32 : 0) | a[word];
    limbs[i] = static_cast<i32>((pair >> (i * radix % 32)) & limb_mask);
  }
  return limbs;
}

// Requires a number that is not negative, and fits.
template <std::size_t L>
GBP_HD UInt<L - 1> to_unsigned(const Signed<L>& a) {
  UInt<L - 1> words{};
  GBP_UNROLL
  for (std::size_t i = 0; i < L - 1; ++i) {
    words[i] = static_cast<u32>(a[i]) >> (2 * i) | static_cast<u32>(a[i + 1]) << (radix - 2 * i);
  }
  return words;
}

// A row of the matrix gives the new f or g as (of_f * f + of_g * g) / 2^30. The entries are in
// two's complement, with |of_f| + |of_g| <= 2^30.
struct Row {
  u32 of_f;
  u32 of_g;
};
struct Matrix {
  Row f;
  Row g;
};

// Thirty steps on the low limbs. `zeta` is -(delta + 1/2), so that its sign bit says delta > 0.
GBP_HD Matrix take_steps(u32& zeta, u32 f, u32 g) {
  Matrix m{{1, 0}, {0, 1}};
  GBP_UNROLL
  for (int step = 0; step < radix; ++step) {
    const auto positive = ct::Mask::from_top_bit(zeta);
    const auto odd = ct::Mask::from_low_bit(g);
    const auto swap = positive & odd;
    // (x, y) becomes (y, y - x) on a swap, (x, y + x) for any other odd g, and else stays.
    const auto mix = [&](u32& x, u32& y) {
      const u32 sum = y + ((x ^ positive.bits()) & odd.bits()) - swap.bits();
      x = swap.select(y, x);
      y = sum;
    };
    mix(f, g);
    mix(m.f.of_f, m.g.of_f);
    mix(m.f.of_g, m.g.of_g);
    zeta = (zeta ^ swap.bits()) - 1;
    g >>= 1;  // the matrix doubles f's row instead of halving g's, so it needs no fractions
    m.f.of_f <<= 1;
    m.f.of_g <<= 1;
  }
  return m;
}

// (row * (a, b) + k * m) / 2^30, where the division must be exact. Requires |k| <= 2^31, so that a
// column stays below 2^60 + 2^61 and its carry.
template <std::size_t L>
GBP_HD Signed<L> combine(Row row, const Signed<L>& a, const Signed<L>& b, u32 k,
                         const Signed<L>& m) {
  const auto times = [](u32 factor, i32 limb) { return i64{static_cast<i32>(factor)} * limb; };
  Signed<L> result{};
  i64 sum = 0;
  GBP_UNROLL
  for (std::size_t i = 0; i < L; ++i) {
    sum += times(row.of_f, a[i]) + times(row.of_g, b[i]) + times(k, m[i]);
    if (i > 0) result[i - 1] = static_cast<i32>(sum & limb_mask);
    sum >>= radix;
  }
  result[L - 1] = static_cast<i32>(sum);
  return result;
}

template <std::size_t L>
GBP_HD ct::Mask is_negative(const Signed<L>& a) {
  return ct::Mask::from_top_bit(static_cast<u32>(a[L - 1]));
}

// row * (d, e) / 2^30 mod m, from and to the range (-2m, m). Adding m to a negative operand brings
// the sum within 2^30 * m of zero; taking off up to 2^30 - 1 more times m clears its low limb.
template <std::size_t L>
GBP_HD Signed<L> combine_modular(Row row, const Signed<L>& d, const Signed<L>& e,
                                 const Signed<L>& m) {
  const u32 offset = (row.of_f & is_negative(d).bits()) + (row.of_g & is_negative(e).bits());
  const u32 low = row.of_f * static_cast<u32>(d[0]) + row.of_g * static_cast<u32>(e[0]);
  const u32 excess = (low * inverse_of_word(static_cast<u32>(m[0])) + offset) & limb_mask;
  return combine(row, d, e, offset - excess, m);
}

// a + m if a is negative, else a; then negated where `negate` is set.
template <std::size_t L>
GBP_HD Signed<L> normalise(const Signed<L>& a, const Signed<L>& m, ct::Mask negate) {
  const auto add = static_cast<i32>(is_negative(a).bits());
  const auto flip = static_cast<i32>(negate.bits());
  Signed<L> result{};
  i32 carry = 0;
  GBP_UNROLL
  for (std::size_t i = 0; i < L; ++i) {
    const i64 limb = i64{((a[i] + (m[i] & add)) ^ flip) - flip} + carry;
    result[i] = static_cast<i32>(i < L - 1 ? limb & limb_mask : limb);
    carry = static_cast<i32>(limb >> radix);
  }
  return result;
}

template <class Modulus>
GBP_HD UIntFor<Modulus> inline_inverse(const UIntFor<Modulus>& x) {
  using Number = Signed<limb_count<Modulus> + 1>;
  constexpr Number m = to_signed(Modulus::value());
  Number f = m;
  Number g = to_signed(x);
  Number d{0};
  Number e{1};
  u32 zeta = ~0U;
  GBP_NO_UNROLL
  for (int round = 0; round < rounds<limb_count<Modulus>>; ++round) {
    const Matrix step = take_steps(zeta, static_cast<u32>(f[0]), static_cast<u32>(g[0]));
    const Number next_f = combine(step.f, f, g, 0, m);
    const Number next_d = combine_modular(step.f, d, e, m);
    g = combine(step.g, f, g, 0, m);
    e = combine_modular(step.g, d, e, m);
    f = next_f;
    d = next_d;
  }
  return to_unsigned(normalise(normalise(d, m, is_negative(f)), m, ct::Mask::from_public(false)));
}

template <class Modulus>
GBP_HD_CALLED UIntFor<Modulus> called_inverse(UIntFor<Modulus> x) {
  return inline_inverse<Modulus>(x);
}

}  // namespace divsteps

// 1/x mod the odd prime Modulus::value(), fully reduced, or 0 if x is 0. Requires x below the
// modulus.
template <class Modulus>
GBP_HD UIntFor<Modulus> modular_inverse(const UIntFor<Modulus>& x) {
#ifdef __HIP_DEVICE_COMPILE__
  // A call this large would save its caller's registers in memory that nothing wipes.
  if constexpr (limb_count<Modulus> > 8) return divsteps::inline_inverse<Modulus>(x);
#endif
  return divsteps::called_inverse<Modulus>(x);
}

}  // namespace gbp::detail
