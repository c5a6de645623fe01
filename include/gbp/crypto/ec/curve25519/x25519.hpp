// X25519 (RFC 7748): its byte strings and its two kernels.
#pragma once

#include "gbp/base/kernel.hpp"
#include "gbp/crypto/ec/curve25519/edwards25519.hpp"
#include "gbp/crypto/ec/curve25519/montgomery25519.hpp"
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
