#pragma once

#include <algorithm>
#include <chrono>

#include "gbp/detail/os/clock.hpp"

namespace gbp::detail {

// How long after a failure a dispatcher first tries its back end again.
inline constexpr Clock::duration first_retry_delay = std::chrono::seconds{1};

// Exponential back-off: says when something that failed may be tried again. The delay doubles, up
// to `longest`, while failures recur. A failure recurs if it follows the end of the previous delay
// within that delay's length, or within `memory`. The owner provides any locking.
class Backoff {
 public:
  constexpr Backoff(Clock::duration shortest, Clock::duration longest,
                    Clock::duration memory) noexcept
      : shortest_{shortest}, longest_{longest}, memory_{memory} {}
  constexpr Backoff(Clock::duration shortest, Clock::duration longest) noexcept
      : Backoff{shortest, longest, longest} {}
  // A delay that never grows.
  constexpr explicit Backoff(Clock::duration delay) noexcept : Backoff{delay, delay} {}

  // Failures during a delay are taken to have the same cause, and do not lengthen it.
  constexpr void record_failure(Clock::time_point now) noexcept {
    if (is_waiting(now)) return;
    const bool recurs = now < retry_at_ + std::max(delay_, memory_);
    delay_ = recurs ? std::clamp(2 * delay_, shortest_, longest_) : shortest_;
    retry_at_ = now + delay_;
  }

  [[nodiscard]] constexpr bool is_waiting(Clock::time_point now) const noexcept {
    return now < retry_at_;
  }
  [[nodiscard]] constexpr Clock::time_point retry_at() const noexcept { return retry_at_; }

 private:
  Clock::duration shortest_;
  Clock::duration longest_;
  Clock::duration memory_;
  Clock::duration delay_{};
  Clock::time_point retry_at_ = at_once;
};

}  // namespace gbp::detail
