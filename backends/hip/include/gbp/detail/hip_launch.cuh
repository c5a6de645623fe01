// The part of gbp/gpu_kernel.cuh that is for hipcc.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

#include "gbp/detail/gpu_entry.cuh"
#include "gbp/detail/hip_runtime.hpp"

namespace gbp::detail {

using CompilersRuntime = HipRuntime;

// What the kernels' entry point needs to know of an AMD wavefront and of HIP's launches.
struct HipWave {
  using Queue = hipStream_t;
  static constexpr int width = __AMDGCN_WAVEFRONT_SIZE;
  static constexpr bool caps_registers = false;
  static constexpr bool has_tensor_cores = false;
  // The FP64 forms need a rounding mode for each instruction, which AMD's cards lack.
  static constexpr bool has_fp64_forms = false;
  static constexpr bool checks_local_memory = false;  // a test checks all the machine code

  static Outcome take_last_error() noexcept {
    const hipError_t error = hipGetLastError();
    return error == hipSuccess ? Outcome{}
                               : Outcome{Status::device_error, hipGetErrorString(error)};
  }

  __device__ static std::uint32_t shuffle(std::uint32_t word, int lane, int group_width) {
    return __shfl(word, lane & (group_width - 1), group_width);
  }
  __device__ static std::uint64_t ballot(bool vote) { return __ballot(vote ? 1 : 0); }
  // A wave runs in step, so only its memory accesses need ordering.
  __device__ static void sync(std::uint64_t /*lanes*/) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
  }
};

template <class K>
Outcome HipRuntime::launch(const Batch& batch, Shape shape, const DeviceInfo& info,
                           Stream stream) noexcept {
  return launch_stages<HipWave, K>(batch, shape, info, stream);
}

}  // namespace gbp::detail
