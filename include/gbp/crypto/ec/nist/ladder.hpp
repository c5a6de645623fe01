// Multiplying any point of P-256, in constant time, by the ladder of Hamburg, "Faster Montgomery
// and double-add ladders for short Weierstrass curves", 2020. At eight multiplications and three
// squarings a bit it is as fast as windows are, needs no table, and is three multiplications deep.
#pragma once

#include "gbp/crypto/ec/nist/curve.hpp"
#include "gbp/crypto/ec/parallel_products.hpp"

namespace gbp::detail::nistp256 {

// Two points Q and R on one line with the given point P, so that P + Q + R = 0. They share a
// Jacobian z, which is never computed.
struct Rung {
  struct Place {
    Fe x;  // less that of P
    Fe y;  // doubled
  };
  Place q, r;
  Fe gap;    // (r.x - q.x)^2
  Fe slope;  // of the line, doubled
};

// (Q, R) becomes (Q - R, 2R). Requires Q != R.
GBP_HD Rung climb(auto group, const Rung& from) {
  const auto [qx, rx, l, h] =
      parallel_products(group, Product{from.q.x, from.gap}, Product{from.r.x, from.gap},
                        Product{from.q.y, from.r.y}, Square{from.r.y});
  const Fe j = rx - l;
  const Fe slope = j + rx - h;
  const auto [x, v, jl, jj] =
      parallel_products(group, Product{h, l}, Product{h, qx - l}, Product{j, l}, Square{j});
  const Fe u = jl + v;
  const Fe run = jj + u;
  const auto [y, rise, gap] =
      parallel_products(group, Product{u, h}, Product{slope, run}, Square{run});
  return {{x, y}, {x + run, y + rise}, gap, slope};
}

GBP_HD void swap_if(ct::Mask swap, Rung& rung) {
  const Rung::Place q = select(swap, rung.r, rung.q);
  rung.r = select(swap, rung.q, rung.r);
  rung.q = q;
}

// k * p, for 0 < k < n and p on the curve. Other input gives nonsense in the same time.
//
// With Q = iP and R = -(i + 1)P, each bit takes i to 2i or 2i + 1, up to 3n + |k|. That number has
// 258 bits whatever k is. A step fails only if 2i + 1 is n or 3n, which would take |k| = 0 or |k|
// >= n - 4.
GBP_HD Point multiply(auto group, const U256& k, Affine p) {
  const SignedScalar scalar = to_signed(k);
  p.y = negate_if(scalar.negative, p.y);
  U256 bits = scalar.magnitude;
  u32 above = 0;  // becomes 2 or 3
  GBP_UNROLL
  for (int i = 0; i < 3; ++i) above += add_to(bits, Order::value());

  // The tangent at P, with z = 2y.
  const Fe tangent = thrice(p.x * p.x - Fe::one());
  const Fe zz = (p.y + p.y) * (p.y + p.y);
  const Fe x = tangent * tangent - thrice(p.x * zz);
  const Fe y = zz * zz;
  const Fe first_slope = tangent + tangent;
  Rung rung{{{}, y}, {x, y + first_slope * x}, x * x, first_slope};

  // A step doubles R, so Q and R have changed places while the last bit was a zero.
  u32 last = 1;
  u32 next = above;
  GBP_NO_UNROLL
  for (int step = 0; step < 257; ++step) {
    swap_if(ct::Mask::from_low_bit(last ^ next), rung);
    rung = climb(group, rung);
    last = next;
    next = bits[7] >> 31;
    bits = shift_left(bits, 1);
  }
  swap_if(ct::Mask::from_low_bit(~last), rung);

  // What the line says of P gives z back: 2y z^3, and 2(3x^2 - 3) z^4. That is not zero, as no
  // point has x = 1 or x = -1.
  const Fe cubic = rung.q.y - rung.slope * rung.q.x;
  const Fe quartic = (rung.q.x + rung.q.x) * rung.r.x + cubic * rung.slope;
  const Fe scale = first_slope * cubic;
  const Fe denominator = scale * cubic;
  const Fe two_y = p.y + p.y;  // keeping `zz` through the loop would spill
  return {p.x * denominator + two_y * rung.q.x * two_y * quartic, p.y * rung.q.y * scale,
          denominator};
}

}  // namespace gbp::detail::nistp256
