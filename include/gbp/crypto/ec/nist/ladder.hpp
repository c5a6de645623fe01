// Multiplying any point of a NIST curve, in constant time, by the ladder of Hamburg, "Faster
// Montgomery and double-add ladders for short Weierstrass curves", 2020. At eight multiplications
// and three squarings for each bit it is as fast as a windowed method, but it needs no table, and
// on four lanes a step is only three multiplications deep.
#pragma once

#include "gbp/crypto/ec/nist/curve.hpp"
#include "gbp/crypto/ec/parallel_products.hpp"

namespace gbp::detail::nist {

// Two points Q and R that lie on one line with the given point P, so that P + Q + R = 0. They are
// in Jacobian form with a shared z, which is never computed.
template <class F>
struct LadderState {
  struct Coordinates {
    F x;  // minus P's x
    F y;  // doubled
  };
  Coordinates q, r;
  F dx_squared;  // (r.x - q.x)^2
  F slope;       // of the line, doubled
};

// (Q, R) becomes (Q - R, 2R). Requires Q != R.
template <class F>
GBP_HD LadderState<F> ladder_step(auto group, const LadderState<F>& from) {
  const auto [qx, rx, l, h] = parallel_products(group, Product{from.q.x, from.dx_squared},
                                                Product{from.r.x, from.dx_squared},
                                                Product{from.q.y, from.r.y}, Square{from.r.y});
  const F j = rx - l;
  const F slope = j + rx - h;
  const auto [x, v, jl, jj] =
      parallel_products(group, Product{h, l}, Product{h, qx - l}, Product{j, l}, Square{j});
  const F u = jl + v;
  const F dx = jj + u;
  const auto [y, dy, dx_squared] =
      parallel_products(group, Product{u, h}, Product{slope, dx}, Square{dx});
  return {{x, y}, {x + dx, y + dy}, dx_squared, slope};
}

template <class F>
GBP_HD void swap_if(ct::Mask swap, LadderState<F>& state) {
  const auto q = select(swap, state.r, state.q);
  state.r = select(swap, state.q, state.r);
  state.q = q;
}

// Returns Q, from the ladder's last state and P = (x, y). `first_slope` is 2(3x^2 - 3).
//
// The state implies P's own Jacobian coordinates. Comparing those with x and y gives z^3 and z^4,
// and so the z that the ladder left out.
template <class Curve, class F>
GBP_HD Point<Curve> recover_q(const LadderState<F>& state, const Affine<Curve>& p, F first_slope) {
  const F cubic = state.q.y - state.slope * state.q.x;                    // 2y z^3
  F quartic = (state.q.x + state.q.x) * state.r.x + cubic * state.slope;  // first_slope * z^4
  if constexpr (Curve::has_horizontal_tangent) {
    // If x is 1 or -1, `first_slope` is zero and hides z^4. But then (12x z^2)^2 is 144 z^4, and
    // 12x z^2 follows from the three points' x adding up to the square of the line's slope.
    constexpr F factor = F::constant_vartime({144});
    const F two_sums = state.q.x + state.r.x + state.q.x + state.r.x;
    const F quadratic = state.slope * state.slope - two_sums - two_sums;
    const ct::Mask is_horizontal = is_zero(first_slope);
    quartic = select(is_horizontal, quadratic * quadratic, quartic);
    first_slope = select(is_horizontal, factor, first_slope);
  }
  const F scale = first_slope * cubic;
  const F denominator = scale * cubic;
  const F two_y = p.y + p.y;  // its square is computed again, as keeping it would spill registers
  return {p.x * denominator + two_y * state.q.x * two_y * quartic, p.y * state.q.y * scale,
          denominator};
}

// k * p, for 0 < k < n and p on the curve. Other input gives a meaningless point in the same time.
//
// With Q = iP and R = -(i + 1)P, each bit takes i to 2i or 2i + 1, from 1 up to 3n + |k|. Adding 3n
// makes the number two bits longer than n whatever k is, so the count of steps reveals nothing. A
// step fails only if 2i + 1 is n or 3n, which would take |k| = 0 or |k| >= n - 4.
template <class Curve>
GBP_HD Point<Curve> multiply(auto group, const Number<Curve>& k, Affine<Curve> p) {
  using F = Fe<Curve>;
  const auto scalar = to_signed<Curve>(k);
  p.y = negate_if(scalar.negative, p.y);
  Number<Curve> bits = scalar.magnitude;
  u32 top_bits = 0;  // becomes 2 or 3
  GBP_UNROLL
  for (int i = 0; i < 3; ++i) top_bits += add_to(bits, Curve::Order::value());

  // For i = 1 the line is the tangent at P, and z is 2y.
  const F tangent = thrice(p.x * p.x - F::one());
  const F zz = (p.y + p.y) * (p.y + p.y);
  const F x = tangent * tangent - thrice(p.x * zz);
  const F y = zz * zz;
  const F first_slope = tangent + tangent;
  LadderState<F> state{{{}, y}, {x, y + first_slope * x}, x * x, first_slope};

  // A step always doubles R. A zero bit must double Q, so the two stay swapped while bits are zero.
  u32 last = 1;
  u32 next = top_bits;
  GBP_NO_UNROLL
  for (int step = 0; step < F::radix_bits + 1; ++step) {
    swap_if(ct::Mask::from_low_bit(last ^ next), state);
    state = ladder_step(group, state);
    last = next;
    next = bits.back() >> 31;
    bits = shift_left(bits, 1);
  }
  swap_if(ct::Mask::from_low_bit(~last), state);
  return recover_q(state, p, first_slope);
}

}  // namespace gbp::detail::nist
