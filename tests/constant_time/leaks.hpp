// Planted leaks, which each checker must report.
#pragma once

#include <array>

#include "gbp/base/kernel.hpp"
#include "gbp/crypto/random/chacha20.hpp"

namespace gbp::test {

struct LeakByBranch {
  using In = Draw;
  using Out = detail::U256;

  GBP_HD static Status run(const Draw& draw, Out& out) {
    out = detail::to_limbs(draw.seed);
    if (draw.seed[0] % 2 == 1) out = detail::expand(draw).low;
    return Status::ok;
  }
};

// For the host alone: a GPU has no instruction that divides.
struct LeakByDivision {
  using In = Draw;
  using Out = detail::U256;

  static Status run(const Draw& draw, Out& out) {
    out = {~0U / (draw.index | 1)};
    return Status::ok;
  }
};

struct LeakByAddress {
  using In = Draw;
  using Out = detail::U256;
  struct Table {
    std::array<Out, 256> rows;
    void build() { rows.fill({1}); }
  };

  struct Stage {
    static constexpr int lanes = 1;
    GBP_HD static Status run(auto group, auto item) {
      store(group, item.out(), item.table().rows[item.in().seed[0]]);
      return Status::ok;
    }
  };
  using Throughput = Stages<Stage>;
};

}  // namespace gbp::test
