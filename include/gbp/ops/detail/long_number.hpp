// Constant-time unsigned arithmetic on the host, for preparing RSA keys. It works in place where it
// can, because its caller may have little stack.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "gbp/crypto/bn/inverse.hpp"

namespace gbp::detail {

inline u64 limb_difference(u64 a, u64 b, u64& borrow) {
  const u64 result = a - b - borrow;
  borrow = ((~a & b) | (~(a ^ b) & result)) >> 63;
  return result;
}

// Whether a < b, for unsigned limbs of 32 or 64 bits, the lowest first.
template <class Limb, std::size_t Size>
ct::Mask is_below(const std::array<Limb, Size>& a, const std::array<Limb, Size>& b) {
  u64 borrow = 0;
  for (std::size_t i = 0; i < Size; ++i) limb_difference(a[i], b[i], borrow);
  return ct::Mask::from_low_bit(static_cast<u32>(borrow));
}

template <std::size_t Size>
struct LongNumber {
  std::array<u64, Size> limbs{};  // the lowest first

  // Reads big-endian bytes. Clears `fits` if the number is too large for the limbs.
  static LongNumber read(std::span<const std::uint8_t> bytes, ct::Mask& fits) {
    LongNumber number;
    u32 excess = 0;
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      const std::uint8_t byte = bytes[bytes.size() - 1 - i];
      if (i < 8 * Size) {
        number.limbs[i / 8] |= u64{byte} << 8 * (i % 8);
      } else {
        excess |= byte;
      }
    }
    fits = fits & ct::Mask::is_zero(excess);
    return number;
  }

  void write(std::array<u32, 2 * Size>& words) const {
    __builtin_memcpy(&words, &limbs, sizeof words);
  }

  [[nodiscard]] bool bit_vartime(std::size_t i) const { return (limbs[i / 64] >> i % 64 & 1) != 0; }

  [[nodiscard]] ct::Mask equals(const LongNumber& other) const {
    return ~(is_below(other) | other.is_below(*this));
  }

  [[nodiscard]] ct::Mask is_below(const LongNumber& other) const {
    return detail::is_below(limbs, other.limbs);
  }

  // Subtracts modulo 2^(64 * Size), if `only_if` is set.
  void subtract(const LongNumber& other, ct::Mask only_if = ct::Mask::from_public(true)) {
    const u64 mask = u64{only_if.bits()} << 32 | only_if.bits();
    u64 borrow = 0;
    for (std::size_t i = 0; i < Size; ++i) {
      limbs[i] = limb_difference(limbs[i], other.limbs[i] & mask, borrow);
    }
  }

  [[nodiscard]] LongNumber<2 * Size> times(const LongNumber& other) const {
    LongNumber<2 * Size> product;
    for (std::size_t i = 0; i < Size; ++i) {
      product.limbs[Size + i] = add_multiple_to(&product.limbs[i], other.limbs[i]);
    }
    return product;
  }

  // Divides a multiple of an odd divisor by that divisor. This need hold only the low half of it.
  void divide_exactly(const LongNumber& divisor) {
    const u64 inverse = inverse_of_word(divisor.limbs[0]);
    std::array<u64, 2 * Size> rest{};
    for (std::size_t i = 0; i < Size; ++i) rest[i] = ~limbs[i];  // so that adding subtracts
    for (std::size_t i = 0; i < Size; ++i) {
      limbs[i] = ~rest[i] * inverse;
      divisor.add_multiple_to(&rest[i], limbs[i]);
    }
  }

  // Adds modulo m. Requires that both numbers are below m.
  void add(const LongNumber& other, const LongNumber& m) {
    reduce(other.add_multiple_to(limbs.data(), 1), m);
  }

  // Montgomery multiplication: the product divided by 2^(64 * Size), modulo an odd m. Requires that
  // at least one factor is below m.
  [[gnu::noinline]] void multiply(const LongNumber& other, const LongNumber& m) {
    auto sum = times(other);
    const u64 clearing = 0 - inverse_of_word(m.limbs[0]);
    Wide carry = 0;
    for (std::size_t i = 0; i < Size; ++i) {
      carry += m.add_multiple_to(&sum.limbs[i], sum.limbs[i] * clearing);
      carry += sum.limbs[Size + i];
      sum.limbs[Size + i] = static_cast<u64>(carry);
      carry >>= 64;
    }
    for (std::size_t i = 0; i < Size; ++i) limbs[i] = sum.limbs[Size + i];
    reduce(static_cast<u64>(carry), m);
  }

 private:
  using Wide = __uint128_t;

  // Adds this number times `factor` to `sum`, and returns the limb that is carried out.
  u64 add_multiple_to(u64* sum, u64 factor) const {
    u64 carry = 0;
    for (std::size_t i = 0; i < Size; ++i) {
      const Wide wide = Wide{limbs[i]} * factor + sum[i] + carry;
      sum[i] = static_cast<u64>(wide);
      carry = static_cast<u64>(wide >> 64);
    }
    return carry;
  }

  // Reduces a number below 2m to one below m. `carry` is its extra top limb.
  void reduce(u64 carry, const LongNumber& m) {
    subtract(m, ct::Mask::from_low_bit(static_cast<u32>(carry)) | ~is_below(m));
  }
};

}  // namespace gbp::detail
