#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "gbp/channel.hpp"
#include "gbp/detail/batch/layout.hpp"
#include "gbp/detail/daemon_session.hpp"

namespace gbp::detail::wire {

// A slot of a session, with its staging in the session's memory. The daemon mixes its items with
// other clients', and so chooses the shape itself.
class DaemonChannel final : public Channel {
 public:
  // Null if the session has no room. Throws std::bad_alloc.
  static std::unique_ptr<DaemonChannel> open(std::shared_ptr<Session> session,
                                             std::uint32_t operation, const Layout& layout) {
    std::unique_ptr<DaemonChannel> channel{new DaemonChannel{operation, layout}};
    auto allocation = session->allocate(layout.staging_size());
    if (!allocation) return nullptr;
    channel->allocation_ = std::move(*allocation);
    channel->session_ = std::move(session);
    return channel;
  }

  DaemonChannel(const DaemonChannel&) = delete;
  DaemonChannel& operator=(const DaemonChannel&) = delete;
  // It does not wait, as the daemon's mapping is its own. What that may still write to is never
  // used again: a lost session gets no more channels.
  ~DaemonChannel() override {
    if (session_ && !is_running_) session_->release(allocation_);
  }

  [[nodiscard]] Staging staging() const noexcept override {
    return layout_.staging(allocation_.memory.bytes().data());
  }

  // With no items, it asks whether the operation can be served.
  void launch(Extent extent, Shape /*shape*/) noexcept override {
    const Layout::Regions used = layout_.used_by(extent);
    const auto offset = [&](Layout::Region region) {
      return static_cast<std::uint32_t>(allocation_.offset + region.offset);
    };
    is_running_ = true;
    liveness_ = session_->launch(allocation_,
                                 {operation_, extent.items, extent.input_bytes, offset(used.in),
                                  offset(used.input_arena), offset(used.out), offset(used.status)});
  }

  [[nodiscard]] Status poll() noexcept override {
    const Status outcome = session_->poll(allocation_, liveness_);
    is_running_ = outcome == Status::pending;
    return outcome;
  }

  // The daemon knows whether its card is stuck, and says so. While it lives, a late batch is load.
  [[nodiscard]] std::uint64_t progress() const noexcept override { return session_->heartbeat(); }

  [[nodiscard]] bool is_tested() const noexcept override { return true; }
  // While a batch runs, it is for poll() to report the loss, after which our user wipes the
  // staging.
  [[nodiscard]] bool is_usable() const noexcept override {
    return is_running_ || session_->state() == Status::ok;
  }

 private:
  DaemonChannel(std::uint32_t operation, const Layout& layout) noexcept
      : operation_{operation}, layout_{layout} {}

  const std::uint32_t operation_;
  const Layout layout_;
  std::shared_ptr<Session> session_;
  Session::Allocation allocation_;
  Session::Liveness liveness_;
  bool is_running_ = false;
};

}  // namespace gbp::detail::wire
