// Arithmetic modulo an odd prime, in Montgomery form and in constant time. Montgomery's radix R is
// 2 to the power of the bits in the modulus's limbs.
//
// A modulus M whose shape allows a cheaper Montgomery reduction than the general one may have
// `static UInt<N> divide_by_radix(UInt<N> a)`, which returns a / R mod m, from 0 to m inclusive.
#pragma once

#include <cstddef>

#include "gbp/base/ct.hpp"
#include "gbp/crypto/bn/inverse.hpp"
#include "gbp/crypto/bn/montgomery_product.hpp"
#include "gbp/crypto/bn/uint.hpp"

namespace gbp::detail {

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
  [[nodiscard]] GBP_HD Plain times_plain(const Plain& x) const { return called_product(x, limbs); }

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
    return {reduce(merge(multiply_wide(a.limbs, b.limbs)))};
  }
  GBP_HD friend Residue inline_square(const Residue& a) { return {reduce(square_wide(a.limbs))}; }

  // The inverse of 0 is taken to be 0.
  GBP_HD friend Residue invert(const Residue& a) {
    return from_plain(modular_inverse<M>(a.to_plain()));
  }

  GBP_HD friend ct::Mask is_zero(const Residue& a) { return ct::all_zero(a.limbs); }
  GBP_HD friend ct::Mask are_equal(const Residue& a, const Residue& b) {
    return are_equal(a.limbs, b.limbs);
  }

 private:
  GBP_HD_CALLED static Plain called_product(Plain a, Plain b) {
    if constexpr (HasOwnReduction<M>) {
      return inline_product(Residue{a}, Residue{b}).limbs;
    } else {
      return to_limbs(montgomery_product<M>(to_words64(a), to_words64(b)));
    }
  }

  // product / R mod m. Requires product.high < m.
  GBP_HD static Plain reduce(const DoubleUInt<limb_count<M>>& product) {
    if constexpr (HasOwnReduction<M>) {
      return add_modulo<M>(product.high, M::divide_by_radix(product.low));
    } else {
      return add_modulo<M>(product.high, called_product(product.low, {1}));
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
