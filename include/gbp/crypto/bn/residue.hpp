// Arithmetic modulo an odd prime below 2^256, in constant time.
//
// A modulus is a type M with `static constexpr U256 value()`. If its shape allows a cheaper
// Montgomery reduction, it also has `static U256 divide_by_radix(U256)`.
#pragma once

#include <cstddef>

#include "gbp/base/ct.hpp"
#include "gbp/crypto/bn/inverse.hpp"
#include "gbp/crypto/bn/montgomery_product.hpp"
#include "gbp/crypto/bn/uint.hpp"

namespace gbp::detail {

// (a + carry * 2^256) mod m. Requires that sum to be below 2m.
template <class M>
GBP_HD U256 reduce_once(const U256& a, u32 carry = 0) {
  constexpr U256 m = M::value();
  U256 less{};
  SubtractChain chain;
  GBP_UNROLL
  for (std::size_t i = 0; i < 8; ++i) less[i] = chain.subtract(a[i], m[i]);
  return ct::select(ct::Mask::from_top_bit(chain.subtract(carry, 0)), a, less);
}

// Requires a + b < 2m.
template <class M>
GBP_HD U256 add_modulo(U256 a, const U256& b) {
  const u32 carry = add_to(a, b);
  return reduce_once<M>(a, carry);
}

template <class M>
concept HasOwnReduction = requires(U256 a) { M::divide_by_radix(a); };

// A number x modulo m, in Montgomery form: `limbs` is x * 2^256 mod m, fully reduced.
template <class M>
struct Residue {
  U256 limbs;

  // x * 2^shift, for x < m.
  static constexpr Residue constant_vartime(U256 x, int shift = 0) {
    for (int doubling = 0; doubling < 256 + shift; ++doubling) {
      U256 less{};
      u32 carry = 0;
      u32 borrow = 0;
      for (std::size_t i = 0; i < 8; ++i) {
        const u64 twice = 2 * u64{x[i]} + carry;
        x[i] = static_cast<u32>(twice);
        carry = static_cast<u32>(twice >> 32);
        const u64 difference = u64{x[i]} - M::value()[i] - borrow;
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
    constexpr Residue value = constant_vartime({1}, 256);
    return value;
  }

  // Any x will do.
  GBP_HD static Residue from_plain(const U256& x) { return {radix().times_plain(x)}; }
  [[nodiscard]] GBP_HD U256 to_plain() const { return times_plain({1}); }

  // This times any plain number, as a plain number below m.
  [[nodiscard]] GBP_HD U256 times_plain(const U256& x) const { return called_product(x, limbs); }

  GBP_HD friend Residue operator+(const Residue& a, const Residue& b) {
    return {add_modulo<M>(a.limbs, b.limbs)};
  }

  GBP_HD friend Residue operator-(Residue a, const Residue& b) {
    const auto negative = ct::Mask::from_top_bit(subtract_from(a.limbs, b.limbs));
    add_to(a.limbs, ct::select(negative, M::value(), U256{}));
    return a;
  }

  GBP_HD friend Residue operator*(const Residue& a, const Residue& b) {
    return {b.times_plain(a.limbs)};
  }

  // For inner loops, with a modulus that has its own reduction. `*` is a call on a GPU, which keeps
  // the rest of a kernel short.
  GBP_HD friend Residue inline_product(const Residue& a, const Residue& b) {
    return {reduce(merge(multiply_wide(a.limbs, b.limbs)))};
  }
  GBP_HD friend Residue inline_square(const Residue& a) { return {reduce(square_wide(a.limbs))}; }

  // 0 for 0.
  GBP_HD friend Residue invert(const Residue& a) {
    return from_plain(modular_inverse<M>(a.to_plain()));
  }

  GBP_HD friend ct::Mask is_zero(const Residue& a) { return ct::all_zero(a.limbs); }
  GBP_HD friend ct::Mask are_equal(const Residue& a, const Residue& b) {
    return are_equal(a.limbs, b.limbs);
  }

 private:
  GBP_HD_CALLED static U256 called_product(U256 a, U256 b) {
    if constexpr (HasOwnReduction<M>) {
      return inline_product(Residue{a}, Residue{b}).limbs;
    } else {
      return to_limbs(montgomery_product<M>(to_quad(a), to_quad(b)));
    }
  }

  // product / 2^256 mod m. Requires product.high < m; divide_by_radix gives at most m.
  GBP_HD static U256 reduce(const U512& product) {
    return add_modulo<M>(product.high, M::divide_by_radix(product.low));
  }
};

// x mod m.
template <class M>
GBP_HD U256 reduce_wide(const U512& x) {
  return add_modulo<M>(Residue<M>::one().times_plain(x.low),
                       Residue<M>::radix().times_plain(x.high));
}

}  // namespace gbp::detail
