// The GPU entry point of every stage. Compiled by nvcc or hipcc, after the vendor's runtime header.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "gbp/base/block.hpp"
#include "gbp/detail/runtime.hpp"

namespace gbp::detail {

// One wave for each of a multiprocessor's four schedulers.
inline constexpr unsigned threads_per_block = 128;

// Specialise this for a stage that is faster when its registers are capped so that more blocks fit.
// The numbers are tuned for NVIDIA's cards, and apply only where Wave::caps_registers is set.
template <class Stage>
inline constexpr unsigned blocks_per_multiprocessor = 1;

// The blocks that a launch of the stage needs. Requires at least one item.
template <class Stage>
constexpr std::uint32_t blocks_for(Stage /*stage*/, std::uint32_t items, int wave) {
  return (items - 1) / (threads_per_block / static_cast<unsigned>(lanes_of<Stage>(wave))) + 1;
}
template <class... Part>
constexpr std::uint32_t blocks_for(SideBySide<Part...> /*stage*/, std::uint32_t items, int wave) {
  return (blocks_for(Part{}, items * tasks_of<Part>(), wave) + ...);
}

// The largest batch of a stage, given that groups are numbered in 32 bits and blocks in 31.
template <class Stage>
inline constexpr std::uint32_t most_items = std::numeric_limits<std::uint32_t>::max();
template <class... Part>
inline constexpr std::uint32_t most_items<SideBySide<Part...>> =
    std::numeric_limits<std::int32_t>::max() / (tasks_of<Part>() + ...);

// Runs one block of a stage. Lanes past the end of the batch return at once. That is safe because
// they are whole groups, and a shuffle does not wait for lanes that have exited.
template <class Wave, class K, class Stage>
__device__ __forceinline__ void run_block(Stage /*stage*/, const Batch& batch, std::uint32_t block,
                                          bool is_first) {
  constexpr int width = lanes_of<Stage>(Wave::width);
  const std::uint32_t index = block * (threads_per_block / width) + threadIdx.x / width;
  if (index >= batch.count) return;
  run_stage<K, Stage>(WaveGroup<width, Wave>{threadIdx.x}, batch, index, is_first);
}

// Each part of a SideBySide stage has its own range of blocks, so that no wave runs two parts.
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

// Runs the waves of a block side by side. See gbp/base/block.hpp.
template <class Wave, int Waves>
class ThreadBlock {
 public:
  [[nodiscard]] __device__ WaveGroup<block_wave_width, Wave> wave() const {
    return WaveGroup<block_wave_width, Wave>{Wave::thread()};
  }
  // The shuffle tells the compiler that a whole wave takes the same branches on this.
  [[nodiscard]] __device__ int index() const {
    return static_cast<int>(Wave::shuffle(Wave::thread() / block_wave_width, 0, block_wave_width));
  }
  __device__ void sync() const { __syncthreads(); }
  // The hardware's barrier 0 is that of sync().
  __device__ void arrive(unsigned barrier) const { Wave::template arrive<threads>(barrier + 1); }
  __device__ void arrive_and_wait(unsigned barrier) const {
    Wave::template arrive_and_wait<threads>(barrier + 1);
  }

 private:
  static constexpr int threads = Waves * block_wave_width;
};

template <class Wave, class K, BlockStage Stage>
__global__ void __launch_bounds__(Stage::waves* block_wave_width, Stage::blocks)
    block_stage_entry(const Batch batch) {
  __shared__ typename Stage::Shared shared;
  Stage::template run<K>(ThreadBlock<Wave, Stage::waves>{}, shared, batch,
                         blockIdx.x * Stage::items);
}

template <class Wave, class K, class Stage>
__global__ void __launch_bounds__(threads_per_block,
                                  Wave::caps_registers ? blocks_per_multiprocessor<Stage> : 1)
    stage_entry(const Batch batch, const bool is_first) {
  run_block<Wave, K>(Stage{}, batch, blockIdx.x, is_first);
}

// Queues one launch of `Entry`, unless it is refused.
template <class Wave, auto Entry, std::size_t SharedBytes = 0, class... Arguments>
Outcome launch_entry(std::uint32_t blocks, unsigned threads, Stream stream,
                     Arguments... arguments) {
  if constexpr (Wave::checks_local_memory) {
    if (const Outcome checked = Wave::template check_local_memory<Entry>(); !checked)
      return checked;
  }
  Entry<<<blocks, threads, SharedBytes, static_cast<typename Wave::Queue>(stream.queue)>>>(
      arguments...);
  return Wave::take_last_error();
}

// Queues each stage of the shape on the stream, and stops at the first that fails or is refused.
// `Wave` is CudaWave or HipWave.
template <class Wave, class K>
Outcome launch_stages(const Batch& batch, Shape shape, [[maybe_unused]] const DeviceInfo& info,
                      Stream stream) {
  static_cast<void>(Wave::take_last_error());  // forgets this thread's earlier failures
  if constexpr (Wave::has_tensor_cores && HasTensorForm<K>) {
    const auto launch = [&]<class Stage>(Stage) {
      return launch_entry<Wave, &block_stage_entry<Wave, K, Stage>>(
          (batch.count - 1) / Stage::items + 1, Stage::waves * block_wave_width, stream, batch);
    };
    return shape == Shape::latency ? launch(typename K::OnTensorCores::Latency{})
                                   : launch(typename K::OnTensorCores::Throughput{});
  } else {
    Outcome outcome;
    const auto launch = [&]<class Stage>(Stage stage, bool is_first) {
      if (batch.count > most_items<Stage>) outcome = {Status::too_large, "too many items"};
      if (!outcome) return;
      outcome = launch_entry<Wave, &stage_entry<Wave, K, Stage>>(
          blocks_for(stage, batch.count, info.wave), threads_per_block, stream, batch, is_first);
    };
    if constexpr (Wave::has_fp64_forms) {
      for_each_stage<K>(shape, info.fp64, launch);
    } else {
      for_each_stage<K>(shape, launch);
    }
    return outcome;
  }
}

}  // namespace gbp::detail
