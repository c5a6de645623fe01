// Multiplying a fixed point on any curve. The scalar is cut into signed windows, and a table has a
// row of multiples for each window. So a product takes one addition for each, and no doubling.
#pragma once

#include <array>
#include <cstddef>

#include "gbp/base/lanes.hpp"
#include "gbp/crypto/bn/uint.hpp"

namespace gbp::detail {

struct Digit {
  u32 magnitude;  // up to 2^(Window - 1)
  ct::Mask negative;
};

// Booth's recoding. The window is in bits 1 and up of `bits`, and bit 0 is the scalar's bit just
// below it. No carry passes between windows, so they can be taken in any order.
template <int Window>
GBP_HD Digit signed_digit(u32 bits) {
  const auto negative = ct::Mask::from_low_bit(bits >> Window);
  return {(((bits ^ negative.bits()) & ((1U << Window) - 1)) + 1) >> 1, negative};
}

// The table for scalars of type `Scalar`. rows[i][j] is (j + 1) * 2^(Window * i) times the point.
template <class Entry, int Window, class Scalar = U256>
struct Multiples {
  static constexpr int row_count = (8 * int{sizeof(Scalar)} + Window - 1) / Window;
  using Row = std::array<Entry, 1U << (Window - 1)>;

  std::array<Row, row_count> rows;

  // Builds the table for the point `unit`. `add` must also be right for two equal points.
  template <class Point>
  void fill(Point unit, auto add, auto to_entry) {
    for (Row& row : rows) {
      Point multiple = unit;
      for (std::size_t j = 0; j < row.size(); ++j) {
        if (j != 0) multiple = add(multiple, unit);
        row[j] = to_entry(multiple);
      }
      unit = add(multiple, multiple);
    }
  }

  // Calls visit(row, digit) for windows first, first + Stride, ... of a scalar whose top bit is
  // clear.
  template <int Stride>
  GBP_HD void for_each_window(Scalar scalar, int first, auto visit) const {
    static_assert(Window * Stride <= 32);
    // The left shift puts a zero below window 0.
    scalar = shift_right(shift_left(scalar, 1), Window * first);
    GBP_NO_UNROLL
    for (int row = first; row < row_count; row += Stride) {
      visit(rows[static_cast<std::size_t>(row)], signed_digit<Window>(scalar[0]));
      scalar = shift_right(scalar, Window * Stride);
    }
  }
};

// Windows for secret scalars, whose rows are scanned. For X25519 keys on an H200, 4 bits are 3%
// slower and 6 bits 10%.
inline constexpr int secret_window = 5;
// Windows for public scalars, whose rows are indexed. The table takes some 20 ms to build.
inline constexpr int public_window = 8;

// Picks a row's entry for a secret multiple, or returns `found` for 0. It reads the whole row, so
// that no address depends on the secret.
struct Scan {
  template <class Entry, std::size_t N>
  GBP_HD Entry operator()(const std::array<Entry, N>& row, u32 multiple, Entry found) const {
    GBP_UNROLL_BY(2)  // any further, and the loads in flight spill registers
    for (u32 i = 0; i < N; ++i) {
      const Entry entry = row[i];
      found = ct::select(ct::Mask::is_zero(multiple ^ (i + 1)), entry, found);
    }
    return found;
  }
};

// The same for a public multiple.
struct IndexVartime {
  template <class Entry, std::size_t N>
  GBP_HD Entry operator()(const std::array<Entry, N>& row, u32 multiple, Entry found) const {
    if (multiple != 0) found = row[multiple - 1];
    return found;
  }
};

// Adds up part(lane) over the lanes, and gives every lane the sum.
template <class Group>
GBP_HD auto sum_over_lanes(Group group, auto part, auto add) {
  auto sum = group.each(part);
  GBP_NO_UNROLL
  for (int distance = 1; distance < Group::width; distance *= 2) {
    const auto other = group.shuffle(sum, [&](int lane) { return lane ^ distance; });
    sum = group.each([&](int lane) { return add(sum[lane], other[lane]); });
  }
  return group.broadcast(sum, 0);
}

}  // namespace gbp::detail
