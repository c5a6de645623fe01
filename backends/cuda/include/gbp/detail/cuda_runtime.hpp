#pragma once

#include <cstdint>
#include <string_view>

#include "gbp/detail/runtime.hpp"

namespace gbp::detail {

struct GBP_EXPORT CudaApi;

// NVIDIA's runtime. Its functions are compiled into libgbp_cuda.
struct GBP_EXPORT CudaRuntime : VendorRuntime<CudaApi> {
  static constexpr std::string_view name = "cuda";

  static Outcome start(int device, DeviceInfo& info);

  // Also keeps a confined stream off part of the card, where the driver can.
  static Outcome create(Stream& stream, Priority priority) noexcept;

  // It is `unsupported` before CUDA 12.5.
  static Outcome store(void* mapped, std::uint32_t value, Stream stream) noexcept;

  // The library has the built-in kernels. If the linker misses this for one of yours, add a file
  // with GBP_GPU_KERNEL: see gbp/gpu_kernel.cuh.
  template <class K>
  static Outcome launch(const Batch& batch, Shape shape, const DeviceInfo& info,
                        Stream stream) noexcept;
};
static_assert(Runtime<CudaRuntime>);

}  // namespace gbp::detail
