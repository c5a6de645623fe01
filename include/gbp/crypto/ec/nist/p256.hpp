// The two moduli of P-256 (SP 800-186, section 3.2.1.3).
#pragma once

#include <cstddef>

#include "gbp/crypto/bn/residue.hpp"

namespace gbp::detail::nistp256 {

// p = 2^256 - 2^224 + 2^192 + 2^96 - 1.
struct Prime {
  GBP_HD static constexpr U256 value() { return {~0U, ~0U, ~0U, 0, 0, 0, 1, ~0U}; }

  // a / 2^256 mod p, at most p, by additions alone. As p = -1 mod 2^64, adding q * p clears the low
  // 64 bits q. What is left is a / 2^64 + q * 2^32 + q * (2^64 - 2^32 + 1) * 2^128, below 2^256.
  GBP_HD static U256 divide_by_radix(U256 a) {
    GBP_UNROLL
    for (int round = 0; round < 4; ++round) {
      SubtractChain less;
      const U256 multiple{0,
                          a[0],
                          a[1],
                          0,
                          a[0],
                          less.subtract(a[1], a[0]),
                          less.subtract(a[0], a[1]),
                          less.subtract(a[1], 0)};
      AddChain chain;
      a[0] = a[2];
      GBP_UNROLL
      for (std::size_t i = 1; i < 8; ++i) a[i] = chain.add(i < 6 ? a[i + 2] : 0, multiple[i]);
    }
    return a;
  }
};

// n, the number of points.
struct Order {
  GBP_HD static constexpr U256 value() {
    return {0xfc632551, 0xf3b9cac2, 0xa7179e84, 0xbce6faad, ~0U, ~0U, 0, ~0U};
  }
};

using Fe = Residue<Prime>;
using Scalar = Residue<Order>;

// Whether 0 < k < n.
GBP_HD ct::Mask is_proper_scalar(const U256& k) {
  return is_less(k, Order::value()) & ~ct::all_zero(k);
}

}  // namespace gbp::detail::nistp256
