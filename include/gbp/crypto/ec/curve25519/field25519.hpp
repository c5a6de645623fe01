// Arithmetic modulo p = 2^255 - 19, in constant time.
#pragma once

#include <cstddef>

#include "gbp/crypto/bn/inverse.hpp"

namespace gbp::detail::curve25519 {

struct Prime {
  GBP_HD static constexpr U256 value() {
    return {0U - 19, ~0U, ~0U, ~0U, ~0U, ~0U, ~0U, 0x7fffffff};
  }
};

inline constexpr u32 two_255 = 19;  // 2^255 mod p
inline constexpr u32 two_256 = 38;  // 2^256 mod p
inline constexpr u32 low_31_bits = 0x7fffffff;

// A field element. Every function takes any 256-bit value; only `canonical` reduces fully.
struct Fe {
  U256 limbs;
};

// If folding the carry back in carries again, what is left is below 38, so the third addition stays
// inside the first limb.
GBP_HD Fe operator+(Fe a, const Fe& b) {
  const u32 carry = add_to(a.limbs, b.limbs);
  const u32 again = add_to(a.limbs, {carry * two_256});
  a.limbs[0] += again * two_256;
  return a;
}

// The mirror image: after a second borrow the value is at least 2^256 - 38.
GBP_HD Fe operator-(Fe a, const Fe& b) {
  const u32 borrow = subtract_from(a.limbs, b.limbs);
  const u32 again = subtract_from(a.limbs, {borrow & two_256});
  a.limbs[0] -= again & two_256;
  return a;
}

// a - b where `minus` is set, else a + b, for little more than the price of one of them.
GBP_HD Fe add_or_subtract(Fe a, const Fe& b, ct::Mask minus) {
  const u32 flip = minus.bits();
  AddChain chain;
  chain.add(flip, flip);  // the +1 of two's complement
  GBP_UNROLL
  for (std::size_t i = 0; i < 8; ++i) a.limbs[i] = chain.add(a.limbs[i], b.limbs[i] ^ flip);
  const u32 over = chain.add(flip, 0);  // -1, 0 or 1 times 2^256
  const u32 sign = over & flip;
  const u32 again =
      sign + add_to(a.limbs, {over * two_256, sign, sign, sign, sign, sign, sign, sign});
  a.limbs[0] += again * two_256;
  return a;
}

// Reduces even[0..7] + odd[1..8] + top * 2^256. Requires odd[8] + top < 2^26. Bits 255 and up are
// folded first, times 19. So they can take the place of the empty odd[0] in the one chain of
// additions, and the top limb has room for that chain's carry.
GBP_HD Fe reduce_columns(const Columns<8>& sum, u32 top) {
  AddChain high;
  const u32 limb7 = high.add(sum.even[7], sum.odd[7]);
  const u32 limb8 = high.add(sum.odd[8], top);
  const u32 folded = (limb8 << 1 | limb7 >> 31) * two_255;  // below 2^27 * 19

  Fe result{};
  AddChain chain;
  result.limbs[0] = chain.add(sum.even[0], folded);
  GBP_UNROLL
  for (std::size_t i = 1; i < 7; ++i) result.limbs[i] = chain.add(sum.even[i], sum.odd[i]);
  result.limbs[7] = chain.add(limb7 & low_31_bits, 0);
  return result;
}

// a * factor + b. Requires factor < 2^25.
GBP_HD Fe scale_and_add(const Fe& a, u32 factor, const Fe& b) {
  Columns<8> sum{};
  GBP_UNROLL
  for (std::size_t i = 0; i < 8; ++i) sum.even[i] = b.limbs[i];
  add_row(sum, 0, a.limbs, 1, factor, RowMode::overwrite);
  const u32 top = sum.odd[8];
  add_row(sum, 0, a.limbs, 0, factor, RowMode::add_and_carry);
  return reduce_columns(sum, top);
}

GBP_HD Fe operator*(const Fe& a, const Fe& b) {
  Columns<8> product = multiply_wide(a.limbs, b.limbs);
  U256 high{};
  AddChain chain;  // cannot overflow, as the product is below 2^512
  GBP_UNROLL
  for (std::size_t i = 0; i < 8; ++i) high[i] = chain.add(product.even[8 + i], product.odd[8 + i]);
  add_row(product, 0, high, 0, two_256, RowMode::add_and_carry);
  add_row(product, 0, high, 1, two_256, RowMode::add);
  return reduce_columns(product, 0);
}

GBP_HD Fe square(const Fe& a) {
  const auto [low, high] = square_wide(a.limbs);
  return scale_and_add({high}, two_256, {low});
}

// parallel_products calls the two products by these names.
GBP_HD Fe inline_product(const Fe& a, const Fe& b) { return a * b; }
GBP_HD Fe inline_square(const Fe& a) { return square(a); }

// The representative in [0, p). 2^256 = 2p + 38, so p comes off at most twice.
GBP_HD U256 canonical(Fe a) {
  GBP_UNROLL
  for (int pass = 0; pass < 2; ++pass) {
    U256 less = a.limbs;
    const auto below_p = ct::Mask::from_top_bit(subtract_from(less, Prime::value()));
    a.limbs = ct::select(below_p, a.limbs, less);
  }
  return a.limbs;
}

GBP_HD ct::Mask is_zero(const Fe& a) { return ct::all_zero(canonical(a)); }

// 0 for 0.
GBP_HD Fe invert(const Fe& a) { return {modular_inverse<Prime>(canonical(a))}; }

// a^(2^count).
GBP_HD Fe square_repeatedly(Fe a, int count) {
  GBP_NO_UNROLL
  for (int i = 0; i < count; ++i) a = square(a);
  return a;
}

// a^((p - 5)/8), from which square roots follow. The exponent is 250 ones, a zero and a one.
GBP_HD Fe power_for_root(const Fe& a) {
  Fe ones = a;  // a^(2^length - 1), where `length` takes on the leading bits of 250
  GBP_NO_UNROLL
  for (int bit = 6; bit >= 0; --bit) {
    ones = square_repeatedly(ones, 250 >> (bit + 1)) * ones;
    if ((250 >> bit) % 2 == 1) ones = square(ones) * a;
  }
  return square_repeatedly(ones, 2) * a;
}

}  // namespace gbp::detail::curve25519
