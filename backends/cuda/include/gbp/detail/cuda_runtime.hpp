#pragma once

#include <cstddef>
#include <string_view>

#include "gbp/detail/runtime.hpp"

namespace gbp::detail {

struct GBP_EXPORT CudaRuntime {
  static constexpr std::string_view name = "cuda";

  static Outcome start(int device, DeviceInfo& info);
  static Outcome select(int device) noexcept;

  static Outcome allocate(std::size_t size, void*& address) noexcept;
  static void release(void* address) noexcept;
  static Outcome pin(void* host, std::size_t size, void*& mapped) noexcept;
  static Outcome unpin(void* host) noexcept;
  static Outcome create(Stream& stream, Priority priority) noexcept;
  static void destroy(Stream stream) noexcept;

  static Outcome upload(void* to, const void* from, std::size_t size, Stream stream) noexcept;
  static Outcome download(void* to, const void* from, std::size_t size, Stream stream) noexcept;
  static Outcome zero(void* address, std::size_t size, Stream stream) noexcept;
  static Outcome mark(Stream stream) noexcept;
  static Outcome reached(Stream stream) noexcept;
  static Outcome synchronize(Stream stream) noexcept;

  // The library has the built-in kernels. If the linker misses this for one of yours, add a file
  // with GBP_GPU_KERNEL: see gbp/gpu_kernel.cuh.
  template <class K>
  static Outcome launch(const Batch& batch, Shape shape, const DeviceInfo& info,
                        Stream stream) noexcept;
};
static_assert(Runtime<CudaRuntime>);

}  // namespace gbp::detail
