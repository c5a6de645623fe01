// Points of a NIST prime curve, y^2 = x^3 - 3x + b with cofactor 1: addition and multiplication, in
// constant time.
//
// Every `Curve` in this folder is a struct of parameters, like P256 in p256.hpp.
#pragma once

#include "gbp/crypto/bn/residue.hpp"
#include "gbp/crypto/ec/fixed_base.hpp"
#include "gbp/crypto/ec/parallel_products.hpp"

namespace gbp::detail::nist {

// A plain number of the curve's size, a field element, and a scalar modulo the group's order n.
template <class Curve>
using Number = UIntFor<typename Curve::Prime>;
template <class Curve>
using Fe = Residue<typename Curve::Prime>;
template <class Curve>
using Scalar = Residue<typename Curve::Order>;

template <class Curve>
struct alignas(16) Affine {
  Fe<Curve> x, y;
};

// The point (x/z, y/z). Infinity has z = 0.
template <class Curve>
struct Point {
  Fe<Curve> x, y, z;
};

// The point (x/z^2, y/z^3). Adding an affine point is cheaper in this form.
template <class Curve>
struct Jacobian {
  Fe<Curve> x, y, z;
};

template <class Curve>
GBP_HD Fe<Curve> coefficient_b() {
  constexpr auto b = Fe<Curve>::constant_vartime(Curve::b());
  return b;
}

template <class M>
GBP_HD Residue<M> thrice(const Residue<M>& a) {
  return a + a + a;
}
template <class M>
GBP_HD Residue<M> negate_if(ct::Mask mask, const Residue<M>& a) {
  return select(mask, Residue<M>{} - a, a);
}

template <class Curve>
GBP_HD ct::Mask satisfies_equation(const Affine<Curve>& p) {
  return are_equal(p.y * p.y,
                   (p.x * p.x - thrice(Fe<Curve>::one())) * p.x + coefficient_b<Curve>());
}

// Infinity gives (0, 0).
template <class Curve>
GBP_HD Affine<Curve> to_affine(const Point<Curve>& p) {
  const auto scale = invert(p.z);
  return {p.x * scale, p.y * scale};
}

template <class Curve>
GBP_HD Number<Curve> affine_x(const Point<Curve>& p) {
  return (p.x * invert(p.z)).to_plain();
}

// The complete addition law (Renes, Costello and Batina, 2016, section 3). It is right for equal
// points, opposite points and infinity too.
template <class Curve>
GBP_HD Point<Curve> add(const Point<Curve>& p, const Point<Curve>& q) {
  const auto xx = p.x * q.x;
  const auto yy = p.y * q.y;
  const auto zz = p.z * q.z;
  const auto xy = (p.x + p.y) * (q.x + q.y) - xx - yy;
  const auto xz = (p.x + p.z) * (q.x + q.z) - xx - zz;
  const auto yz = (p.y + p.z) * (q.y + q.z) - yy - zz;
  const auto offset = thrice(xz - coefficient_b<Curve>() * zz);
  const auto above = yy + offset;
  const auto below = yy - offset;
  const auto u = thrice(coefficient_b<Curve>() * xz - xx - thrice(zz));
  const auto v = thrice(xx - zz);
  return {xy * above - yz * u, above * below + u * v, yz * below + xy * v};
}

// The cheaper chord rule. Requires that p is neither q, nor -q, nor infinity.
template <class Curve>
GBP_HD Jacobian<Curve> add_distinct(const Jacobian<Curve>& p, const Affine<Curve>& q) {
  const auto zz = inline_square(p.z);
  const auto dx = inline_product(q.x, zz) - p.x;
  const auto dy = inline_product(q.y, inline_product(p.z, zz)) - p.y;
  const auto dx_squared = inline_square(dx);
  const auto dx_cubed = inline_product(dx, dx_squared);
  const auto scaled_x = inline_product(p.x, dx_squared);
  const auto x = inline_square(dy) - dx_cubed - scaled_x - scaled_x;
  return {x, inline_product(dy, scaled_x - x) - inline_product(p.y, dx_cubed),
          inline_product(p.z, dx)};
}

// Whether 0 < k < n.
template <class Curve>
GBP_HD ct::Mask is_valid_scalar(const Number<Curve>& k) {
  return is_less(k, Curve::Order::value()) & ~ct::all_zero(k);
}

// A scalar as a sign and a magnitude whose top bit is clear.
template <class Curve>
struct SignedScalar {  // NOLINT(cppcoreguidelines-pro-type-member-init): a Mask has no default
  Number<Curve> magnitude;
  ct::Mask negative;
};

// Requires k < n.
template <class Curve>
GBP_HD SignedScalar<Curve> to_signed(const Number<Curve>& k) {
  // Both multiplications avoid their formulas' exceptions only because n nearly fills its limbs.
  static_assert(Curve::Order::value().back() == ~0U);
  const auto negative = ct::Mask::from_top_bit(k.back());
  auto opposite = Curve::Order::value();
  subtract_from(opposite, k);
  return {ct::select(negative, opposite, k), negative};
}

// The table of the generator G's multiples.
template <class Curve, int Window = secret_window>
struct BaseTable : Multiples<Affine<Curve>, Window, Number<Curve>> {
  void build() {
    using F = Fe<Curve>;
    using P = Point<Curve>;
    this->fill(
        P{F::from_plain(Curve::generator_x()), F::from_plain(Curve::generator_y()), F::one()},
        [](const P& p, const P& q) { return add(p, q); }, [](const P& p) { return to_affine(p); });
  }
};

// k * G, for k < n, which may be secret unless `pick` is IndexVartime. The lanes share out the
// windows.
//
// As multiples of G, a lane's sum so far is smaller than any term of its next window, and the two
// together stay below n. So they are never equal or opposite, and the only exception that
// add_distinct can meet is infinity on either side, which the two selections handle.
template <class Group, class Curve, int Window, class Pick = Scan>
GBP_HD Point<Curve> multiply_base(Group group, const BaseTable<Curve, Window>& table,
                                  const Number<Curve>& k, Pick pick = {}) {
  using P = Point<Curve>;
  const auto scalar = to_signed<Curve>(k);
  const auto sum_windows = [&](int lane) {
    Jacobian<Curve> sum{Fe<Curve>::one(), Fe<Curve>::one(), {}};
    table.template for_each_window<Group::width>(
        scalar.magnitude, lane, [&](const auto& row, Digit digit) {
          Affine<Curve> term = pick(row, digit.magnitude, Affine<Curve>{});
          term.y = negate_if(digit.negative, term.y);
          // Selecting the first term before the addition frees its registers sooner.
          const ct::Mask is_first = is_zero(sum.z);
          const ct::Mask adds_nothing = ct::Mask::is_zero(digit.magnitude);
          sum = select(is_first & ~adds_nothing, {term.x, term.y, Fe<Curve>::one()}, sum);
          sum = select(is_first | adds_nothing, sum, add_distinct(sum, term));
        });
    return P{sum.x * sum.z, negate_if(scalar.negative, sum.y), sum.z * sum.z * sum.z};
  };
  return sum_over_lanes(group, sum_windows, [](const P& p, const P& q) { return add(p, q); });
}

// ---- Multiplying any point of a NIST curve, in constant time, by the ladder of Hamburg, "Faster
// Montgomery and double-add ladders for short Weierstrass curves", 2020. At eight multiplications
// and three squarings for each bit it is as fast as a windowed method, but it needs no table, and
// on four lanes a step is only three multiplications deep.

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

// The numerator of the tangent's slope, whose denominator is 2y.
template <class Curve>
GBP_HD Fe<Curve> tangent_at(const Affine<Curve>& p) {
  return thrice(p.x * p.x - Fe<Curve>::one());
}

// Returns Q, from the ladder's last state and P = (x, y).
//
// The state implies P's own Jacobian coordinates. Comparing those with x and y gives z^3 and z^4,
// and so the z that the ladder left out.
template <class Curve, class F>
GBP_HD Point<Curve> recover_q(const LadderState<F>& state, const Affine<Curve>& p) {
  // This and the square of 2y are computed again, as keeping them would spill registers.
  F first_slope = tangent_at(p);
  first_slope = first_slope + first_slope;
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
  const F two_y = p.y + p.y;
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
  const F tangent = tangent_at(p);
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
  return recover_q(state, p);
}

}  // namespace gbp::detail::nist
