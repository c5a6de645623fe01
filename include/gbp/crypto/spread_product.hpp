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

 public:
  // `clearing` is -1/m modulo the word's size.
  GBP_HD SpreadProduct(Group group, const Number& m, Word clearing)
      : group_{group}, m_{m}, clearing_{clearing} {}

  // a * b / R and a * a / R.
  [[nodiscard]] GBP_HD Number multiply(const Number& a, const Number& b) const {
    return product<false>(a, b);
  }
  [[nodiscard]] GBP_HD Number square(const Number& a) const { return product<true>(a, a); }

 private:
  // Each lane of b takes a turn, and each of its digits makes a row: all lanes add that multiple of
  // a, and the multiple of m that clears the first lane's lowest column.
  template <bool Square>
  [[nodiscard]] GBP_HD Number product(const Number& a, const Number& b) const {
    PerLane<Group, typename S::Columns> columns{};
    GBP_NO_UNROLL
    for (int turn = 0; turn < S::used_lanes; ++turn) {
      auto sums = group_.each([&](int lane) {
        Sums start{};
        GBP_UNROLL
        for (std::size_t i = 0; i < S::size; ++i) start[i] = columns[lane][i];
        return start;
      });
      GBP_UNROLL
      for (std::size_t row = 0; row < S::size; ++row) {
        const auto factor = from_place(turn, [&](int lane) { return b[lane][row]; });
        group_.each([&](int lane) {
          if constexpr (Square) {
            add_half_row(sums[lane], row, a[lane], factor[lane]);
          } else {
            add_row(sums[lane], row, 0, a[lane], factor[lane]);
          }
        });
        clear_column(sums, row);
      }
      columns =
          S::columns_of(group_, [&](int lane, std::size_t i) { return sums[lane][S::size + i]; });
    }
    return S::carry(group_, columns);
  }

  // Every lane hands the digit of its lowest column down, where it is not needed before the next
  // turn. The first lane's is zero, and goes to the last.
  GBP_HD void clear_column(PerLane<Group, Sums>& sums, std::size_t row) const {
    const auto quotient = from_place(0, [&](int lane) {
      return Unit::low_digit(static_cast<Word>(sums[lane][row]) * clearing_);
    });
    const auto lowest = group_.each([&](int lane) {
      add_row(sums[lane], row, 0, m_[lane], quotient[lane]);
      sums[lane][row + 1] += sums[lane][row] >> Unit::bits;
      return static_cast<Word>(sums[lane][row]) & ((Word{1} << Unit::bits) - 1);
    });
    const auto handed = group_.shuffle(lowest, [](int lane) { return S::lane_at(lane, lane + 1); });
    group_.each([&](int lane) { sums[lane][S::size + row] += static_cast<i64>(handed[lane]); });
  }

  [[nodiscard]] GBP_HD PerLane<Group, Digit> from_place(int place, auto digit) const {
    return group_.shuffle(group_.each(digit), [&](int lane) { return S::lane_at(lane, place); });
  }

  // Adds `factor` times the digits from `first` on.
  GBP_HD static void add_row(Sums& sums, std::size_t row, std::size_t first,
                             const typename S::Digits& digits, Digit factor) {
    GBP_UNROLL
    for (std::size_t i = 0; i < S::size; ++i) {
      if (i >= first) Unit::add_product(sums[row + i], sums[row + i + 1], digits[i], factor);
    }
  }

  // In a square, one lane's digit i times another's digit `row` also occurs with the two exchanged.
  // So every lane alike leaves out i < row, and doubles i > row.
  GBP_HD static void add_half_row(Sums& sums, std::size_t row, const typename S::Digits& digits,
                                  Digit factor) {
    if (row == 0 && !Unit::doubles_loose_digit) {
      add_row(sums, row, 0, digits, factor);
      add_row(sums, row, 1, digits, factor);
    } else {
      Unit::add_product(sums[2 * row], sums[2 * row + 1], digits[row], factor);
      add_row(sums, row, row + 1, digits, factor + factor);
    }
  }

  Group group_;
  Number m_;
  Word clearing_;
};

}  // namespace gbp::detail
