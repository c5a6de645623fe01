// Makes a kernel available to gbp::Hip. In one file that hipcc compiles, at global scope:
//
//   #include <gbp/hip_kernel.hpp>
//   #include "my_kernel.hpp"
//   GBP_HIP_KERNEL(MyKernel);
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

#include "gbp/detail/gpu_entry.hpp"
#include "gbp/hip_runtime.hpp"

#define GBP_HIP_KERNEL(...)                                   \
  template gbp::Outcome gbp::HipRuntime::launch<__VA_ARGS__>( \
      const gbp::Batch&, gbp::Shape, const gbp::DeviceInfo&, gbp::Stream) noexcept

namespace gbp {
namespace detail {

struct HipWave {
  static constexpr int width = __AMDGCN_WAVEFRONT_SIZE;
  static constexpr bool has_fp64_forms = false;  // no instruction has a rounding mode of its own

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

}  // namespace detail

template <class K>
Outcome HipRuntime::launch(const Batch& batch, Shape shape, const DeviceInfo& info,
                           Stream stream) noexcept {
  return detail::launch_stages<detail::HipWave, K>(
      batch, shape, info, static_cast<hipStream_t>(stream.queue), [] {
        const hipError_t error = hipGetLastError();
        return error == hipSuccess ? Outcome{}
                                   : Outcome{Status::device_error, hipGetErrorString(error)};
      });
}

}  // namespace gbp
