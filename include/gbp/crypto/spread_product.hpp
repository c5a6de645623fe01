// The Montgomery product of spread numbers in registers, in constant time, for an odd modulus m of
// exactly S::bits bits. R is 2 to the power of all the bits of the lanes in use.
//
// Any product is within 5m/8 of zero: |a * b| / R <= 2^bits / 16, and the multiple of m that clears
// the low half has signed digits too.
#pragma once

#include <array>
#include <cstddef>

#include "gbp/crypto/spread.hpp"

namespace gbp::detail {

template <class S, class Group>
class SpreadProduct {
  using Unit = typename S::Unit;
  using Digit = typename Unit::Digit;
  using Word = typename Unit::Word;
  using Number = SpreadDigits<S, Group>;
  using Sums = std::array<i64, 2 * S::size>;

  // Rows in straight code. A square saves more the more it has, but both loops must fit the
  // instruction cache, which FP64 rows soon fill. On an H100 or H200, RSA-2048 gets 1.34 M/s from
  // 10 and 2 rows and 1.17 from 10 and 10; RSA-3072 gets 0.43 from 5 and 3, and 0.35 from 15
  // and 15.
  static constexpr bool long_rows = Unit::bits > 32;
  static constexpr std::size_t square_rows = long_rows && S::size == 15 ? 5 : S::size;
  static constexpr std::size_t multiply_rows = long_rows ? 2 + S::size % 2 : S::size;

 public:
  // `clearing` is -1/m modulo the word's size.
  GBP_HD SpreadProduct(Group group, const Number& m, Word clearing)
      : group_{group}, m_{m}, clearing_{clearing} {}

  // a * b / R and a * a / R. `Unrolled` spends code on it, so that a lone wave waits a sixth less.
  template <bool Unrolled = false>
  [[nodiscard]] GBP_HD Number multiply(const Number& a, const Number& b) const {
    return product<false, multiply_rows, Unrolled ? S::used_lanes : 1>(a, b);
  }
  [[nodiscard]] GBP_HD Number square(const Number& a) const {
    return product<true, square_rows, 1>(a, a);
  }

 private:
  // Each digit of b makes a row: all lanes add that multiple of a, and the multiple of m that
  // clears the first lane's lowest column. A step is so many rows in straight code.
  template <bool Square, std::size_t Rows, int Copies>
  [[nodiscard]] GBP_HD Number product(const Number& a, Number b) const {
    static_assert(S::size % Rows == 0);
    constexpr u32 steps_in_lane = S::size / Rows;
    PerLane<Group, typename S::Columns> columns{};
    GBP_UNROLL_BY(Copies)
    for (u32 step = 0; step < S::used_lanes * steps_in_lane; ++step) {
      auto sums = group_.each([&](int lane) {
        Sums start{};
        GBP_UNROLL
        for (std::size_t i = 0; i < S::size; ++i) start[i] = columns[lane][i];
        return start;
      });
      const auto source = static_cast<int>(step / steps_in_lane);
      GBP_UNROLL
      for (std::size_t row = 0; row < Rows; ++row) {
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
          S::columns_of(group_, [&](int lane, std::size_t i) { return sums[lane][Rows + i]; });
      if constexpr (Rows != S::size) b = rotated<Rows>(b);
    }
    return S::carry(group_, columns);
  }

  template <std::size_t By>
  [[nodiscard]] GBP_HD Number rotated(const Number& b) const {
    return group_.each([&](int lane) {
      typename S::Digits digits{};
      GBP_UNROLL
      for (std::size_t i = 0; i < S::size; ++i) digits[i] = b[lane][(i + By) % S::size];
      return digits;
    });
  }

  // Every lane hands the digit of its lowest column down, where it is not needed for some
  // rows. The first lane's is zero, and goes to the last.
  GBP_HD void clear_column(PerLane<Group, Sums>& sums, std::size_t row) const {
    const auto quotient = from_place(0, [&](int lane) {
      return Unit::low_digit(static_cast<Word>(sums[lane][row]), clearing_);
    });
    const auto lowest = group_.each([&](int lane) {
      add_row(sums[lane], row, m_[lane], quotient[lane]);
      sums[lane][row + 1] += sums[lane][row] >> Unit::bits;
      return static_cast<Word>(sums[lane][row]) & ((Word{1} << Unit::bits) - 1);
    });
    const auto handed = group_.shuffle(lowest, [](int lane) { return S::lane_at(lane, lane + 1); });
    group_.each([&](int lane) { sums[lane][S::size + row] += static_cast<i64>(handed[lane]); });
  }

  [[nodiscard]] GBP_HD PerLane<Group, Digit> from_place(int place, auto digit) const {
    return group_.shuffle(group_.each(digit), [&](int lane) { return S::lane_at(lane, place); });
  }

  GBP_HD static void add_row(Sums& sums, std::size_t row, const typename S::Digits& digits,
                             Digit factor) {
    GBP_UNROLL
    for (std::size_t i = 0; i < S::size; ++i) {
      Unit::add_product(sums[row + i], sums[row + i + 1], digits[i], factor);
    }
  }

  // In a square, each product of two digits also occurs with the two exchanged. Going by their
  // places within a step, every lane alike leaves out one of them and doubles the other.
  GBP_HD static void add_half_row(Sums& sums, std::size_t row, const typename S::Digits& digits,
                                  Digit factor) {
    const bool adds_twice = row == 0 && !Unit::doubles_loose_digit;
    GBP_UNROLL
    for (std::size_t i = 0; i < S::size; ++i) {
      const auto add = [&](Digit by) {
        Unit::add_product(sums[row + i], sums[row + i + 1], digits[i], by);
      };
      if (i % square_rows == row) {
        add(factor);
      } else if (adds_twice) {
        add(factor);
        add(factor);
      } else if (i % square_rows > row) {
        add(factor + factor);
      }
    }
  }

  Group group_;
  Number m_;
  Word clearing_;
};

}  // namespace gbp::detail
