// What verification needs on edwards25519: decoding a point, and multiplying it. For public data
// only.
#pragma once

#include <array>
#include <cstddef>

#include "gbp/crypto/ec/curve25519/edwards25519.hpp"
#include "gbp/crypto/ec/parallel_products.hpp"

namespace gbp::detail::curve25519 {

struct VartimeTable {
  BaseMultiples<public_window> base;
  Fe root_of_minus_one;

  void build() {
    base.build();
    const Fe two{{2}};  // not a square, so its power (p - 1)/4 squares to -1
    root_of_minus_one = square(power_for_root(two)) * two;
  }
};

struct Decoded {
  Point point;
  bool on_curve;
};

// RFC 8032, section 5.1.3, but as lenient as OpenSSL: y may be p or more, and x = 0 may have a
// sign.
GBP_HD Decoded decode_vartime(const VartimeTable& table, const U256& bits) {
  const Fe one{{1}};
  Fe y{bits};
  y.limbs[7] &= low_31_bits;
  const Fe yy = square(y);
  const Fe u = yy - one;
  const Fe v = yy * table.base.d + one;

  Fe x = u * power_for_root(u * v);  // if u/v is a square, v x^2 is u or -u
  const Fe vxx = v * square(x);
  const ct::Mask needs_turn = is_zero(vxx + u);
  x = select(needs_turn, x * table.root_of_minus_one, x);
  x = select(ct::Mask::from_low_bit(canonical(x)[0] ^ bits[7] >> 31), Fe{} - x, x);
  return {{x, y, one, x * y}, (needs_turn | is_zero(vxx - u)).declassify()};  // all of it is public
}

// A sum or a double before its last multiplications: the point (e/g, h/f). The names are those of
// RFC 8032, section 5.1.4.
struct Unfinished {
  Fe e, f, g, h;
};

GBP_HD Point finish(auto group, const Unfinished& p) {
  const auto [x, y, z, t] = parallel_products(group, Product{p.e, p.f}, Product{p.g, p.h},
                                              Product{p.f, p.g}, Product{p.e, p.h});
  return {x, y, z, t};
}

GBP_HD Unfinished twice(auto group, const Unfinished& p) {
  const auto [x, y, z] =
      parallel_products(group, Product{p.e, p.f}, Product{p.g, p.h}, Product{p.f, p.g});
  const auto [a, b, zz, both] =
      parallel_products(group, Square{x}, Square{y}, Square{z}, Square{x + y});
  const Fe h = a + b;
  const Fe g = a - b;
  return {h - both, zz + zz + g, g, h};
}

// Any point, ready to be added: y + x, y - x, 2z and 2dt.
struct alignas(16) Summand {
  Fe sum, difference, two_z, two_dt;
};

GBP_HD Summand to_summand(const Point& p, const Fe& two_d) {
  return {p.y + p.x, p.y - p.x, p.z + p.z, p.t * two_d};
}

// p - q where `minus` is set, else p + q.
GBP_HD Unfinished add_or_subtract(auto group, const Point& p, const Summand& q, ct::Mask minus) {
  const auto [a, b, c, d] =
      parallel_products(group, Product{p.y - p.x, select(minus, q.sum, q.difference)},
                        Product{p.y + p.x, select(minus, q.difference, q.sum)},
                        Product{p.t, q.two_dt}, Product{p.z, q.two_z});
  return {b - a, add_or_subtract(d, c, ~minus), add_or_subtract(d, c, minus), b + a};
}

// 0 to 8 times a point: every magnitude of a signed 4-bit window.
using SmallMultiples = std::array<Summand, 9>;

GBP_HD void fill(auto group, SmallMultiples& multiples, const Point& p, const Fe& two_d) {
  const Summand step = to_summand(p, two_d);
  store(group, multiples[0], {{{1}}, {{1}}, {{2}}, {}});
  store(group, multiples[1], step);
  Point multiple = p;
  GBP_NO_UNROLL
  for (std::size_t i = 2; i < multiples.size(); ++i) {
    multiple = finish(group, add_or_subtract(group, multiple, step, ct::Mask::from_public(false)));
    store(group, multiples[i], to_summand(multiple, two_d));
  }
  group.sync();
}

// -scalar times the point of `multiples`, for a scalar below 2^255. Every item takes the same
// steps, where sliding windows would make a wave diverge.
GBP_HD Point multiply_negated_vartime(auto group, const SmallMultiples& multiples, U256 scalar) {
  constexpr int window = 4;
  Unfinished sum{{{0}}, {{1}}, {{1}}, {{1}}};
  GBP_NO_UNROLL
  for (int done = 0; done < 256; done += window) {
    GBP_NO_UNROLL
    for (int doublings = done == 0 ? 0 : window; doublings > 0; --doublings)
      sum = twice(group, sum);
    const Digit digit = signed_digit<window>(scalar[7] >> (31 - window));
    sum = add_or_subtract(group, finish(group, sum), multiples[digit.magnitude], ~digit.negative);
    scalar = shift_left(scalar, window);
  }
  return finish(group, sum);
}

}  // namespace gbp::detail::curve25519
