// Montgomery arithmetic on spread numbers, in constant time, for an odd modulus m of exactly
// S::bits bits. R is 2 to the power of all the bits of the lanes in use.
//
// A product of any two spread numbers is within 5m/8 of zero: |a * b| / R <= 2^bits / 16, and the
// multiple of m that clears the low half has signed digits too.
#pragma once

#include <array>
#include <cstddef>

#include "gbp/crypto/inverse.hpp"
#include "gbp/crypto/spread.hpp"

namespace gbp::detail {

// What is computed once for a modulus, whichever unit and lanes will use it.
template <int Bits>
struct PreparedModulus {
  static constexpr int exponent = 5 * Bits / 2;

  Natural<Bits> value;
  Natural<Bits> power;  // 2^exponent modulo the value
};

template <class S, class Group>
class SpreadModulus {
  using Unit = typename S::Unit;
  using Word = typename Unit::Word;
  static constexpr std::size_t size = S::digits;

 public:
  using Number = SpreadNumber<S, Group>;
  using Prepared = PreparedModulus<S::bits>;

  GBP_HD SpreadModulus(Group group, const Prepared& prepared)
      : group_{group},
        m_{Number::load(group, prepared.value)},
        clearing_{0 - inverse_of_word(
                          static_cast<Word>(u64{prepared.value[1]} << 32 | prepared.value[0]))} {}

  // A product with R^2 brings a number into Montgomery form.
  [[nodiscard]] GBP_HD Number r_squared(const Prepared& prepared) const {
    constexpr int lacking = 3 * S::used_lanes * S::digits * Unit::bits - Prepared::exponent;
    static_assert(lacking <= S::bits);
    return multiply(Number::load(group_, prepared.power), Number::power_of_two(group_, lacking));
  }

  // a * b / R and a * a / R.
  [[nodiscard]] GBP_HD Number multiply(const Number& a, const Number& b) const {
    return call_multiply(*this, a, b);
  }
  [[nodiscard]] GBP_HD Number square(const Number& a) const { return call_square(*this, a); }

  // The same, as a copy of the code for an inner loop.
  [[nodiscard]] GBP_HD Number multiply_inline(const Number& a, const Number& b) const {
    return product<false>(a, b);
  }
  [[nodiscard]] GBP_HD Number square_inline(const Number& a) const { return product<true>(a, a); }

  // Requires |x| < m, as for any product. Lanes read the words after a sync.
  GBP_HD void store(const Number& x, Natural<S::bits>& words) const {
    Number::store(group_, x, m_, words.data());
  }

 private:
  using Sums = std::array<i64, 2 * size>;

  GBP_HD_CALLED static Number call_multiply(SpreadModulus m, Number a, Number b) {
    return m.multiply_inline(a, b);
  }
  GBP_HD_CALLED static Number call_square(SpreadModulus m, Number a) { return m.square_inline(a); }

  // Each lane of b takes a turn, and each of its digits makes a row: all lanes add that multiple of
  // a, and the multiple of m that clears lane 0's lowest column. Every lane then hands its lowest
  // column down, where it is not needed before the next turn.
  template <bool Square>
  [[nodiscard]] GBP_HD Number product(const Number& a, const Number& b) const {
    typename Number::Columns columns{};
    GBP_NO_UNROLL
    for (int turn = 0; turn < S::used_lanes; ++turn) {
      auto sums = group_.each([&](int lane) {
        Sums start{};
        GBP_UNROLL
        for (std::size_t i = 0; i < size; ++i) start[i] = columns[lane][i];
        return start;
      });
      GBP_UNROLL
      for (std::size_t row = 0; row < size; ++row) {
        const auto factor =
            group_.broadcast(group_.each([&](int lane) { return b.digits[lane][row]; }), turn);
        group_.each([&](int lane) {
          if constexpr (Square) {
            add_half_row(sums[lane], row, a.digits[lane], factor);
          } else {
            add_row(sums[lane], row, a.digits[lane], factor);
          }
        });
        clear_column(sums, row);
      }
      group_.each([&](int lane) {
        GBP_UNROLL
        for (std::size_t i = 0; i < size; ++i) columns[lane][i] = sums[lane][size + i];
      });
    }
    return Number::from_columns(group_, columns);
  }

  GBP_HD void clear_column(PerLane<Group, Sums>& sums, std::size_t row) const {
    const auto quotient = group_.broadcast(group_.each([&](int lane) {
      return Unit::low_digit(static_cast<Word>(sums[lane][row]) * clearing_);
    }),
                                           0);
    const auto lowest = group_.each([&](int lane) {
      add_row(sums[lane], row, m_.digits[lane], quotient);
      sums[lane][row + 1] += sums[lane][row] >> Unit::bits;
      return static_cast<Word>(sums[lane][row]) & ((Word{1} << Unit::bits) - 1);
    });
    const auto handed = group_.shuffle(lowest, [](int lane) { return lane + 1; });  // lane 0 has 0
    group_.each([&](int lane) { sums[lane][size + row] += static_cast<i64>(handed[lane]); });
  }

  GBP_HD static void add_row(Sums& sums, std::size_t row, const typename Number::Digits& digits,
                             typename Unit::Digit factor) {
    GBP_UNROLL
    for (std::size_t i = 0; i < size; ++i) {
      Unit::add_product(sums[row + i], sums[row + i + 1], digits[i], factor);
    }
  }

  // In a square, lane j's digit i times lane k's digit `row` also occurs with the two exchanged. So
  // every lane alike leaves out i < row, and doubles i > row.
  GBP_HD static void add_half_row(Sums& sums, std::size_t row,
                                  const typename Number::Digits& digits,
                                  typename Unit::Digit factor) {
    GBP_UNROLL
    for (std::size_t i = 0; i < size; ++i) {
      const auto add = [&](typename Unit::Digit by) {
        Unit::add_product(sums[row + i], sums[row + i + 1], digits[i], by);
      };
      if (i == row) {
        add(factor);
      } else if (i > row && (row != 0 || Unit::doubles_loose_digit)) {
        add(factor + factor);
      } else if (i > row) {
        add(factor);
        add(factor);
      }
    }
  }

  Group group_;
  Number m_;
  Word clearing_;  // -1/m modulo the word's size
};

}  // namespace gbp::detail
