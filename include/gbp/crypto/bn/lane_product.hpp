// The Montgomery product of big numbers that lanes hold in registers, in constant time, for an odd
// modulus m of exactly S::bits bits. R is 2 to the power of all the bits of the lanes in use.
//
// A product without lag is within 5m/8 of zero: |a * b| / R <= 2^bits / 16, and the multiple of m
// that clears the low half has signed digits too.
#pragma once

#include <array>
#include <cstddef>

#include "gbp/crypto/bn/lane_bigint.hpp"

namespace gbp::detail {

template <class S, class Group>
class LaneProduct {
  using Digit = Radix30::Digit;
  using Word = Radix30::Word;
  using Number = LaneDigits<S, Group>;
  using Sums = std::array<i64, 2 * S::size>;
  static constexpr i64 half_radix = i64{1} << (Radix30::bits - 1);

 public:
  // `n0` is -1/m modulo the word's size.
  GBP_HD LaneProduct(Group group, const Number& m, Word n0) : group_{group}, m_{m}, n0_{n0} {}

  // a * b / R and a * a / R.
  [[nodiscard]] GBP_HD Number multiply(const Number& a, const Number& b) const {
    return product<false>(a, b);
  }
  [[nodiscard]] GBP_HD Number square(const Number& a) const { return product<true>(a, a); }

  // The same a * b / R, for a wave that runs alone. With no other wave to fill the gap, multiply()
  // would stall in every row until the multiple of m is known. Here the first lane takes the digit
  // q out of its lowest column, and d rows later all add q * fractions[d - 1], which is q / radix^d
  // modulo m. Only the last row waits. This is Orup's "Simplifying quotient determination in
  // high-radix modular multiplication" (1995).
  //
  // Requires fractions within 5m/8 of zero. The last row adds half a radix of each at most, so with
  // up to three the result is within 2m of zero, and a lane's carry is at most 2.
  template <std::size_t Lag>
  [[nodiscard]] GBP_HD Number multiply_with_lag(const Number& a, const Number& b,
                                                const std::array<Number, Lag>& fractions) const {
    static_assert(Lag <= 3 && 2 * S::size + Lag <= Radix30::products_in_column);
    constexpr std::size_t last = S::used_lanes * S::size - 1;
    const auto add_multiple = [&](PerLane<Group, Sums>& sums, const Number& x, const auto& factor) {
      group_.each([&](int lane) { add_row(sums[lane], 0, x[lane], factor[lane]); });
    };
    const auto digit_of_b = [&](std::size_t row) {
      return from_place(static_cast<int>(row / S::size),
                        [&](int lane) { return b[lane][row % S::size]; });
    };

    PerLane<Group, Sums> sums{};
    add_to_columns(sums, half_radix);
    std::array<PerLane<Group, Digit>, Lag> taken{};  // the latest first
    GBP_UNROLL
    for (std::size_t row = 0; row < last; ++row) {
      add_multiple(sums, a, digit_of_b(row));
      if (row >= Lag) add_multiple(sums, fractions.back(), taken.back());
      GBP_UNROLL
      for (std::size_t d = Lag - 1; d > 0; --d) taken[d] = taken[d - 1];
      taken[0] = take_column(sums);
    }
    add_to_columns(sums, -half_radix);
    add_multiple(sums, a, digit_of_b(last));
    GBP_UNROLL
    for (std::size_t d = Lag; d > 0; --d) add_multiple(sums, fractions[d - 1], taken[d - 1]);
    clear_column(sums, 0);
    return S::carry(
        group_, S::columns_of(group_, [&](int lane, std::size_t i) { return sums[lane][1 + i]; }));
  }

 private:
  // Each digit of b makes a row: all lanes add that multiple of a, and the multiple of m that
  // clears the first lane's lowest column. One step of the loop is the rows of one lane's digits.
  template <bool Square>
  [[nodiscard]] GBP_HD Number product(const Number& a, const Number& b) const {
    PerLane<Group, typename S::Columns> columns{};
    GBP_NO_UNROLL
    for (int source = 0; source < int{S::used_lanes}; ++source) {
      auto sums = group_.each([&](int lane) {
        Sums start{};
        GBP_UNROLL
        for (std::size_t i = 0; i < S::size; ++i) start[i] = columns[lane][i];
        return start;
      });
      GBP_UNROLL
      for (std::size_t row = 0; row < S::size; ++row) {
        const auto factor = from_place(source, [&](int lane) { return b[lane][row]; });
        group_.each([&](int lane) {
          if constexpr (Square) {
            add_half_row(sums[lane], row, a[lane], factor[lane]);
          } else {
            add_row(sums[lane], row, a[lane], factor[lane]);
          }
        });
        clear_column(sums, row);
      }
      columns =
          S::columns_of(group_, [&](int lane, std::size_t i) { return sums[lane][S::size + i]; });
    }
    return S::carry(group_, columns);
  }

  // Adds the multiple of m that clears the first lane's lowest column. Each lane then passes its
  // own lowest digit to the lane below, which does not need it for some rows. The first lane's
  // digit is zero, and so can wrap around to the last lane.
  GBP_HD void clear_column(PerLane<Group, Sums>& sums, std::size_t row) const {
    const auto quotient = from_place(
        0, [&](int lane) { return Radix30::low_digit(static_cast<Word>(sums[lane][row]), n0_); });
    const auto lowest = group_.each([&](int lane) {
      add_row(sums[lane], row, m_[lane], quotient[lane]);
      return carry_from(sums[lane], row);
    });
    const auto handed = group_.shuffle(lowest, [](int lane) { return S::lane_at(lane, lane + 1); });
    group_.each([&](int lane) { sums[lane][S::size + row] += static_cast<i64>(handed[lane]); });
  }

  // Moves every column down a place, and gives the signed digit that leaves the first lane. The
  // columns are kept half a radix too large, so that the unsigned digit of one, less that half, is
  // its signed digit.
  [[nodiscard]] GBP_HD PerLane<Group, Digit> take_column(PerLane<Group, Sums>& sums) const {
    const auto lowest = group_.each([&](int lane) { return carry_from(sums[lane], 0); });
    const auto taken =
        from_place(0, [&](int lane) { return Radix30::less_half_radix(lowest[lane]); });
    const auto handed = group_.shuffle(lowest, [](int lane) { return S::lane_at(lane, lane + 1); });
    group_.each([&](int lane) {
      sums[lane][S::size] += S::place(lane + 1) == 0 ? half_radix : static_cast<i64>(handed[lane]);
      GBP_UNROLL
      for (std::size_t i = 0; i < S::size; ++i) sums[lane][i] = sums[lane][i + 1];
      sums[lane][S::size] = 0;
    });
    return taken;
  }

  GBP_HD void add_to_columns(PerLane<Group, Sums>& sums, i64 value) const {
    group_.each([&](int lane) {
      GBP_UNROLL
      for (std::size_t i = 0; i < S::size; ++i) sums[lane][i] += value;
    });
  }

  // Adds a column's carry to the next column, and returns the unsigned digit that is left.
  GBP_HD static Word carry_from(Sums& sums, std::size_t column) {
    sums[column + 1] += sums[column] >> Radix30::bits;
    return static_cast<Word>(sums[column]) & ((Word{1} << Radix30::bits) - 1);
  }

  [[nodiscard]] GBP_HD PerLane<Group, Digit> from_place(int place, auto digit) const {
    return group_.shuffle(group_.each(digit), [&](int lane) { return S::lane_at(lane, place); });
  }

  GBP_HD static void add_row(Sums& sums, std::size_t row, const typename S::Digits& digits,
                             Digit factor) {
    GBP_UNROLL
    for (std::size_t i = 0; i < S::size; ++i) {
      Radix30::add_product(sums[row + i], digits[i], factor);
    }
  }

  // In a square, each product of two digits also occurs with the two exchanged. So one of the two
  // is left out and the other doubled. The choice goes by their places within their lanes, which
  // makes it the same on every lane.
  GBP_HD static void add_half_row(Sums& sums, std::size_t row, const typename S::Digits& digits,
                                  Digit factor) {
    GBP_UNROLL
    for (std::size_t i = row; i < S::size; ++i) {
      Radix30::add_product(sums[row + i], digits[i], i == row ? factor : factor + factor);
    }
  }

  Group group_;
  Number m_;
  Word n0_;
};

}  // namespace gbp::detail
