// Modular arithmetic on LaneBigInts, in constant time. Each operation is a function call that takes
// its operands from memory. It then has all the registers to itself, and does not spill. A result
// may overwrite an operand.
#pragma once

#include <array>
#include <cstddef>

#include "gbp/crypto/bn/inverse.hpp"
#include "gbp/crypto/bn/lane_product.hpp"
#include "gbp/crypto/bn/lane_words.hpp"

namespace gbp::detail {

// What is computed once for a modulus, whichever unit and lanes will use it.
template <int Bits>
struct PreparedModulus {
  static constexpr int exponent = 5 * Bits / 2;

  Natural<Bits> value;  // odd, with its top bit set
  Natural<Bits> power;  // 2^exponent modulo the value
};

// An odd modulus m, for numbers that have the LaneLayout S.
template <class S, class Group>
class LaneModulus {
  using Word = typename S::Unit::Word;
  using Words = LaneWords<S, Group>;

 public:
  using Number = LaneBigInt<S>;
  using Prepared = PreparedModulus<S::bits>;

  // Loads the modulus into `storage`, which must outlive this object.
  GBP_HD LaneModulus(Group group, const Prepared& prepared, Number& storage)
      : group_{group},
        m_{&storage},
        n0_{0 -
            inverse_of_word(static_cast<Word>(u64{prepared.value[1]} << 32 | prepared.value[0]))} {
    load(storage, prepared.value);
  }

  [[nodiscard]] GBP_HD Group group() const { return group_; }

  // The modulus in registers, for an inner loop that keeps its operands there too.
  [[nodiscard]] GBP_HD LaneProduct<S, Group> in_registers() const {
    return {group_, m_->read(group_), n0_};
  }

  GBP_HD void load(Number& x, const u32* words, u32 count) const {
    Words::load(group_, x, words, count);
  }
  template <std::size_t N>
  GBP_HD void load(Number& x, const std::array<u32, N>& words) const {
    load(x, words.data(), N);
  }
  // Requires an exponent of at most S::bits.
  GBP_HD void load_power_of_two(Number& x, u32 exponent) const {
    Words::load_power_of_two(group_, x, exponent);
  }
  // Sets x to R^2 mod m. Multiplying by that brings a number into Montgomery form.
  GBP_HD void load_r_squared(Number& x, const Prepared& prepared, Number& spare) const {
    constexpr u32 missing_bits = 3 * S::r_bits - Prepared::exponent;
    static_assert(missing_bits <= S::bits);
    load(x, prepared.power);
    load_power_of_two(spare, missing_bits);
    multiply(x, x, spare);
  }

  // 1 / radix^d for d = 1 to Lag, as LaneProduct::multiply_with_lag needs them.
  template <std::size_t Lag>
  [[nodiscard]] GBP_HD std::array<LaneDigits<S, Group>, Lag> fractions(Number& spare) const {
    static_assert(S::Unit::bits % 2 == 0);
    std::array<LaneDigits<S, Group>, Lag> all{};
    GBP_UNROLL
    for (u32 d = 1; d <= Lag; ++d) {
      load_power_of_two(spare, (S::r_bits - d * S::Unit::bits) / 2);
      multiply(spare, spare, spare);
      all[d - 1] = spare.read(group_);
    }
    return all;
  }

  // Writes x mod m as plain words. Requires |x| < m, as it is after `multiply`.
  GBP_HD void store(Natural<S::bits>& words, const Number& x) const {
    Words::store(group_, words, x, *m_);
  }

  // These two do not reduce their result.
  GBP_HD void add(Number& x, const Number& a, const Number& b) const {
    call_add(group_, x, a, b, 1);
  }
  GBP_HD void subtract(Number& x, const Number& a, const Number& b) const {
    call_add(group_, x, a, b, -1);
  }

  // x = a * b / R mod m.
  GBP_HD void multiply(Number& x, const Number& a, const Number& b) const {
    call_multiply(*this, x, a, b);
  }

 private:
  GBP_HD_CALLED static void call_add(Group group, Number& x, const Number& a, const Number& b,
                                     int sign) {
    const auto left = a.read(group);
    const auto right = b.read(group);
    const auto sum = [&](int lane, std::size_t i) {
      return static_cast<i64>(left[lane][i]) + sign * static_cast<i64>(right[lane][i]);
    };
    x.write(group, S::carry(group, S::columns_of(group, sum)));
  }
  GBP_HD_CALLED static void call_multiply(LaneModulus m, Number& x, const Number& a,
                                          const Number& b) {
    x.write(m.group_, m.in_registers().multiply(a.read(m.group_), b.read(m.group_)));
  }

  Group group_;
  const Number* m_;
  Word n0_;
};

}  // namespace gbp::detail
