// A back end that is chosen at run time. The provider and gbpd compile their dispatchers once, for
// this type, whichever back ends the build has.
#pragma once

#include <atomic>
#include <cstddef>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "gbp/daemon.hpp"
#include "gbp/detail/os/process.hpp"
#include "registry/backend_table.hpp"
#include "registry/host_kernels.hpp"

namespace gbp::registry {

using OpenedChannel = Result<std::unique_ptr<Channel>>;

struct BackendOptions {
  // The vendor's indexes of the cards to use.
  std::vector<int> devices{0};
  // The most staging that the open channels of a card back end may have together.
  std::size_t pinned_limit = std::numeric_limits<std::size_t>::max();
  // The way from the folder of this program or module to that of libgbp_hip.
  std::string_view library_folder = ".";
  DaemonOptions daemon{};
  // Called on the opening thread after the first attempt to open a channel, and again after the
  // first success. Either may have started a driver.
  void (*on_first_open)() noexcept = []() noexcept {};
};

// Opens channels for the built-in kernels, within a limit on pinned memory, and remembers for each
// process how far the back end has got in starting. registry/adapters.hpp has the subclasses.
class DynamicBackend {
 public:
  DynamicBackend(BackendKind kind, const BackendOptions& options) noexcept
      : kind_{kind}, pinned_limit_{options.pinned_limit}, on_first_open_{options.on_first_open} {}
  DynamicBackend(const DynamicBackend&) = delete;
  DynamicBackend& operator=(const DynamicBackend&) = delete;
  virtual ~DynamicBackend() = default;

  // Any thread may open a channel. The first one starts the device, if start() has not.
  template <Kernel K>
  OpenedChannel open(const ChannelOptions& options) {
    return open(kernel_id<K>, options);
  }
  OpenedChannel open(KernelId kernel, const ChannelOptions& options);

  // Opens the cards, or connects to gbpd, without waiting for a request. Call it before other
  // threads use this object. Returns false if there is no usable device.
  virtual bool start() = 0;

  // The back end and its cards, as in "cuda (NVIDIA H100)". Starts the cards in order to ask them.
  [[nodiscard]] virtual std::string name() = 0;

  // The vendor's words for the last failure, or nothing.
  [[nodiscard]] virtual std::string_view last_error() const noexcept = 0;

  // False for a kernel that the back end is known, without starting it, to decline.
  [[nodiscard]] virtual bool runs(KernelId /*kernel*/) const noexcept { return true; }

  // Null unless this is the daemon.
  [[nodiscard]] virtual Daemon* daemon() noexcept { return nullptr; }

  [[nodiscard]] BackendKind kind() const noexcept { return kind_; }
  [[nodiscard]] bool is_daemon() const noexcept { return kind_ == BackendKind::daemon; }

  // Whether a channel has opened in this process.
  [[nodiscard]] bool has_started() const noexcept { return name_.find() != nullptr; }
  // Whether an attempt to open one has ended in this process, well or not.
  [[nodiscard]] bool has_answered() const noexcept {
    const Usage* usage = usage_.find();
    return kind_ == BackendKind::none || (usage != nullptr && usage->has_answered);
  }
  // Whether the limit on pinned memory has refused one in this process.
  [[nodiscard]] bool has_reached_pinned_limit() const noexcept;

  // name(), or "none" until a channel has opened in this process. It starts nothing.
  [[nodiscard]] std::string description() const { return has_started() ? *name_.find() : "none"; }

 private:
  struct Usage {
    std::atomic<bool> has_answered{false};
    std::atomic<bool> has_reached_limit{false};
    std::atomic<std::size_t> pinned_bytes{0};
  };

  virtual OpenedChannel open_channel(KernelId kernel, const ChannelOptions& options) = 0;

  const BackendKind kind_;
  const std::size_t pinned_limit_;
  void (*const on_first_open_)() noexcept;
  detail::PerProcess<std::string> name_;
  detail::PerProcess<Usage> usage_;
};

// Makes the chosen back end without starting it. If this build lacks it, the result is of the kind
// `none`, fails to open with `no_device`, and says why in last_error().
std::unique_ptr<DynamicBackend> make_backend(BackendChoice choice, const BackendOptions& options);

}  // namespace gbp::registry
