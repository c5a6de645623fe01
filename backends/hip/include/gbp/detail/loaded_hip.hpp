// HipRuntime for a program that must also start where ROCm is not installed, and quickly.
#pragma once

#include <dlfcn.h>

#include <array>
#include <cstddef>
#include <string_view>

#include "gbp/detail/hip_runtime.hpp"
#include "gbp/ops/detail/builtin.hpp"

namespace gbp::detail {

// Not a stable interface: its user must load the library of its own release.
struct HipTable {
  using Launch = Outcome (*)(const Batch&, Shape, const DeviceInfo&, Stream) noexcept;

  decltype(&HipRuntime::start) start_card;
  decltype(&HipRuntime::select) select;
  decltype(&HipRuntime::allocate) allocate;
  decltype(&HipRuntime::release) release;
  decltype(&HipRuntime::pin) pin;
  decltype(&HipRuntime::unpin) unpin;
  decltype(&HipRuntime::create) create;
  decltype(&HipRuntime::destroy) destroy;
  decltype(&HipRuntime::upload) upload;
  decltype(&HipRuntime::download) download;
  decltype(&HipRuntime::zero) zero;
  decltype(&HipRuntime::mark) mark;
  decltype(&HipRuntime::reached) reached;
  decltype(&HipRuntime::synchronize) synchronize;
  std::array<Launch, ShippedOperations::names.size()> launches;
};

// Its functions are null until start() has succeeded, and a Gpu calls none before that.
class LoadedHip : public HipTable {
 public:
  static constexpr std::string_view name = HipRuntime::name;

  explicit LoadedHip(const char* library = "") noexcept : HipTable{}, library_{library} {}

  Outcome start(int device, DeviceInfo& info) {
    void* const handle = ::dlopen(library_, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    const void* const table = handle == nullptr ? nullptr : ::dlsym(handle, "gbp_hip_table");
    if (table == nullptr) return {Status::no_device, "libgbp_hip or ROCm cannot be loaded"};
    static_cast<HipTable&>(*this) = *static_cast<const HipTable*>(table);
    return start_card(device, info);
  }

  template <class K>
  Outcome launch(const Batch& batch, Shape shape, const DeviceInfo& info, Stream stream) const {
    return launches[ShippedOperations::Apply<KernelsOf>::index_of<K>()](batch, shape, info, stream);
  }

 private:
  const char* library_;
};
static_assert(Runtime<LoadedHip>);

}  // namespace gbp::detail
