// How the RSA stages are laid out over lanes, for each size, unit and shape.
#pragma once

#include <array>
#include <cstddef>

#include "gbp/crypto/rsa/rsa.hpp"

namespace gbp::detail::pkcs1 {

// The fewest lanes whose registers hold a prime are the fastest, as each row of a product has a
// fixed cost. On an H200, RSA-2048's FP64 exponentiations run at 1.34 M/s on two, and 1.24 on four.
template <int Bits, class Unit>
inline constexpr int prime_lanes = (Bits == 4096 ? 4 : 2) * (Unit::bits > 32 ? 1 : 2);

template <int Bits, class Unit>
using Whole = LaneLayout<Unit, Bits, 2 * prime_lanes<Bits, Unit>>;

template <int Bits, class Unit>
using NarrowStage =
    PrivateStage<Whole<Bits, Unit>,
                 FixedWindows<LaneLayout<Unit, Bits / 2, prime_lanes<Bits, Unit>>, 4>>;

// How many rows late multiply_with_lag adds a multiple. The shorter a row is, the more of them it
// takes to hide a shuffle's latency. On an H200 a lone FP64 item takes 1.22 ms with a lag of 2
// and 1.18 with 3 for RSA-2048, but 2.88 and 2.93 for RSA-3072.
template <int Bits, class Unit>
inline constexpr std::size_t lag = Bits == 2048 && Unit::bits > 32 ? 3 : 2;

template <int Bits, class Unit>
using WideStage =
    PrivateStage<LaneLayout<IntegerUnit, Bits, 16>,
                 SquaresBesideProducts<LaneLayout<Unit, Bits / 2, 8>, lag<Bits, Unit>>>;

template <class... Stage>
constexpr std::size_t chunks_for() {
  std::size_t most = 0;
  for (const std::size_t size : {sizeof(typename Stage::Workspace)...}) {
    most = size > most ? size : most;
  }
  return most / sizeof(Chunk);
}

template <class... Stage>
using ScratchFor = std::array<Chunk, chunks_for<Stage...>()>;

template <int Bits>
struct PrivateKernel {
  using In = PrivateInput<Bits>;
  using Out = Power<Bits>;
  using Scratch = ScratchFor<NarrowStage<Bits, IntegerUnit>, NarrowStage<Bits, FloatUnit>,
                             WideStage<Bits, IntegerUnit>, WideStage<Bits, FloatUnit>>;
  static constexpr bool wipes_scratch = true;

  using Throughput = Stages<NarrowStage<Bits, IntegerUnit>>;
  using Latency = Stages<WideStage<Bits, IntegerUnit>>;
  struct Fp64 {
    using Throughput = Stages<NarrowStage<Bits, FloatUnit>>;
    using Latency = Stages<WideStage<Bits, FloatUnit>>;
  };
};

template <int Bits>
struct PublicKernel {
  using Stage = PublicStage<Whole<Bits, IntegerUnit>>;
  using In = PublicInput<Bits>;
  using Out = Power<Bits>;
  using Scratch = ScratchFor<Stage>;
  static constexpr bool wipes_scratch = true;
  using Throughput = Stages<Stage>;
};

}  // namespace gbp::detail::pkcs1
