// Blocks: several waves that work on several items together, as tensor cores need. Every wave runs
// the same stage, and is given
//
//   block.wave()               its own group of 32 lanes: see lanes.hpp
//   block.index()              which wave of the block it is
//   block.sync()               waits for all the waves, and orders their memory accesses
//   block.arrive(b)            says that this wave has reached the barrier b, from 0 to 3
//   block.arrive_and_wait(b)   the same, and then waits until all have, as sync() does
//
// A GPU runs it as a ThreadBlock. The tests run it on the host too, with a thread for each wave.
#pragma once

#include "gbp/base/kernel.hpp"

namespace gbp::detail {

inline constexpr int block_wave_width = 32;

// The only stage of a shape, which a block of `waves` waves runs for up to `items` items. Its
// `run<Kernel>(block, shared, batch, first)` gives a status to each of those from index `first` on.
// `shared` is memory that the block has to itself, and must wipe.
template <class Stage>
concept BlockStage = requires {
  typename Stage::Shared;
  Stage::waves;
  Stage::items;
};

// A kernel's `OnTensorCores` has a BlockStage for `Throughput` and one for `Latency`. A card that
// has tensor cores runs those in place of the kernel's own stages.
template <class K>
concept HasTensorForm = BlockStage<typename K::OnTensorCores::Throughput> &&
                        BlockStage<typename K::OnTensorCores::Latency>;

// A built-in kernel may also have one called `OnWarpgroups`, and must then be listed in the CUDA
// back end's warpgroups.cu. A Hopper card (sm_90) runs that in place of `Throughput`.
template <class K>
concept HasWarpgroupForm = BlockStage<typename K::OnTensorCores::OnWarpgroups>;

}  // namespace gbp::detail
