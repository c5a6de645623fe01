#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <utility>

#include "gbp/channel.hpp"
#include "gbp/detail/batch/layout.hpp"
#include "gbp/detail/daemon_session.hpp"

namespace gbp::detail::wire {

// A channel whose batches gbpd runs. It owns one command slot of a session, and staging in the
// session's memory. It ignores the shape, because the daemon mixes its items with other clients'.
class DaemonChannel final : public Channel {
 public:
  // Null if the session has no room. Throws std::bad_alloc.
  static std::unique_ptr<DaemonChannel> open(std::shared_ptr<Session> session,
                                             const KernelFormat& kernel, Extent capacity) {
    std::unique_ptr<DaemonChannel> channel{new DaemonChannel{kernel, capacity}};
    auto allocation = session->allocate(channel->layout_.staging_size());
    if (!allocation) return nullptr;
    channel->allocation_ = std::move(*allocation);
    channel->session_ = std::move(session);
    return channel;
  }

  DaemonChannel(const DaemonChannel&) = delete;
  DaemonChannel& operator=(const DaemonChannel&) = delete;
  // This need not wait for a running batch, because the daemon has its own mapping. The batch's
  // slot and memory are not released, since the daemon may still write to them.
  ~DaemonChannel() override {
    if (session_ && !is_running_) session_->release(allocation_);
  }

  [[nodiscard]] Staging staging() const noexcept override {
    return layout_.staging(allocation_.memory.bytes().data());
  }

  // A launch of no items asks whether the daemon can run the kernel.
  void launch(Extent extent, Shape /*shape*/) noexcept override {
    const Layout::Regions used = layout_.used_by(extent);
    const auto offset = [&](Layout::Region region) {
      return static_cast<std::uint32_t>(allocation_.offset + region.offset);
    };
    is_running_ = true;
    liveness_ = session_->launch(allocation_,
                                 {kernel_, extent.items, extent.input_bytes, offset(used.in),
                                  offset(used.input_arena), offset(used.out), offset(used.status)});
  }

  [[nodiscard]] Status poll() noexcept override {
    const Status outcome = session_->poll(allocation_, liveness_);
    is_running_ = outcome == Status::pending;
    return outcome;
  }

  // The heartbeat counts as progress. The daemon reports a stuck card itself, so a batch that is
  // late while the daemon lives is a sign of load, and not of a fault.
  [[nodiscard]] std::uint64_t gbp_progress() const noexcept override {
    return session_->heartbeat();
  }

  [[nodiscard]] std::chrono::nanoseconds gbp_cpu_time() const noexcept override {
    return session_->cpu_time(allocation_);
  }

  // The daemon runs the self-tests on its own channels.
  [[nodiscard]] bool is_tested() const noexcept override { return true; }
  // A running channel stays usable after its session is lost, so that poll() reports the loss and
  // the engine then wipes the staging.
  [[nodiscard]] bool is_usable() const noexcept override {
    return is_running_ || session_->is_open();
  }
  [[nodiscard]] bool gbp_can_restart() const noexcept override { return true; }

 private:
  DaemonChannel(const KernelFormat& kernel, Extent capacity) noexcept
      : kernel_{kernel}, layout_{{kernel.in_size, kernel.out_size}, capacity} {}

  const KernelFormat kernel_;
  const Layout layout_;
  std::shared_ptr<Session> session_;
  Session::Allocation allocation_;
  Session::Liveness liveness_;
  bool is_running_ = false;
};

}  // namespace gbp::detail::wire
