// Fixed-base multiplication on edwards25519, -x^2 + y^2 = 1 + d x^2 y^2 (RFC 8032, section 5.1).
// The addition law is complete, so no input is an exception. Everything is constant time.
#pragma once

#include <array>
#include <cstddef>

#include "gbp/base/ct.hpp"
#include "gbp/base/lanes.hpp"
#include "gbp/crypto/field25519.hpp"

namespace gbp::detail::curve25519 {

// Extended coordinates: the point (x/z, y/z), with t = xy/z.
struct Point {
  Fe x, y, z, t;
};

// An affine point ready to be added: (y + x)/2, (y - x)/2 and dxy. Halving spares the addition a
// doubling of z.
struct alignas(16) Addend {
  Fe sum, difference, product;
};

GBP_HD Point identity() { return {{{0}}, {{1}}, {{1}}, {{0}}}; }

GBP_HD Fe one_half() { return {{0U - 9, ~0U, ~0U, ~0U, ~0U, ~0U, ~0U, 0x3fffffff}}; }  // (p + 1)/2

// The second half of the addition in RFC 8032, section 5.1.4, with the names used there.
GBP_HD Point finish_addition(const Fe& a, const Fe& b, const Fe& f, const Fe& g) {
  const Fe e = b - a;
  const Fe h = b + a;
  return {e * f, g * h, f * g, e * h};
}

GBP_HD Point add(const Point& p, const Point& q, const Fe& two_d) {
  const Fe c = p.t * two_d * q.t;
  const Fe d = p.z * (q.z + q.z);
  return finish_addition((p.y - p.x) * (q.y - q.x), (p.y + p.x) * (q.y + q.x), d - c, d + c);
}

// p - q where `minus` is set, else p + q. Seven multiplications.
GBP_HD Point add_or_subtract(const Point& p, const Addend& q, ct::Mask minus) {
  const Fe c = p.t * q.product;
  return finish_addition((p.y - p.x) * select(minus, q.sum, q.difference),
                         (p.y + p.x) * select(minus, q.difference, q.sum),
                         add_or_subtract(p.z, c, ~minus), add_or_subtract(p.z, c, minus));
}

// rows[i][j] is (j + 1) * 2^(window * i) times the base point.
struct BaseTable {
  static constexpr int window = 5;  // on an H200, 4 bits are 3% slower and 6 bits 10%
  static constexpr int row_count = (256 + window - 1) / window;
  using Row = std::array<Addend, 1U << (window - 1)>;

  std::array<Row, row_count> rows;
  Fe two_d;

  void build() {
    const Fe d = Fe{} - Fe{{121665}} * invert(Fe{{121666}});
    two_d = d + d;
    const Fe base_x{{0x8f25d51a, 0xc9562d60, 0x9525a7b2, 0x692cc760, 0xfdd6dc5c, 0xc0a4e231,
                     0xcd6e53fe, 0x216936d3}};
    const Fe base_y = Fe{{4}} * invert(Fe{{5}});

    Point unit{base_x, base_y, {{1}}, base_x * base_y};
    for (Row& row : rows) {
      Point multiple = identity();
      for (Addend& entry : row) {
        multiple = add(multiple, unit, two_d);
        const Fe scale = invert(multiple.z + multiple.z);
        entry = {(multiple.y + multiple.x) * scale, (multiple.y - multiple.x) * scale,
                 multiple.t * two_d * scale};
      }
      unit = add(multiple, multiple, two_d);
    }
  }
};

// The row's entry for a secret `multiple`, or the identity for 0. Reads the whole row.
GBP_HD Addend scan(const BaseTable::Row& row, u32 multiple) {
  Addend found{one_half(), one_half(), {}};
  GBP_UNROLL_TWICE  // any further, and the loads in flight spill registers
  for (u32 i = 0; i < row.size(); ++i) {
    const Addend entry = row[i];
    const auto wanted = ct::Mask::is_zero(multiple ^ (i + 1));
    found = {select(wanted, entry.sum, found.sum),
             select(wanted, entry.difference, found.difference),
             select(wanted, entry.product, found.product)};
  }
  return found;
}

// The sum over windows first, first + Stride, ... of a secret scalar below 2^255. Booth's recoding
// makes a signed digit from a window and the bit below it, so no carry passes between windows.
template <int Stride>
GBP_HD Point sum_windows(const BaseTable& table, U256 scalar, int first) {
  constexpr int window = BaseTable::window;
  static_assert(BaseTable::row_count % Stride == 0 && window * Stride < 32);
  add_to(scalar, U256{scalar});  // puts a zero below the first window
  scalar = shift_right(scalar, window * first);

  Point sum = identity();
  GBP_NO_UNROLL
  for (int row = 0; row < BaseTable::row_count; row += Stride) {
    const auto negative = ct::Mask::from_low_bit(scalar[0] >> window);
    const u32 magnitude = (((scalar[0] ^ negative.bits()) & ((1U << window) - 1)) + 1) >> 1;
    const auto& multiples = table.rows[static_cast<std::size_t>(row) + static_cast<u32>(first)];
    sum = add_or_subtract(sum, scan(multiples, magnitude), negative);
    scalar = shift_right(scalar, window * Stride);
  }
  return sum;
}

// scalar * B, for a secret scalar below 2^255. The lanes share out the windows.
template <class Group>
GBP_HD Point multiply_base(Group group, const BaseTable& table, const U256& scalar) {
  auto sum = group.each([&](int lane) { return sum_windows<Group::width>(table, scalar, lane); });
  GBP_NO_UNROLL
  for (int distance = 1; distance < Group::width; distance *= 2) {
    const auto other = group.shuffle(sum, [&](int lane) { return lane ^ distance; });
    sum = group.each([&](int lane) { return add(sum[lane], other[lane], table.two_d); });
  }
  return group.broadcast(sum, 0);
}

}  // namespace gbp::detail::curve25519
