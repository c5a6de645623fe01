// The RSA primitives (RFC 8017, section 5) as stages and kernels.
#pragma once

#include <array>
#include <cstddef>

#include "gbp/crypto/bn/rns_power.hpp"
#include "gbp/crypto/bn/rns_warpgroup_power.hpp"
#include "gbp/crypto/rsa/tensor_stage.hpp"

namespace gbp::detail::pkcs1 {

template <class S>
struct PublicStage {
  static constexpr int lanes = S::lanes;
  using Workspace = PublicWorkspace<S>;

  template <class Group>
  GBP_HD static Status run(Group group, auto item) {
    const auto& key = key_of<PublicKey<S::bits>>(item);
    auto& work = workspace_of<Workspace>(item);
    const LaneModulus<S, Group> n{group, key.n, work.n};
    n.load_r_squared(work.r_squared, key.n, work.spare);
    work.raise(n, item.in().x, key.e);
    write_power(group, item.out(), work.power);
    wipe_workspace<Workspace>(group, item);
    return Status::ok;
  }
};

// The private operation for a device without tensor cores. All of it, and the wipe of its scratch,
// are one stage. Anything that is queued behind a long kernel holds up other streams that share its
// hardware queue.
//
// `S` is the LaneLayout of numbers modulo n. Half of the lanes run `Method` modulo each prime.
template <class S, class Method>
class PrivateStage {
  static constexpr int bits = S::bits;
  using Key = PrivateKey<bits>;
  using HalfLayout = typename Method::Layout;

  struct HalfWorkspace : PrimeWorkspace<HalfLayout> {
    typename Method::Table table;
    Natural<bits / 2> exponent, power;
  };

 public:
  static constexpr int lanes = 2 * Method::lanes;

  struct Workspace : BlindedItem<S> {
    std::array<HalfWorkspace, 2> halves;
  };

  template <class Group>
  GBP_HD static Status run(Group group, auto item) {
    const Key& key = key_of<Key>(item);
    auto& work = workspace_of<Workspace>(item);
    work.blind(group, item.in(), key.public_key);
    split<2>(group, [&](auto half_group, int part) {
      const auto half = static_cast<std::size_t>(part);
      exponentiate(half_group, key.halves[half], work.blinded, work.halves[half]);
    });
    group.sync();
    const bool is_right =
        work.finish(group, item.in(), key, work.halves[0].power, work.halves[1].power);
    if (is_right) write_power(group, item.out(), work.result);
    wipe_workspace<Workspace>(group, item);
    return is_right ? Status::ok : Status::wrong_result;
  }

 private:
  template <class Group>
  GBP_HD static void exponentiate(Group group, const typename Key::Half& key,
                                  const Natural<bits>& y, HalfWorkspace& work) {
    auto& one = work.table[0];
    auto& base = work.table[1];
    const auto prime = work.load(group, key.prime);
    work.reduce(prime, base, y);
    prime.load_power_of_two(work.spare, 0);
    prime.multiply(one, work.spare, work.r_squared);
    for_each_index(group, key.exponent.size(),
                   [&](std::size_t i) { work.exponent[i] = key.exponent[i]; });
    Method::raise(prime, work.table, work.exponent);
    prime.multiply(base, work.table[0], work.spare);
    prime.store(work.power, base);
  }
};

// ---- The kernels: how the stages are laid out over lanes, for each size and shape

// The fewest lanes whose registers hold a number are the fastest, as each row of a product has a
// fixed cost.
template <int Bits>
using Whole = LaneLayout<Bits, Bits == 4096 ? 16 : 8>;

template <int Bits>
using NarrowStage =
    PrivateStage<Whole<Bits>, FixedWindows<LaneLayout<Bits / 2, Whole<Bits>::lanes / 2>, 4>>;

// How many rows late multiply_with_lag adds a multiple, which hides a shuffle's latency.
inline constexpr std::size_t lag = 2;

template <int Bits>
using WideStage =
    PrivateStage<LaneLayout<Bits, 16>, SquaresBesideProducts<LaneLayout<Bits / 2, 8>, lag>>;

// For throughput, a multiprocessor has twelve waves, which leaves each lane 168 registers. For
// latency, a block has only four items, so that a small batch spreads over the card.
template <int Bits, int Lanes, class Geometry, int Blocks>
using TensorThroughput =
    TensorStage<LaneLayout<Bits, Lanes>, RnsPower<RnsWindows<Bits / 2>, Geometry>, Blocks>;
template <int Bits, class Geometry>
using TensorLatency =
    TensorStage<LaneLayout<Bits, 32>, RnsPower<RnsSquaresBesideProducts<Bits / 2>, Geometry>, 1>;
// A block of warpgroups has 32 items, whose tables fit the cache only with windows of two bits.
template <int Bits, u32 PartsOfBase, int Blocks>
using WarpgroupThroughput =
    TensorStage<Whole<Bits>, RnsWarpgroupPower<RnsWindows<Bits / 2, 2, 2>, PartsOfBase>, Blocks>;

template <int Bits>
struct TensorStages;
template <>
struct TensorStages<2048> {
  using Throughput = TensorThroughput<2048, 8, RnsGeometry<3, 2, 5, 3, 5>, 2>;
  using Latency = TensorLatency<2048, RnsGeometry<3, 1, 5, 3, 5>>;
  using OnWarpgroups = WarpgroupThroughput<2048, 1, 2>;
};
template <>
struct TensorStages<3072> {
  using Throughput = TensorThroughput<3072, 16, RnsGeometry<6, 2, 7, 4, 7>, 1>;
  using Latency = TensorLatency<3072, RnsGeometry<4, 1, 7, 4, 7>>;
  using OnWarpgroups = WarpgroupThroughput<3072, 2, 1>;
};
template <>
struct TensorStages<4096> {  // whose matrices and tiles would not fit a block's shared memory
  using Throughput = TensorThroughput<4096, 16, RnsGeometry<6, 2, 7, 0, 9>, 1>;
  using Latency = TensorLatency<4096, RnsGeometry<6, 1, 7, 0, 8>>;
};

// The size is an odd multiple of 64 bytes. Two items' tables are then in different banks of the
// cache, which serves both at once.
template <class... Stage>
constexpr std::size_t chunks_for() {
  std::size_t most = 0;
  for (const std::size_t size : {sizeof(typename Stage::Workspace)...})
    most = size > most ? size : most;
  return ((most + 63) / 64 | 1) * 64 / sizeof(Chunk);
}

template <class... Stage>
using ScratchFor = std::array<Chunk, chunks_for<Stage...>()>;

template <int Bits>
struct PrivateKernel {
  using In = PrivateInput<Bits>;
  using Out = Power<Bits>;
  using Table = RnsBases<Bits / 2>;
  using OnTensorCores = TensorStages<Bits>;
  using Scratch = ScratchFor<NarrowStage<Bits>, WideStage<Bits>, typename OnTensorCores::Throughput,
                             typename OnTensorCores::Latency>;
  static constexpr bool wipes_scratch = true;

  using Throughput = Stages<NarrowStage<Bits>>;
  using Latency = Stages<WideStage<Bits>>;
};

template <int Bits>
struct PublicKernel {
  using Stage = PublicStage<Whole<Bits>>;
  using In = PublicInput<Bits>;
  using Out = Power<Bits>;
  using Scratch = ScratchFor<Stage>;
  static constexpr bool wipes_scratch = true;
  using Throughput = Stages<Stage>;
};

}  // namespace gbp::detail::pkcs1
