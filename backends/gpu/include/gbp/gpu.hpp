#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>

#include "gbp/concepts.hpp"
#include "gbp/detail/device_span_runner.hpp"
#include "gbp/detail/gpu_channel.hpp"
#include "gbp/detail/os/process.hpp"
#include "gbp/detail/runtime.hpp"
#include "gbp/detail/standard_descriptors.hpp"

namespace gbp {

namespace detail {
struct BareLaunch;
struct PinnedAccess;
}  // namespace detail

struct GpuOptions {
  // The vendor's index of the card.
  int device = 0;
  // A batch with at most this many bytes of records and input, and none in its output arena, is not
  // copied: the kernel reads and writes pinned host memory.
  std::size_t in_place_bytes = std::size_t{512} * 1024;
  // Whether a card with a fast FP64 unit runs a kernel's FP64 form, if it has one.
  bool fp64 = true;
  // About the most memory on the card that a device-span call borrows. One that would need more is
  // cut into batches.
  std::size_t workspace_bytes = std::size_t{128} << 20;
};

// One card: use it as gbp::Cuda or gbp::Hip. Constructing it touches no driver: the card is opened
// by start() or by the first request, so a program may fork until then. start(), a device-span call
// and closing a dispatcher leave the card as the calling thread's current device.
template <detail::Runtime R>
class Gpu {
 public:
  static constexpr std::string_view name = R::name;

  explicit Gpu(const GpuOptions& options = {}, R runtime = {})
      : options_{options}, runtime_{std::move(runtime)} {}

  // Opens the card, which can take a second, and describes it.
  Result<DeviceInfo> start() {
    const detail::StandardDescriptorsFilled filled;
    Status why = Status::ok;
    if (!device().start(why)) return why;
    return device().info();
  }

  // The vendor's words for the last failure, or nothing.
  [[nodiscard]] std::string_view last_error() const noexcept {
    const auto* used = device_.find();
    return used == nullptr ? "" : used->last_error();
  }

  template <Kernel K>
    requires detail::Launches<R, K>
  Result<std::unique_ptr<Channel>> open(const ChannelOptions& wanted) {
    return open_channel(detail::gpu_kernel<R, K>, wanted);
  }

 private:
  friend detail::DeviceSpanRunner<Gpu>;
  friend struct detail::BareLaunch;
  friend struct detail::PinnedAccess;

  detail::GpuDevice<R>& device() { return device_.get(runtime_, options_.device, options_.fp64); }

  Result<std::unique_ptr<Channel>> open_channel(const detail::GpuKernel<R>& kernel,
                                                const ChannelOptions& wanted) {
    const detail::StandardDescriptorsFilled filled;
    Status why = Status::ok;
    if (!device().start(why)) return why;
    auto channel = std::make_unique<detail::GpuChannel<R>>(device(), kernel, wanted.capacity,
                                                           options_.in_place_bytes);
    why = channel->open(wanted);
    if (why != Status::ok) return why;
    return {std::move(channel)};
  }

  GpuOptions options_;
  R runtime_;
  detail::PerProcess<detail::GpuDevice<R>> device_;
};

}  // namespace gbp
