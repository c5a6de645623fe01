#pragma once

#include <chrono>
#include <cstddef>

#include "gbp/detail/routing/offload_estimator.hpp"
#include "gbp/detail/routing/window.hpp"
#include "gbp/ticket.hpp"

namespace gbp::detail {

// A thread's load is its own, whichever routers it goes through.
// NOLINTNEXTLINE(cert-err58-cpp): constinit cannot throw
inline constinit thread_local OffloadEstimator<ThreadMeter> thread_load;

// One thread's part of a Router.
class RouterThreadState {
 public:
  RouterThreadState(Clock::duration cost, std::size_t least_window) noexcept
      : cost_{cost}, window_{std::chrono::milliseconds{2} + 16 * cost, least_window} {}

  [[nodiscard]] bool wants_to_offload() noexcept {
    now_ = Clock::now();
    return thread_load.offloads(cost_, now_);
  }
  // For a request that another lane has counted.
  [[nodiscard]] bool still_wants_to_offload() noexcept {
    now_ = Clock::now();
    return thread_load.is_offloading();
  }
  [[nodiscard]] bool has_room() noexcept {
    const bool room = window_.has_room(now_);
    if (!room) thread_load.overflowed();
    return room;
  }

  void sent(const Ticket& ticket) noexcept {
    thread_load.sent(window_.size());
    window_.add(ticket, now_);
  }

 private:
  Clock::duration cost_;
  Clock::time_point now_;  // of the latest choice
  Window<Ticket> window_;
};

}  // namespace gbp::detail
