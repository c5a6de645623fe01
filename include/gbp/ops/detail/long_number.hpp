// Unsigned arithmetic on the host, in constant time: as much as preparing an RSA key takes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "gbp/base/ct.hpp"
#include "gbp/crypto/inverse.hpp"

namespace gbp::detail {

template <std::size_t Size>
struct LongNumber {
  std::array<u64, Size> limbs{};  // the lowest first

  // From big-endian bytes. Clears `fits` if any beyond the limbs is not zero.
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

  [[nodiscard]] std::array<u32, 2 * Size> words() const {
    return __builtin_bit_cast(std::array<u32, 2 * Size>, limbs);
  }

  [[nodiscard]] bool bit_vartime(std::size_t i) const { return (limbs[i / 64] >> i % 64 & 1) != 0; }

  [[nodiscard]] ct::Mask equals(const LongNumber& other) const {
    return ct::all_zero(LongNumber{*this}.subtract(other).words());
  }

  [[nodiscard]] ct::Mask is_below(const LongNumber& other) const {
    u64 borrow = 0;
    LongNumber{*this}.subtract(other, borrow);
    return ct::Mask::from_low_bit(static_cast<u32>(borrow));
  }

  // Modulo 2^(64 * Size).
  LongNumber& subtract(const LongNumber& other) {
    u64 borrow = 0;
    return subtract(other, borrow);
  }

  [[nodiscard]] LongNumber<2 * Size> times(const LongNumber& other) const {
    LongNumber<2 * Size> product;
    for (std::size_t i = 0; i < Size; ++i) {
      product.limbs[Size + i] = add_multiple_to(&product.limbs[i], other.limbs[i]);
    }
    return product;
  }

  // The rest take this number as the modulus m, and give a result below it.

  // For a and b below m.
  [[nodiscard]] LongNumber modular_sum(LongNumber a, const LongNumber& b) const {
    const u64 carry = b.add_multiple_to(a.limbs.data(), 1);
    return reduced(a, carry);
  }

  // a * b / 2^(64 * Size), for an odd m, and a or b below it.
  [[nodiscard]] LongNumber montgomery_product(const LongNumber& a, const LongNumber& b) const {
    auto sum = a.times(b).limbs;
    const u64 clearing = 0 - inverse_of_word(limbs[0]);
    LongNumber upper;
    Wide carry = 0;
    for (std::size_t i = 0; i < Size; ++i) {
      carry += add_multiple_to(&sum[i], sum[i] * clearing);
      carry += sum[Size + i];
      sum[Size + i] = static_cast<u64>(carry);
      carry >>= 64;
    }
    for (std::size_t i = 0; i < Size; ++i) upper.limbs[i] = sum[Size + i];
    return reduced(upper, static_cast<u64>(carry));
  }

 private:
  using Wide = __uint128_t;

  LongNumber& subtract(const LongNumber& other, u64& borrow) {
    for (std::size_t i = 0; i < Size; ++i) {
      const u64 a = limbs[i];
      const u64 b = other.limbs[i];
      limbs[i] = a - b - borrow;
      borrow = ((~a & b) | (~(a ^ b) & limbs[i])) >> 63;
    }
    return *this;
  }

  // Returns the limb that is carried out.
  u64 add_multiple_to(u64* sum, u64 factor) const {
    u64 carry = 0;
    for (std::size_t i = 0; i < Size; ++i) {
      const Wide wide = Wide{limbs[i]} * factor + sum[i] + carry;
      sum[i] = static_cast<u64>(wide);
      carry = static_cast<u64>(wide >> 64);
    }
    return carry;
  }

  // For x and its carry below 2m.
  [[nodiscard]] LongNumber reduced(const LongNumber& x, u64 carry) const {
    u64 borrow = 0;
    const LongNumber less = LongNumber{x}.subtract(*this, borrow);
    return ct::select(ct::Mask::from_low_bit(static_cast<u32>(borrow ^ carry)), x, less);
  }
};

}  // namespace gbp::detail
