// The GPU entry point of every stage. Compiled by nvcc or hipcc, after the vendor's runtime header.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "gbp/base/kernel.hpp"
#include "gbp/detail/runtime.hpp"

namespace gbp::detail {

inline constexpr unsigned threads_per_block =
    128;  // a wave for each of a multiprocessor's schedulers

// Specialise for a stage that is faster when its registers are capped to fit more blocks. The
// numbers are for NVIDIA's cards, and count only where the wave `caps_registers`.
template <class Stage>
inline constexpr unsigned blocks_per_multiprocessor = 1;

// Requires at least one item.
template <class Stage>
constexpr std::uint32_t blocks_for(Stage /*stage*/, std::uint32_t items, int wave) {
  return (items - 1) / (threads_per_block / static_cast<unsigned>(lanes_of<Stage>(wave))) + 1;
}
template <class... Part>
constexpr std::uint32_t blocks_for(SideBySide<Part...> /*stage*/, std::uint32_t items, int wave) {
  return (blocks_for(Part{}, items * tasks_of<Part>(), wave) + ...);
}

// Groups are numbered in 32 bits, and blocks in 31.
template <class Stage>
inline constexpr std::uint32_t most_items = std::numeric_limits<std::uint32_t>::max();
template <class... Part>
inline constexpr std::uint32_t most_items<SideBySide<Part...>> =
    std::numeric_limits<std::int32_t>::max() / (tasks_of<Part>() + ...);

// Whole groups leave early, and a shuffle waits for none of them.
template <class Wave, class K, class Stage>
__device__ __forceinline__ void run_block(Stage /*stage*/, const Batch& batch, std::uint32_t block,
                                          bool is_first) {
  constexpr int width = lanes_of<Stage>(Wave::width);
  const std::uint32_t index = block * (threads_per_block / width) + threadIdx.x / width;
  if (index >= batch.count) return;
  run_stage<K, Stage>(WaveGroup<width, Wave>{threadIdx.x}, batch, index, is_first);
}

// Each part has a range of blocks, so no wave runs two parts.
template <class Wave, class K, class Part, class... Later>
__device__ __forceinline__ void run_block(SideBySide<Part, Later...> /*stage*/, const Batch& batch,
                                          std::uint32_t block, bool is_first) {
  constexpr int width = lanes_of<Part>(Wave::width);
  constexpr std::uint32_t tasks = tasks_of<Part>();
  if constexpr (sizeof...(Later) > 0) {
    const std::uint32_t own = blocks_for(Part{}, batch.count * tasks, Wave::width);
    if (block >= own)
      return run_block<Wave, K>(SideBySide<Later...>{}, batch, block - own, is_first);
  }
  const std::uint32_t group = block * (threads_per_block / width) + threadIdx.x / width;
  if (group / tasks >= batch.count) return;
  run_part<K, Part>(WaveGroup<width, Wave>{threadIdx.x}, batch, group / tasks,
                    static_cast<int>(group % tasks), is_first);
}

// False for a stage that only the kernel's FP64 form has.
template <class K, class Stage>
constexpr bool is_in_main_form() {
  bool found = false;
  const auto look = [&]<class Listed>(Listed, bool) { found |= std::is_same_v<Listed, Stage>; };
  for_each_stage<K>(Shape::throughput, look);
  for_each_stage<K>(Shape::latency, look);
  return found;
}
template <class K, class Stage>
inline constexpr bool needs_fp64 = !is_in_main_form<K, Stage>();

template <class Wave, class K, class Stage>
__global__ void __launch_bounds__(threads_per_block,
                                  Wave::caps_registers ? blocks_per_multiprocessor<Stage> : 1)
    stage_entry(const Batch batch, const bool is_first) {
  if constexpr (Wave::compiles_fp64_forms || !needs_fp64<K, Stage>) {
    run_block<Wave, K>(Stage{}, batch, blockIdx.x, is_first);
  }
}

// Queues each stage of the shape, until Wave::vet() refuses one or last_launch() reports a failure.
template <class Wave, class K, class Queue, class LastLaunch>
Outcome launch_stages(const Batch& batch, Shape shape, const DeviceInfo& info, Queue queue,
                      LastLaunch last_launch) {
  Outcome outcome;
  const auto launch = [&]<class Stage>(Stage stage, bool is_first) {
    if (batch.count > most_items<Stage>) outcome = {Status::too_large, "too many items"};
    if constexpr (Wave::vets_kernels) {
      if (outcome) outcome = Wave::template vet<K, Stage>();
    }
    if (!outcome) return;
    const std::uint32_t blocks = blocks_for(stage, batch.count, info.wave);
    stage_entry<Wave, K, Stage><<<blocks, threads_per_block, 0, queue>>>(batch, is_first);
    outcome = last_launch();
  };
  if constexpr (Wave::has_fp64_forms) {
    for_each_stage<K>(shape, info.fp64, launch);
  } else {
    for_each_stage<K>(shape, launch);
  }
  return outcome;
}

}  // namespace gbp::detail
