// Kernels that expose the insides of X25519 on any back end.
#pragma once

#include "gbp/crypto/x25519.hpp"

namespace gbp::test {

// Results are left unreduced, so that two back ends agree only if every carry does.
struct FieldKernel {
  using Fe = detail::curve25519::Fe;
  struct In {
    Fe a, b;
  };
  struct Out {
    Fe sum, difference, masked_sum, masked_difference, product, square, scaled, inverse, canonical;
  };
  static constexpr std::uint32_t factor = (1U << 25) - 1;  // the largest allowed

  GBP_HD static Status run(const In& in, Out& out) {
    const auto [a, b] = in;
    const auto minus = detail::ct::Mask::from_public(true);
    out = {a + b,         a - b,     add_or_subtract(a, b, ~minus), add_or_subtract(a, b, minus),
           a * b,         square(a), scale_and_add(a, factor, b),   invert(a),
           {canonical(a)}};
    return Status::ok;
  }
};

// Key generation's fixed-base multiplication, for a chosen private key.
struct PublicKeyKernel {
  using In = x25519::PrivateKey;
  using Out = x25519::PublicKey;
  using Table = detail::curve25519::BaseTable;

  template <int Lanes>
  struct Stage {
    static constexpr int lanes = Lanes;
    GBP_HD static Status run(auto group, auto item) {
      using namespace detail::curve25519;
      const detail::U256 u = public_key(group, item.table(), clamp(detail::to_limbs(item.in())));
      group.each([&](int lane) {
        if (lane == 0) item.out() = detail::to_bytes<Out>(u);
      });
      return Status::ok;
    }
  };
  using Throughput = Stages<Stage<1>>;
  using Latency = Stages<Stage<4>>;
};

}  // namespace gbp::test
