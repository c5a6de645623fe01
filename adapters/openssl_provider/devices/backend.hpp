#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <string>
#include <utility>

#include "config/settings.hpp"
#include "devices/device.hpp"

namespace gbp::provider {

// A device, or the lack of one, within the settings' cap on pinned memory.
class ChosenBackend {
 public:
  // `opened` is called on a worker after the first attempt to open a channel, and the first
  // success.
  ChosenBackend(const Settings& settings, std::unique_ptr<Device> device, void (*opened)() noexcept)
      : choice_{settings.backend},
        most_pinned_{settings.pinned_memory},
        opened_{opened},
        device_{std::move(device)},
        kind_{device_ ? device_->kind() : DeviceKind::card} {}

  [[nodiscard]] DeviceKind kind() const noexcept { return kind_; }
  [[nodiscard]] bool serves(std::size_t operation) const noexcept {
    return !device_ || device_->serves(operation);
  }

  // With gbpd the provider starts no thread, which a server may have forbidden.
  [[nodiscard]] bool is_daemon() const noexcept { return kind_ == DeviceKind::daemon; }

  template <Kernel K>
  Opened open(const ChannelOptions& options) {
    const Extent& room = options.capacity;
    const std::size_t item = sizeof(typename K::In) + sizeof(typename K::Out) + sizeof(Status);
    return open(Operations::Apply<detail::KernelsOf>::index_of<K>(), options,
                room.items * item + room.input_bytes + room.output_bytes);
  }

  [[nodiscard]] bool has_started() const noexcept { return name_.find() != nullptr; }

  // Whether an attempt to open it has ended, well or not.
  [[nodiscard]] bool has_answered() const noexcept {
    const Usage* usage = usage_.find();
    return !device_ || (usage != nullptr && usage->answered);
  }

  // Which back end serves this process, or "none" if none has started. Does not start one.
  [[nodiscard]] std::string description() const { return has_started() ? *name_.find() : "none"; }

  // Says what a failure means here.
  [[nodiscard]] std::string explain(Status failure) const;

 private:
  struct Usage {
    std::atomic<bool> answered{false};
    std::atomic<std::size_t> pinned_bytes{0};
    std::atomic<bool> capped{false};  // the cap has refused a channel
  };

  Opened open(std::size_t operation, const ChannelOptions& options, std::size_t staging_bytes);

  const BackendChoice choice_;
  const std::size_t most_pinned_;
  void (*const opened_)() noexcept;
  const std::unique_ptr<Device> device_;
  const DeviceKind kind_;
  detail::PerProcess<std::string> name_;
  detail::PerProcess<Usage> usage_;
};

}  // namespace gbp::provider
