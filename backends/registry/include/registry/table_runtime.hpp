#pragma once

#include <dlfcn.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "gbp/detail/runtime_table.hpp"
#include "registry/dynamic_backend.hpp"

namespace gbp::registry {

// A GPU runtime that calls through a table of functions, so that the GPU back end is compiled once
// for both vendors.
class TableRuntime : public detail::RuntimeTable {
 public:
  static constexpr std::string_view name = "gpu";

  explicit TableRuntime(const RuntimeTable& table = {}) noexcept : RuntimeTable{table} {}

  // Takes the table from libgbp_hip, which start() loads. A program must not link that library,
  // because it has to start where ROCm is not installed, and loading ROCm is slow. Until then the
  // functions are null, and a Gpu calls none of them before start() has succeeded.
  explicit TableRuntime(std::string hip_library) noexcept : library_{std::move(hip_library)} {}

  detail::Outcome start(int device, DeviceInfo& info) {
    if (!library_.empty()) {
      void* const handle = ::dlopen(library_.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
      const void* const table = handle == nullptr ? nullptr : ::dlsym(handle, "gbp_hip_table");
      if (table == nullptr) return {Status::no_device, "libgbp_hip or ROCm cannot be loaded"};
      static_cast<RuntimeTable&>(*this) = *static_cast<const RuntimeTable*>(table);
    }
    return start_card(device, info);
  }

  template <class K>
  detail::Outcome launch(const detail::Batch& batch, Shape shape, const DeviceInfo& info,
                         detail::Stream stream) const {
    return launches[kernel_id<K>](batch, shape, info, stream);
  }

 private:
  std::string library_;
};
static_assert(detail::Runtime<TableRuntime>);

// The runtime of `cuda` or `hip`. Nothing for another choice, or if this build lacks it.
std::optional<TableRuntime> gpu_runtime(BackendChoice choice, const BackendOptions& options);

}  // namespace gbp::registry
