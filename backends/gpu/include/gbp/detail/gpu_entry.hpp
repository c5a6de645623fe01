// The GPU entry point of every stage. Compiled by nvcc or hipcc, after the vendor's runtime header.
#pragma once

#include <cstdint>

#include "gbp/base/kernel.hpp"
#include "gbp/runtime.hpp"

namespace gbp::detail {

inline constexpr unsigned threads_per_block =
    128;  // a wave for each of a multiprocessor's schedulers

// Specialise for a stage that is faster when its registers are capped to fit more blocks.
template <class Stage>
inline constexpr unsigned blocks_per_multiprocessor = 1;

template <class Wave, class K, class Stage>
__global__ void __launch_bounds__(threads_per_block, blocks_per_multiprocessor<Stage>)
    stage_entry(const Batch batch, const bool is_first) {
  constexpr int width = lanes_of<Stage>(Wave::width);
  const std::uint32_t index = blockIdx.x * (threads_per_block / width) + threadIdx.x / width;
  if (index >= batch.count) return;  // whole groups leave, and a shuffle waits for none of them
  run_stage<K, Stage>(WaveGroup<width, Wave>{threadIdx.x}, batch, index, is_first);
}

// Queues each stage of the shape, until last_launch() reports a failure.
template <class Wave, class K, class Queue, class LastLaunch>
Outcome launch_stages(const Batch& batch, Shape shape, const DeviceInfo& info, Queue queue,
                      LastLaunch last_launch) {
  Outcome outcome;
  const auto launch = [&]<class Stage>(Stage, bool is_first) {
    if (!outcome) return;
    const auto items_per_block =
        threads_per_block / static_cast<unsigned>(lanes_of<Stage>(info.wave));
    const unsigned blocks = (batch.count - 1) / items_per_block + 1;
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
