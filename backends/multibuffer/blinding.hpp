// Blinding eight RSA private operations in the lanes of one vector, in constant time.
//
// It uses the identity of gbp/crypto/rsa/rsa.hpp, x^d = (x * r^e)^(d - 1) * x * r^(e - 1), which
// needs neither an inverse nor any state.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "gbp/crypto/bn/inverse.hpp"

namespace gbp::detail::multibuffer {

// Limbs of 64 bits, the lowest first.
template <int Bits>
using EightNumbers = std::array<std::array<std::uint64_t, std::size_t{Bits} / 64>, 8>;

template <int Bits>
struct EightModuli {
  EightNumbers<Bits> n;      // odd, with the top bit set
  EightNumbers<Bits> power;  // 2^(5 * Bits / 2) modulo n, as a PreparedModulus has it
  EightNumbers<Bits> e;      // odd, and public
  std::uint32_t e_bits;      // of the longest
};

// Blinds eight numbers, and later unblinds their powers. `Unit` is as for Ladders. The object holds
// secrets, so its owner must wipe the stack that it was on.
template <class Unit, int Bits>
class Blinding {
  using Vector = typename Unit::Vector;
  using Numbers = EightNumbers<Bits>;

 public:
  // Replaces each x, which is below n, by x * r^e. Each r is any number of `Bits` bits. It is taken
  // to be in Montgomery form, where it is as random as out of it.
  void blind(const EightModuli<Bits>& moduli, Numbers& x, const Numbers& r) {
    n_ = to_digits(moduli.n);
    for (int lane = 0; lane < 8; ++lane) {
      n0_[lane] = (0 - inverse_of_word(std::uint64_t{n_[0][lane]})) & mask;
    }

    Digits base = to_digits(r);
    Digits product{};
    unblinder_ = to_digits(x);
    for (std::uint32_t bit = 1; bit < moduli.e_bits; ++bit) {
      multiply(base, base, base);
      Vector is_set{};
      std::uint64_t any = 0;
      for (std::size_t lane = 0; lane < 8; ++lane) {
        any |= is_set[lane] = 0 - (moduli.e[lane][bit / 64] >> bit % 64 & 1);
      }
      if (any == 0) continue;  // e is public
      multiply(product, unblinder_, base);
      assign_where(is_set, unblinder_, product);
    }
    multiply(product, unblinder_, to_digits(r));
    x = to_numbers(product);

    // A product with R^2 brings the unblinder into Montgomery form, for the product in unblind().
    constexpr std::size_t missing_bits = 3 * digit_bits * size - 5 * Bits / 2;
    static_assert(missing_bits < Bits);
    base = {};
    base[missing_bits / digit_bits] += std::uint64_t{1} << missing_bits % digit_bits;
    multiply(product, to_digits(moduli.power), base);
    multiply(unblinder_, unblinder_, product);
  }

  // Replaces each (x * r^e)^(d - 1) by x^d.
  void unblind(Numbers& power) const {
    Digits product{};
    multiply(product, to_digits(power), unblinder_);
    power = to_numbers(product);
  }

 private:
  static constexpr std::size_t digit_bits = 52;
  static constexpr std::uint64_t mask = (std::uint64_t{1} << digit_bits) - 1;
  // Montgomery's R = 2^(52 * size) is above 4n, so factors below 2n give a product below 2n.
  static constexpr std::size_t size = (Bits + 2 + digit_bits - 1) / digit_bits;
  static constexpr std::size_t limbs = Bits / 64;
  using Digits = std::array<Vector, size>;

  static Digits to_digits(const Numbers& numbers) {
    Digits digits{};
    for (std::size_t i = 0; i < size; ++i) {
      const std::size_t limb = i * digit_bits / 64;
      const std::size_t shift = i * digit_bits % 64;
      for (std::size_t lane = 0; lane < 8; ++lane) {
        std::uint64_t bits = numbers[lane][limb] >> shift;
        if (shift != 0 && limb + 1 < limbs) bits |= numbers[lane][limb + 1] << (64 - shift);
        digits[i][lane] = bits & mask;
      }
    }
    return digits;
  }

  // Requires numbers below 2n, and reduces them modulo n.
  [[nodiscard]] Numbers to_numbers(const Digits& digits) const {
    Digits reduced{};
    Vector borrow{};
    for (std::size_t i = 0; i < size; ++i) {
      const Vector difference = digits[i] - n_[i] - borrow;
      reduced[i] = difference & mask;
      borrow = difference >> 63;
    }
    assign_where(0 - borrow, reduced, digits);

    Numbers numbers{};
    for (std::size_t i = 0; i < size; ++i) {
      const std::size_t limb = i * digit_bits / 64;
      const std::size_t shift = i * digit_bits % 64;
      for (std::size_t lane = 0; lane < 8; ++lane) {
        const std::uint64_t digit = reduced[i][lane];
        numbers[lane][limb] |= digit << shift;
        if (shift != 0 && limb + 1 < limbs) numbers[lane][limb + 1] |= digit >> (64 - shift);
      }
    }
    return numbers;
  }

  static void assign_where(const Vector& chosen, Digits& to, const Digits& from) {
    for (std::size_t i = 0; i < size; ++i) to[i] ^= (to[i] ^ from[i]) & chosen;
  }

  // a * b / R modulo n. The result may overwrite a factor. A column takes four half products in
  // each of the rows, and so stays below 4 * size * 2^52 < 2^61.
  [[gnu::noinline]] void multiply(Digits& result, const Digits& a, const Digits& b) const {
    Digits sum{};
    for (std::size_t row = 0; row < size; ++row) {
      const Vector digit = b[row];
      Vector lowest = sum[0];
      Unit::add_low(lowest, a[0], digit);
      Vector quotient{};
      Unit::add_low(quotient, lowest & mask, n0_);
      Unit::add_low(lowest, n_[0], quotient);

      // The lowest digit is now zero, so the sum moves down by one.
      for (std::size_t i = 1; i <= size; ++i) {
        Vector column{};
        if (i < size) {
          column = sum[i];
          Unit::add_low(column, a[i], digit);
          Unit::add_low(column, n_[i], quotient);
        }
        Unit::add_high(column, a[i - 1], digit);
        Unit::add_high(column, n_[i - 1], quotient);
        sum[i - 1] = column;
      }
      sum[0] += lowest >> digit_bits;
    }
    Vector carry{};
    for (std::size_t i = 0; i < size; ++i) {
      carry += sum[i];
      result[i] = carry & mask;
      carry >>= digit_bits;
    }
  }

  Digits n_{};
  Vector n0_{};         // -1 / n modulo 2^52
  Digits unblinder_{};  // x * r^(e - 1)
};

// Raises each of `numbers` to d - 1.
template <int Bits>
using RaiseBlinded = void (*)(EightNumbers<Bits>& numbers, void* context);

// Replaces each x by x^d, and lets `raise` see only x * r^e. Requires AVX-512 IFMA.
template <int Bits>
void raise_blinded_with_ifma(const EightModuli<Bits>& moduli, EightNumbers<Bits>& x,
                             const EightNumbers<Bits>& r, RaiseBlinded<Bits> raise, void* context);

}  // namespace gbp::detail::multibuffer
