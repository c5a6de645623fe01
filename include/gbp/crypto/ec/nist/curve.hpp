// Addition and fixed-base multiplication on P-256, y^2 = x^3 - 3x + b. Everything is constant time.
#pragma once

#include "gbp/base/ct.hpp"
#include "gbp/crypto/ec/fixed_base.hpp"
#include "gbp/crypto/ec/nist/p256.hpp"

namespace gbp::detail::nistp256 {

struct alignas(16) Affine {
  Fe x, y;
};

// The point (x/z, y/z). Infinity has z = 0.
struct Point {
  Fe x, y, z;
};

GBP_HD Fe coefficient_b() {
  constexpr Fe b = Fe::constant_vartime({0x27d2604b, 0x3bce3c3e, 0xcc53b0f6, 0x651d06b0, 0x769886bc,
                                         0xb3ebbd55, 0xaa3a93e7, 0x5ac635d8});
  return b;
}

GBP_HD Fe thrice(const Fe& a) { return a + a + a; }
GBP_HD Fe negate_if(ct::Mask mask, const Fe& a) { return select(mask, Fe{} - a, a); }

GBP_HD ct::Mask satisfies_equation(const Affine& p) {
  return are_equal(p.y * p.y, (p.x * p.x - thrice(Fe::one())) * p.x + coefficient_b());
}

// Infinity gives zeros.
GBP_HD Affine to_affine(const Point& p) {
  const Fe scale = invert(p.z);
  return {p.x * scale, p.y * scale};
}

// As a plain number.
GBP_HD U256 affine_x(const Point& p) { return (p.x * invert(p.z)).to_plain(); }

// The complete addition law (Renes, Costello and Batina, 2016, section 3): it also doubles, and
// takes and gives infinity.
GBP_HD Point add(const Point& p, const Point& q) {
  const Fe xx = p.x * q.x;
  const Fe yy = p.y * q.y;
  const Fe zz = p.z * q.z;
  const Fe xy = (p.x + p.y) * (q.x + q.y) - xx - yy;
  const Fe xz = (p.x + p.z) * (q.x + q.z) - xx - zz;
  const Fe yz = (p.y + p.z) * (q.y + q.z) - yy - zz;
  const Fe offset = thrice(xz - coefficient_b() * zz);
  const Fe above = yy + offset;
  const Fe below = yy - offset;
  const Fe u = thrice(coefficient_b() * xz - xx - thrice(zz));
  const Fe v = thrice(xx - zz);
  return {xy * above - yz * u, above * below + u * v, yz * below + xy * v};
}

// The point (x/z^2, y/z^3), to which an affine one is cheaper to add.
struct Jacobian {
  Fe x, y, z;
};

// Requires that p is neither q, nor -q, nor infinity.
GBP_HD Jacobian add_distinct(const Jacobian& p, const Affine& q) {
  const Fe zz = inline_square(p.z);
  const Fe run = inline_product(q.x, zz) - p.x;
  const Fe rise = inline_product(q.y, inline_product(p.z, zz)) - p.y;
  const Fe run_squared = inline_square(run);
  const Fe run_cubed = inline_product(run, run_squared);
  const Fe scaled_x = inline_product(p.x, run_squared);
  const Fe x = inline_square(rise) - run_cubed - scaled_x - scaled_x;
  return {x, inline_product(rise, scaled_x - x) - inline_product(p.y, run_cubed),
          inline_product(p.z, run)};
}

// A scalar below n as a sign and a magnitude below 2^255.
struct SignedScalar {
  U256 magnitude;
  ct::Mask negative;
};

GBP_HD SignedScalar to_signed(const U256& k) {
  const auto negative = ct::Mask::from_top_bit(k[7]);
  U256 opposite = Order::value();
  subtract_from(opposite, k);
  return {ct::select(negative, opposite, k), negative};
}

template <int Window>
struct BaseMultiples : Multiples<Affine, Window> {
  void build() {
    const Point generator{Fe::from_plain({0xd898c296, 0xf4a13945, 0x2deb33a0, 0x77037d81,
                                          0x63a440f2, 0xf8bce6e5, 0xe12c4247, 0x6b17d1f2}),
                          Fe::from_plain({0x37bf51f5, 0xcbb64068, 0x6b315ece, 0x2bce3357,
                                          0x7c0f9e16, 0x8ee7eb4a, 0xfe1a7f9b, 0x4fe342e2}),
                          Fe::one()};
    this->fill(
        generator, [](const Point& p, const Point& q) { return add(p, q); },
        [](const Point& p) { return to_affine(p); });
  }
};
using BaseTable = BaseMultiples<secret_window>;

// k * G, for k below n, which may be secret unless `pick` is IndexVartime. The lanes share out the
// windows.
//
// A lane's sum so far is, as a multiple of G, less than the next window's unit, and the two
// together stay below n. So add_distinct meets no exception but infinity, on either side, which
// masks handle.
template <class Group, int Window, class Pick = Scan>
GBP_HD Point multiply_base(Group group, const BaseMultiples<Window>& table, const U256& k,
                           Pick pick = {}) {
  const SignedScalar scalar = to_signed(k);
  const auto sum_windows = [&](int lane) {
    Jacobian sum{Fe::one(), Fe::one(), {}};
    table.template for_each_window<Group::width>(
        scalar.magnitude, lane, [&](const auto& row, Digit digit) {
          Affine term = pick(row, digit.magnitude, Affine{});
          term.y = negate_if(digit.negative, term.y);
          const Jacobian added =
              select(is_zero(sum.z), {term.x, term.y, Fe::one()}, add_distinct(sum, term));
          sum = select(ct::Mask::is_zero(digit.magnitude), sum, added);
        });
    return Point{sum.x * sum.z, negate_if(scalar.negative, sum.y), sum.z * sum.z * sum.z};
  };
  return sum_over_lanes(group, sum_windows,
                        [](const Point& p, const Point& q) { return add(p, q); });
}

}  // namespace gbp::detail::nistp256
