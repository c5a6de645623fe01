// Montgomery products of chosen numbers, which blinding keeps an RSA test from reaching.
#pragma once

#include <array>

#include "gbp/base/kernel.hpp"
#include "gbp/crypto/bn/lane_modulus.hpp"
#include "gbp/crypto/rsa/rsa.hpp"

namespace gbp::test {

using FullLayout = detail::LaneLayout<1536, 4>;     // the fullest columns
using WideLayout = detail::LaneLayout<1024, 8>;     // one lane is unused
using LongLayout = detail::LaneLayout<2048, 8>;     // all are used
using WidestLayout = detail::LaneLayout<2048, 32>;  // three digits in a lane

template <class S>
struct LaneProductKernel {
  using Natural = detail::Natural<S::bits>;
  struct In {
    detail::PreparedModulus<S::bits> m;
    Natural a, b;
  };
  struct Out {
    Natural product, square, square_of_difference;  // each divided by R
    Natural lagged;                                 // product^2 * b / R^2, on eight lanes only
  };
  using Scratch = std::array<detail::LaneBigInt<S>, 4>;

  struct Stage {
    static constexpr int lanes = S::lanes;

    template <class Group>
    GBP_HD static Status run(Group group, auto item) {
      auto& [room, a, b, x] = item.scratch();
      const detail::LaneModulus<S, Group> m{group, item.in().m, room};
      m.load(a, item.in().a);
      m.load(b, item.in().b);
      m.multiply(x, a, b);
      m.store(item.out().product, x);
      if constexpr (S::lanes == 8) {
        const auto fractions = m.template fractions<detail::pkcs1::lag>(x);
        auto power = a.read(group);
        auto factor = b.read(group);
        GBP_NO_UNROLL
        for (int turn = 0; turn < 2; ++turn) {
          power = m.in_registers().multiply_with_lag(power, factor, fractions);
          factor = power;
        }
        x.write(group, power);
        m.multiply(x, x, b);
        m.store(item.out().lagged, x);
      }
      m.subtract(b, a, b);
      GBP_NO_UNROLL
      for (int turn = 0; turn < 2; ++turn) {
        x.write(group, m.in_registers().square((turn == 0 ? a : b).read(group)));
        m.store(turn == 0 ? item.out().square : item.out().square_of_difference, x);
      }
      return Status::ok;
    }
  };
  using Throughput = Stages<Stage>;
};

}  // namespace gbp::test
