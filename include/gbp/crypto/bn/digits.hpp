// Multiplying the digits of a big number, on a GPU's integer unit or on its FP64 unit. The lane_
// headers take either struct as their `Unit`.
//
// Digits are signed, within 2^(bits - 1) of zero, and their products are summed in 64-bit columns
// that leave carries for later. A digit is called loose if it may be out of that range by up to 2.
#pragma once

#include <cstdint>

#include "gbp/base/ct.hpp"
#include "gbp/crypto/util/carry.hpp"

namespace gbp::detail {

struct IntegerUnit {
  using Digit = std::int32_t;
  using Word = u32;
  static constexpr int bits = 30;
  static constexpr int products_in_column = 30;  // so many of 2^58, and a carry, fit an i64
  static constexpr bool doubles_loose_digit = true;

  GBP_HD static Digit low_digit(Word word) { return static_cast<Digit>(word << 2) >> 2; }

  GBP_HD static Digit less_half_radix(Word word) {
    GBP_BOUND(word >> bits == 0);
    return static_cast<Digit>(word) - (1 << 29);
  }

  // The low digit of word * factor. The shift is put on `factor`, which is known earlier.
  GBP_HD static Digit low_digit(Word word, Word factor) {
    return static_cast<Digit>(word * ct::barrier(factor << 2)) >> 2;
  }

  GBP_HD static void add_product(i64& low, i64& /*high*/, Digit a, Digit b) {
#ifdef GBP_PTX
    // This becomes one IMAD.WIDE. From any plainer spelling, ptxas makes the addition separately.
    asm("{.reg .s32 l, h; mov.b64 {l, h}, %0; mad.lo.cc.s32 l, %1, %2, l; madc.hi.s32 h, %1, %2, h;"
        " mov.b64 %0, {l, h};}"
        : "+l"(low)
        : "r"(a), "r"(b));
#else
    low += i64{a} * b;
#endif
  }
};

// Two fused multiply-adds split a product exactly (Emmart, Zheng and Weems, "Faster modular
// exponentiation using double precision floating point arithmetic on the GPU", 2018). Only CUDA can
// round a single instruction toward zero, so elsewhere a portable twin makes the same halves from
// integers.
struct FloatUnit {
  using Word = u64;
  static constexpr int bits = 52;
  static constexpr int products_in_column = 512;
  static constexpr bool doubles_loose_digit = false;  // the product could pass 2^103

#ifdef GBP_PTX
  using Digit = double;

  GBP_HD static u64 bits_of(double value) { return __builtin_bit_cast(u64, value); }

  GBP_HD static Digit less_half_radix(Word word) {
    return __builtin_bit_cast(double, word | bits_of(0x1p52)) - 0x1.8p52;
  }

  // The constants keep each sum between two powers of two. There its bit pattern is an integer that
  // counts in steps of 2^52 for `upper`, and of 1 for `lower`.
  GBP_HD static void add_product(i64& low, i64& high, Digit a, Digit b) {
    const double upper = __fma_rz(a, b, 0x1.8p104);
    const double lower = __fma_rz(a, b, (0x1.8p104 + 0x1p52) - upper);
    high += static_cast<i64>(bits_of(upper) - bits_of(0x1.8p104));
    low += static_cast<i64>(bits_of(lower) - bits_of(0x1p52));
  }
#else
  using Digit = i64;

  GBP_HD static Digit less_half_radix(Word word) {
    GBP_BOUND(word >> bits == 0);
    return static_cast<Digit>(word) - (i64{1} << 51);
  }

  // Adds the product's low 52 bits to `low`, and the rest to `high`. Requires |a * b| <= 2^103.
  GBP_HD static void add_product(i64& low, i64& high, Digit a, Digit b) {
    const __int128_t product = __int128_t{a} * b;
    GBP_BOUND(-(__int128_t{1} << 103) <= product && product <= __int128_t{1} << 103);
    high += static_cast<i64>(product >> bits);
    low += static_cast<i64>(product) & ((i64{1} << bits) - 1);
  }
#endif

  GBP_HD static Digit low_digit(Word word) {
    return less_half_radix((word ^ u64{1} << 51) & ((u64{1} << 52) - 1));
  }
  GBP_HD static Digit low_digit(Word word, Word factor) { return low_digit(word * factor); }
};

}  // namespace gbp::detail
