#pragma once

#include <string_view>

#include "gbp/detail/runtime.hpp"

namespace gbp::detail {

struct GBP_EXPORT HipApi;

// AMD's runtime. Its functions are compiled into libgbp_hip.
struct GBP_EXPORT HipRuntime : VendorRuntime<HipApi> {
  static constexpr std::string_view name = "hip";

  static Outcome start(int device, DeviceInfo& info);

  // The library has the built-in kernels. If the linker misses this for one of yours, add a file
  // with GBP_GPU_KERNEL: see gbp/gpu_kernel.cuh.
  template <class K>
  static Outcome launch(const Batch& batch, Shape shape, const DeviceInfo& info,
                        Stream stream) noexcept;
};
static_assert(Runtime<HipRuntime>);

}  // namespace gbp::detail
