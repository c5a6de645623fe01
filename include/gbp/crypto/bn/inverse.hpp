// Constant-time modular inversion by division steps (Bernstein and Yang, "Fast constant-time gcd
// computation and modular inversion", 2019), in the variant that starts delta at 1/2.
//
// From (f, g) = (m, x), steps drive g to 0 and f to +-1, while d*x = f and e*x = g (mod m) hold.
// Thirty steps depend on the low 30 bits alone, so they are gathered in a matrix that is then
// applied to the full numbers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "gbp/base/ct.hpp"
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
inline constexpr int rounds = 20;
static_assert(rounds * radix >= 590, "590 steps are proven to be enough for 256-bit inputs");

// Limbs 0 to 7 lie in [0, 2^30); limb 8 carries the sign.
using Signed = std::array<i32, 9>;

GBP_HD constexpr Signed to_signed(const U256& a) {
  Signed limbs{};
  GBP_UNROLL
  for (std::size_t i = 0; i < 9; ++i) {
    const std::size_t word = i * radix / 32;
    const u64 pair = (word < 7 ? u64{a[word + 1]} << 32 : 0) | a[word];
    limbs[i] = static_cast<i32>((pair >> (i * radix % 32)) & limb_mask);
  }
  return limbs;
}

// Requires 0 <= a < 2^256.
GBP_HD U256 to_unsigned(const Signed& a) {
  U256 words{};
  GBP_UNROLL
  for (std::size_t i = 0; i < 8; ++i) {
    words[i] = static_cast<u32>(a[i]) >> (2 * i) | static_cast<u32>(a[i + 1]) << (radix - 2 * i);
  }
  return words;
}

// The new value is (of_f * f + of_g * g) / 2^30, with |of_f| + |of_g| <= 2^30. Two's complement.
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
    g >>= 1;  // the matrix doubles f's row instead, and so stays whole
    m.f.of_f <<= 1;
    m.f.of_g <<= 1;
  }
  return m;
}

// (row * (a, b) + k * m) / 2^30, where the division must be exact. Requires |k| <= 2^31, so that a
// column stays below 2^60 + 2^61 and its carry.
GBP_HD Signed combine(Row row, const Signed& a, const Signed& b, u32 k, const Signed& m) {
  const auto times = [](u32 factor, i32 limb) { return i64{static_cast<i32>(factor)} * limb; };
  Signed result{};
  i64 sum = 0;
  GBP_UNROLL
  for (std::size_t i = 0; i < 9; ++i) {
    sum += times(row.of_f, a[i]) + times(row.of_g, b[i]) + times(k, m[i]);
    if (i > 0) result[i - 1] = static_cast<i32>(sum & limb_mask);
    sum >>= radix;
  }
  result[8] = static_cast<i32>(sum);
  return result;
}

GBP_HD ct::Mask is_negative(const Signed& a) {
  return ct::Mask::from_top_bit(static_cast<u32>(a[8]));
}

// row * (d, e) / 2^30 mod m, from and to the range (-2m, m). Adding m to a negative operand brings
// the sum within 2^30 * m of zero; taking off up to 2^30 - 1 more times m clears its low limb.
GBP_HD Signed combine_modular(Row row, const Signed& d, const Signed& e, const Signed& m) {
  const u32 lift = (row.of_f & is_negative(d).bits()) + (row.of_g & is_negative(e).bits());
  const u32 low = row.of_f * static_cast<u32>(d[0]) + row.of_g * static_cast<u32>(e[0]);
  const u32 excess = (low * inverse_of_word(static_cast<u32>(m[0])) + lift) & limb_mask;
  return combine(row, d, e, lift - excess, m);
}

// a + m if a is negative, else a; then negated where `negate` is set.
GBP_HD Signed lift(const Signed& a, const Signed& m, ct::Mask negate) {
  const auto add = static_cast<i32>(is_negative(a).bits());
  const auto flip = static_cast<i32>(negate.bits());
  Signed result{};
  i32 carry = 0;
  GBP_UNROLL
  for (std::size_t i = 0; i < 9; ++i) {
    const i64 limb = i64{((a[i] + (m[i] & add)) ^ flip) - flip} + carry;
    result[i] = static_cast<i32>(i < 8 ? limb & limb_mask : limb);
    carry = static_cast<i32>(limb >> radix);
  }
  return result;
}

}  // namespace divsteps

// 1/x mod the odd prime Modulus::value(), fully reduced; 0 for 0. Requires x below the modulus.
template <class Modulus>
GBP_HD_CALLED U256 modular_inverse(U256 x) {
  using namespace divsteps;
  constexpr Signed m = to_signed(Modulus::value());
  Signed f = m;
  Signed g = to_signed(x);
  Signed d{0};
  Signed e{1};
  u32 zeta = ~0U;
  GBP_NO_UNROLL
  for (int round = 0; round < rounds; ++round) {
    const Matrix step = take_steps(zeta, static_cast<u32>(f[0]), static_cast<u32>(g[0]));
    const Signed next_f = combine(step.f, f, g, 0, m);
    const Signed next_d = combine_modular(step.f, d, e, m);
    g = combine(step.g, f, g, 0, m);
    e = combine_modular(step.g, d, e, m);
    f = next_f;
    d = next_d;
  }
  return to_unsigned(lift(lift(d, m, is_negative(f)), m, ct::Mask::from_public(false)));
}

}  // namespace gbp::detail
