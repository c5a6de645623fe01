// X25519's ladder on the FP64 unit, as a rival of the built-in one, and a kernel that runs both at
// once. It gives the same bytes, in constant time.
#pragma once

#include <array>
#include <cstddef>

#include "gbp/crypto/bn/digits.hpp"
#include "gbp/crypto/ec/curve25519/x25519.hpp"

namespace gbp::bench::fp64 {

using detail::i64;
using detail::U256;
using detail::u32;
using detail::u64;
using Unit = detail::FloatUnit;
namespace curve = detail::curve25519;

inline constexpr std::size_t digits = 5;
inline constexpr int radix_bits = 51;
inline constexpr i64 radix = i64{1} << radix_bits;

// A field element as signed digits. A product's are within 2^50 + 2^14 of zero. A factor may be the
// sum or the difference of two products, so no product of digits reaches the unit's 2^103.
struct Element {
  std::array<Unit::Digit, digits> digit;
};

GBP_HD Element operator+(Element a, const Element& b) {
  GBP_UNROLL
  for (std::size_t i = 0; i < digits; ++i) a.digit[i] += b.digit[i];
  return a;
}

GBP_HD Element operator-(Element a, const Element& b) {
  GBP_UNROLL
  for (std::size_t i = 0; i < digits; ++i) a.digit[i] -= b.digit[i];
  return a;
}

// Requires |sums[i]| < 2^60. Each carry is then at most 2^9, and 19 times that is below 2^14.
GBP_HD Element carried(const std::array<i64, digits>& sums) {
  const auto carry = [&](std::size_t i) { return (sums[i] + radix / 2) >> radix_bits; };
  Element result{};
  GBP_UNROLL
  for (std::size_t i = 0; i < digits; ++i) {
    const i64 from_below = i == 0 ? carry(digits - 1) * curve::two_255 : carry(i - 1);
    result.digit[i] = Unit::low_digit(static_cast<u64>(sums[i] - carry(i) * radix + from_below));
  }
  return result;
}

// Sums of digits' products. The unit splits each at 2^52, which is twice the radix.
struct Columns {
  std::array<i64, 2 * digits> low{};
  std::array<i64, 2 * digits> high{};

  GBP_HD void add(std::size_t column, Unit::Digit a, Unit::Digit b) {
    Unit::add_product(low[column], high[column + 1], a, b);
  }

  // With up to five products in a column, that is below 2^55, and twenty times it below 2^60.
  [[nodiscard]] GBP_HD Element reduced() const {
    const auto column = [&](std::size_t i) { return low[i] + 2 * high[i]; };
    std::array<i64, digits> sums{};
    GBP_UNROLL
    for (std::size_t i = 0; i < digits; ++i) {
      sums[i] = column(i) + column(digits + i) * curve::two_255;
    }
    return carried(sums);
  }
};

GBP_HD Element operator*(const Element& a, const Element& b) {
  Columns sum;
  GBP_UNROLL
  for (std::size_t i = 0; i < digits * digits; ++i) {
    sum.add(i / digits + i % digits, a.digit[i / digits], b.digit[i % digits]);
  }
  return sum.reduced();
}

GBP_HD Element square(const Element& a) {
  Columns sum;
  GBP_UNROLL
  for (std::size_t i = 0; i < digits; ++i) {
    GBP_UNROLL
    for (std::size_t j = 0; j < i; ++j) sum.add(i + j, a.digit[i], a.digit[j]);
  }
  GBP_UNROLL
  for (std::size_t i = 0; i < 2 * digits; ++i) {
    sum.low[i] *= 2;
    sum.high[i] *= 2;
  }
  GBP_UNROLL
  for (std::size_t i = 0; i < digits; ++i) sum.add(2 * i, a.digit[i], a.digit[i]);
  return sum.reduced();
}

GBP_HD Element times_a24(const Element& a) {
  Columns sum;
  GBP_UNROLL
  for (std::size_t i = 0; i < digits; ++i) sum.add(i, a.digit[i], curve::a24);
  return sum.reduced();
}

// Leaves out bit 255, as X25519 does.
GBP_HD Element from_limbs(const U256& limbs) {
  const auto words = __builtin_bit_cast(std::array<u64, 4>, limbs);
  std::array<i64, digits> sums{};
  GBP_UNROLL
  for (std::size_t i = 0; i < digits; ++i) {
    const std::size_t word = radix_bits * i / 64;
    const std::size_t shift = radix_bits * i % 64;
    const u64 above = shift + radix_bits > 64 ? words[word + 1] << (64 - shift) : 0;
    sums[i] = static_cast<i64>((words[word] >> shift | above) & u64{radix - 1});
  }
  return carried(sums);
}

// Requires a product. Adding the digits of p makes each of its own positive.
GBP_HD curve::Fe to_field(const Element& a) {
  const auto small = [](i64 value) {
    return curve::Fe{{static_cast<u32>(value), static_cast<u32>(value >> 32)}};
  };
  curve::Fe sum{};
  GBP_UNROLL
  for (std::size_t i = digits; i-- > 0;) {
    const i64 of_p = radix - (i == 0 ? curve::two_255 : 1);
    sum = sum * small(radix) + small(static_cast<i64>(a.digit[i]) + of_p);
  }
  return sum;
}

// What curve25519::multiply_u gives.
GBP_HD U256 multiply_u(const U256& any_scalar, const U256& point) {
  const Element u = from_limbs(point);
  Element x2{{1}};
  Element z2{};
  Element x3 = u;
  Element z3{{1}};
  curve::for_each_swap(curve::clamp(any_scalar), [&](detail::ct::Mask swap) {
    const Element a = x2 + z2;
    const Element b = x2 - z2;
    const Element c = x3 + z3;
    const Element d = x3 - z3;
    const Element da = d * a;
    const Element cb = c * b;
    const Element aa = square(select(swap, c, a));
    const Element bb = square(select(swap, d, b));
    const Element e = aa - bb;
    x3 = square(da + cb);
    z3 = u * square(da - cb);
    x2 = aa * bb;
    z2 = e * (aa + times_a24(e));
  });
  return curve::to_affine({to_field(x2), to_field(z2)});
}

// `Fifths` of the blocks take the FP64 unit, and the rest the integer one. Five does not divide an
// H100's 132 multiprocessors, so each gets blocks of both kinds.
template <unsigned Fifths>
struct DeriveStage {
  static constexpr int lanes = 1;
  static constexpr unsigned items_per_block = 128;

  GBP_HD static Status run(auto group, auto item) {
    if (detail::ItemAccess::index(item) / items_per_block % 5 >= Fifths) {
      return curve::DeriveStage<1>::run(group, item);
    }
    const U256 secret =
        multiply_u(detail::to_limbs(item.in().mine), detail::to_limbs(item.in().theirs));
    item.out() = detail::to_bytes<x25519::SharedSecret>(secret);
    // This says only that the peer's point has small order.
    return detail::ct::all_zero(secret).declassify() ? Status::invalid_input : Status::ok;
  }
};

template <unsigned Fifths>
struct DeriveKernel {
  using In = x25519::Exchange;
  using Out = x25519::SharedSecret;
  using Throughput = Stages<DeriveStage<Fifths>>;
};

}  // namespace gbp::bench::fp64
