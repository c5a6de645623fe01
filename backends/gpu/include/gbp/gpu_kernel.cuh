// Makes a kernel available to gbp::Cuda if nvcc compiles it, or to gbp::Hip if hipcc does. In one
// file, at global scope:
//
//   #include <gbp/gpu_kernel.cuh>
//   #include "my_kernel.hpp"
//   GBP_GPU_KERNEL(MyKernel);
#pragma once

#if defined(__HIP__)
#include "gbp/detail/hip_launch.cuh"
#elif defined(__CUDACC__)
#include "gbp/detail/cuda_launch.cuh"
#else
#error "gbp: compile a file that includes gbp/gpu_kernel.cuh with nvcc or hipcc"
#endif

#define GBP_GPU_KERNEL(...)                                                         \
  template gbp::detail::Outcome gbp::detail::CompilersRuntime::launch<__VA_ARGS__>( \
      const gbp::detail::Batch&, gbp::Shape, const gbp::DeviceInfo&, gbp::detail::Stream) noexcept
