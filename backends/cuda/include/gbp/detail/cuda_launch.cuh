// The part of gbp/gpu_kernel.cuh that is for nvcc.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>

#include "gbp/detail/cuda_runtime.hpp"
#include "gbp/detail/gpu_entry.cuh"

namespace gbp::detail {

using CompilersRuntime = CudaRuntime;

// What the kernels' entry point needs to know of an NVIDIA warp and of CUDA's launches.
struct CudaWave {
  using Queue = cudaStream_t;
  static constexpr int width = 32;
  static constexpr bool has_fp64_forms = true;

  // Whether every card that this is compiled for can multiply tiles of bytes.
#ifdef GBP_PORTABLE_ARITHMETIC
  static constexpr bool has_tensor_cores = false;
#else
  static constexpr bool has_tensor_cores = std::min({__CUDA_ARCH_LIST__}) >= 800;
#endif

  // For cards after sm_100, the assembler needs more registers for the same code. The capped stages
  // would spill there, so the caps are lifted.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ > 1000
  static constexpr bool caps_registers = false;
#else
  static constexpr bool caps_registers = true;
#endif

  // Set for gbp's own kernels, which handle secrets.
#ifdef GBP_REFUSE_LOCAL_MEMORY
  static constexpr bool checks_local_memory = true;
#else
  static constexpr bool checks_local_memory = false;
#endif

  // Refuses a stage that uses local memory, because nothing wipes the registers that spill there.
  // The build checks its own machine code for spills, but for a newer card the driver compiles the
  // PTX itself. So each stage is checked once on each card.
  template <auto Entry>
  static Outcome check_local_memory() noexcept {
    static constinit std::atomic<std::uint64_t> passed{0};  // a bit for each of the first 64 cards
    int device = 0;
    cudaError_t error = cudaGetDevice(&device);
    const std::uint64_t bit = device < 64 ? std::uint64_t{1} << device : 0;
    if (error == cudaSuccess && (passed.load(std::memory_order_relaxed) & bit) != 0) return {};

    cudaFuncAttributes compiled{};
    if (error == cudaSuccess) error = cudaFuncGetAttributes(&compiled, Entry);
    if (error != cudaSuccess) return {Status::device_error, cudaGetErrorString(error)};
    if (compiled.localSizeBytes != 0) {
      return {Status::device_error,
              "a kernel would leave secrets in this card's local memory; build gbp with a CUDA "
              "toolkit that knows the card"};
    }
    passed |= bit;
    return {};
  }

  static Outcome take_last_error() noexcept {
    const cudaError_t error = cudaGetLastError();
    return error == cudaSuccess ? Outcome{}
                                : Outcome{Status::device_error, cudaGetErrorString(error)};
  }

  // Naming the whole warp, and not just the group, keeps a shuffle a single instruction.
  __device__ static std::uint32_t shuffle(std::uint32_t word, int lane, int group_width) {
    return __shfl_sync(~0U, word, lane, group_width);
  }
  __device__ static std::uint64_t ballot(bool vote) { return __ballot_sync(~0U, vote); }
  __device__ static void sync(std::uint64_t lanes) { __syncwarp(static_cast<unsigned>(lanes)); }

  // The thread's index in its block, read afresh. The compiler would otherwise keep whatever it has
  // derived from that in registers, through loops that have none to spare.
  __device__ static unsigned thread() {
    unsigned number = 0;
    asm volatile("mov.u32 %0, %%tid.x;" : "=r"(number));
    return number;
  }
  template <int Threads>
  __device__ static void arrive(unsigned barrier) {
    asm volatile("bar.arrive %0, %1;" : : "r"(barrier), "n"(Threads) : "memory");
  }
  template <int Threads>
  __device__ static void arrive_and_wait(unsigned barrier) {
    asm volatile("bar.sync %0, %1;" : : "r"(barrier), "n"(Threads) : "memory");
  }
};

// Defined in warpgroups.cu, which alone is compiled for sm_90a. It launches nothing, and gives
// nothing, if this toolkit has made the form spill.
template <HasWarpgroupForm K>
std::optional<Outcome> launch_on_warpgroups(const Batch& batch, Stream stream) noexcept;

template <class K>
Outcome CudaRuntime::launch(const Batch& batch, Shape shape, const DeviceInfo& info,
                            Stream stream) noexcept {
#ifdef GBP_WARPGROUPS
  if constexpr (HasWarpgroupForm<K>) {
    if (info.warpgroups && shape != Shape::latency) {
      if (const auto launched = launch_on_warpgroups<K>(batch, stream)) return *launched;
    }
  }
#endif
  return launch_stages<CudaWave, K>(batch, shape, info, stream);
}

}  // namespace gbp::detail
