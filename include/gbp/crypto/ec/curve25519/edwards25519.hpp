// Addition and fixed-base multiplication on edwards25519,
// -x^2 + y^2 = 1 + d x^2 y^2 (RFC 8032, section 5.1). The addition law is complete, so no input
// is an exception. Everything is constant time.
#pragma once

#include "gbp/crypto/ec/curve25519/field25519.hpp"
#include "gbp/crypto/ec/fixed_base.hpp"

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

template <int Window>
struct BaseMultiples {
  Multiples<Addend, Window> multiples;
  Fe d;
  Fe two_d;

  void build() {
    d = Fe{} - Fe{{121665}} * invert(Fe{{121666}});
    two_d = d + d;
    const Fe x{{0x8f25d51a, 0xc9562d60, 0x9525a7b2, 0x692cc760, 0xfdd6dc5c, 0xc0a4e231, 0xcd6e53fe,
                0x216936d3}};
    const Fe y = Fe{{4}} * invert(Fe{{5}});
    multiples.fill(
        Point{x, y, {{1}}, x * y}, [&](const Point& p, const Point& q) { return add(p, q, two_d); },
        [&](const Point& p) {
          const Fe scale = invert(p.z + p.z);
          return Addend{(p.y + p.x) * scale, (p.y - p.x) * scale, p.t * two_d * scale};
        });
  }
};
using BaseTable = BaseMultiples<secret_window>;

// scalar * B, for a scalar below 2^255, which may be secret unless `pick` is IndexVartime. The
// lanes share out the windows.
template <class Group, int Window, class Pick = Scan>
GBP_HD Point multiply_base(Group group, const BaseMultiples<Window>& table, const U256& scalar,
                           Pick pick = {}) {
  const auto sum_windows = [&](int lane) {
    Point sum = identity();
    table.multiples.template for_each_window<Group::width>(
        scalar, lane, [&](const auto& row, Digit digit) {
          const Addend neutral{one_half(), one_half(), {}};
          sum = add_or_subtract(sum, pick(row, digit.magnitude, neutral), digit.negative);
        });
    return sum;
  };
  return sum_over_lanes(group, sum_windows,
                        [&](const Point& p, const Point& q) { return add(p, q, table.two_d); });
}

// A multiple of the cofactor with bit 254 as its highest (RFC 7748, section 5; RFC 8032, 5.1.5).
GBP_HD U256 clamp(U256 scalar) {
  scalar[0] &= ~7U;
  scalar[7] = (scalar[7] & low_31_bits) | 1U << 30;
  return scalar;
}

// RFC 8032, section 5.1.2.
GBP_HD U256 encode(const Point& p) {
  const Fe scale = invert(p.z);
  U256 bits = canonical(p.y * scale);
  bits[7] |= canonical(p.x * scale)[0] << 31;
  return bits;
}

}  // namespace gbp::detail::curve25519
