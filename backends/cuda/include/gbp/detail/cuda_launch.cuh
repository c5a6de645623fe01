// The part of gbp/gpu_kernel.cuh that is for nvcc.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

#include "gbp/detail/cuda_runtime.hpp"
#include "gbp/detail/gpu_entry.cuh"

namespace gbp::detail {

using CompilersRuntime = CudaRuntime;

// Naming the whole warp in a shuffle, and not just the group, keeps it a single instruction.
struct CudaWave {
  static constexpr int width = 32;
  static constexpr bool caps_registers = true;
  static constexpr bool has_fp64_forms = true;

  __device__ static std::uint32_t shuffle(std::uint32_t word, int lane, int group_width) {
    return __shfl_sync(~0U, word, lane, group_width);
  }
  __device__ static std::uint64_t ballot(bool vote) { return __ballot_sync(~0U, vote); }
  __device__ static void sync(std::uint64_t lanes) { __syncwarp(static_cast<unsigned>(lanes)); }
};

template <class K>
Outcome CudaRuntime::launch(const Batch& batch, Shape shape, const DeviceInfo& info,
                            Stream stream) noexcept {
  static_cast<void>(cudaGetLastError());  // forgets this thread's earlier failures
  return launch_stages<CudaWave, K>(
      batch, shape, info, static_cast<cudaStream_t>(stream.queue), [] {
        const cudaError_t error = cudaGetLastError();
        return error == cudaSuccess ? Outcome{}
                                    : Outcome{Status::device_error, cudaGetErrorString(error)};
      });
}

}  // namespace gbp::detail
