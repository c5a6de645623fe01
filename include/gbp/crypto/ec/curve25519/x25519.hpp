// X25519 (RFC 7748): its byte strings, its ladder and its two kernels.
#pragma once

#include <cstddef>

#include "gbp/base/kernel.hpp"
#include "gbp/crypto/ec/curve25519/edwards25519.hpp"
#include "gbp/crypto/random/chacha20.hpp"

namespace gbp::x25519 {

using PrivateKey = Bytes<32, struct X25519PrivateKey>;
using PublicKey = Bytes<32, struct X25519PublicKey>;
using SharedSecret = Bytes<32, struct X25519SharedSecret>;

struct KeyPair {
  PrivateKey private_key;
  PublicKey public_key;
};

struct Exchange {
  PrivateKey mine;
  PublicKey theirs;
};

}  // namespace gbp::x25519

namespace gbp::detail::curve25519 {

// ---- The Montgomery ladder (section 5), on one lane and on eight

inline constexpr u32 a24 = (486662 - 2) / 4;

// The u-coordinate x/z. The point at infinity has z = 0.
struct Fraction {
  Fe x;
  Fe z;
};

// Infinity gives 0, as RFC 7748 has it.
GBP_HD U256 to_affine(const Fraction& point) { return canonical(point.x * invert(point.z)); }

// Calls step(swap) for bits 254 down to 0 of a secret scalar below 2^255, where `swap` says that
// the bit differs from the one above. For an even scalar the swaps cancel out.
template <class Step>
GBP_HD void for_each_swap(const U256& scalar, Step step) {
  U256 swaps{};
  GBP_UNROLL
  for (std::size_t i = 0; i < 8; ++i) {
    swaps[i] = scalar[i] ^ (scalar[i] << 1 | (i > 0 ? scalar[i - 1] >> 31 : 0));
  }
  GBP_NO_UNROLL
  for (int bit = 255; bit > 0; --bit) {
    step(ct::Mask::from_top_bit(swaps[7]));
    swaps[7] <<= 1;
    if (bit % 32 == 0) {  // moving the words up, unlike indexing them, keeps them in registers
      GBP_UNROLL
      for (std::size_t i = 7; i > 0; --i) swaps[i] = swaps[i - 1];
    }
  }
}

// scalar * u, for an even scalar below 2^255. The differential addition is symmetric in its two
// points, so the RFC's conditional swap comes down to choosing which one is doubled.
//
// It multiplies on the integer unit. On the FP64 unit a step takes 1,819 instructions, 660 of them
// FP64, against 1,077 here. On an H100 that was slower, both alone and when 40% of the blocks ran
// it beside this one.
GBP_HD Fraction ladder(const U256& scalar, const Fe& u) {
  Fraction twice{{{1}}, {{0}}};
  Fraction sum{u, {{1}}};
  for_each_swap(scalar, [&](ct::Mask swap) {
    const Fe a = twice.x + twice.z;
    const Fe b = twice.x - twice.z;
    const Fe c = sum.x + sum.z;
    const Fe d = sum.x - sum.z;
    const Fe da = d * a;
    const Fe cb = c * b;
    const Fe aa = square(select(swap, c, a));
    const Fe bb = square(select(swap, d, b));
    const Fe e = aa - bb;
    sum = {square(da + cb), u * square(da - cb)};
    twice = {aa * bb, e * scale_and_add(e, a24, aa)};
  });
  return twice;
}

// The same on eight lanes, two multiplications deep a step instead of nine. Lanes 4 to 7 carry u
// times what lanes 0 to 3 do, which takes the multiplication by u off the critical path:
//
//   lane       0          1                    2          3
//   point      twice.x    twice.z              sum.x      sum.z
//   summed     A          B                    C          D
//   product    AA         BB                   CB         DA
//   mixed      unused     E                    S = DA+CB  T = CB-DA
//   point      BB * AA    (AA + a24 E) * E     S * S      T * uT
//   lane + 4   uBB * AA   (uAA + a24 uE) * E   uS * S     uT * uT
template <class Group>
GBP_HD Fraction ladder(Group group, const U256& scalar, const Fe& u) {
  static_assert(Group::width == 8);
  const auto neighbour = [](int lane) { return lane ^ 1; };
  const auto is_odd = [](int lane) { return ct::Mask::from_public(lane % 2 == 1); };
  const auto is = [](int lane, int role) { return ct::Mask::from_public(lane % 4 == role); };

  auto point = group.each([&](int lane) {
    return select(is(lane, 2), u, Fe{{lane % 4 == 1 ? 0U : 1U}}) *
           select(ct::Mask::from_public(lane < 4), Fe{{1}}, u);
  });
  for_each_swap(scalar, [&](ct::Mask swap) {
    auto other = group.shuffle(point, neighbour);
    auto summed = group.each(
        [&](int lane) { return add_or_subtract(other[lane], point[lane], is_odd(lane)); });
    other = group.shuffle(summed, [](int lane) { return lane ^ 2; });
    summed = group.each([&](int lane) { return select(swap, other[lane], summed[lane]); });

    other = group.shuffle(summed, [](int lane) { return (lane ^ lane / 2) & 1; });  // A B B A
    const auto product = group.each([&](int lane) { return summed[lane] * other[lane]; });

    other = group.shuffle(product, neighbour);
    const auto mixed = group.each(
        [&](int lane) { return add_or_subtract(other[lane], product[lane], is_odd(lane)); });
    const auto right = group.shuffle(
        group.each([&](int lane) { return select(is(lane, 0), product[lane], mixed[lane]); }),
        [](int lane) { return lane % 4 == 3 ? 7 : lane % 4; });
    point = group.each([&](int lane) {
      const Fe scaled = scale_and_add(mixed[lane], is_odd(lane).bits() & a24, other[lane]);
      return select(ct::Mask::from_public(lane % 4 < 2), scaled, mixed[lane]) * right[lane];
    });
  });
  return {group.broadcast(point, 0), group.broadcast(point, 1)};
}

// ---- The kernels

// X25519(scalar, 9) by way of the Edwards curve, where u = (1 + y) / (1 - y).
GBP_HD U256 public_key(auto group, const BaseTable& table, const U256& clamped_scalar) {
  const Point point = multiply_base(group, table, clamped_scalar);
  return to_affine({point.z + point.y, point.z - point.y});
}

template <int Lanes>
struct KeygenStage {
  static constexpr int lanes = Lanes;

  GBP_HD static Status run(auto group, auto item) {
    const U256 scalar = clamp(expand(item.in()).low);
    const U256 u = public_key(group, item.table(), scalar);
    store(group, item.out(),
          {to_bytes<x25519::PrivateKey>(scalar), to_bytes<x25519::PublicKey>(u)});
    return Status::ok;
  }
};

struct KeygenKernel {
  using In = Draw;
  using Out = x25519::KeyPair;
  using Table = BaseTable;
  using Throughput = Stages<KeygenStage<1>>;
  using Latency = Stages<KeygenStage<4>>;
};

// The function X25519, on one lane or on eight. The result is zero exactly when `point` has small
// order, whatever the scalar.
template <class Group>
GBP_HD U256 multiply_u(Group group, const U256& any_scalar, const U256& point) {
  const U256 scalar = clamp(any_scalar);
  Fe u{point};
  u.limbs[7] &= low_31_bits;
  if constexpr (Group::width == 1) {
    return to_affine(ladder(scalar, u));
  } else {
    return to_affine(ladder(group, scalar, u));
  }
}

template <int Lanes>
struct DeriveStage {
  static constexpr int lanes = Lanes;

  GBP_HD static Status run(auto group, auto item) {
    const U256 secret = multiply_u(group, to_limbs(item.in().mine), to_limbs(item.in().theirs));
    store(group, item.out(), to_bytes<x25519::SharedSecret>(secret));
    // This says only that the peer's point has small order.
    return ct::all_zero(secret).declassify() ? Status::invalid_input : Status::ok;
  }
};

struct DeriveKernel {
  using In = x25519::Exchange;
  using Out = x25519::SharedSecret;
  using Throughput = Stages<DeriveStage<1>>;
  using Latency = Stages<DeriveStage<8>>;
};

}  // namespace gbp::detail::curve25519
