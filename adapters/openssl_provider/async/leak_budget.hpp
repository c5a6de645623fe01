#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <utility>

namespace gbp::provider {

// Bounds the rate at which paused jobs can be abandoned, as OpenSSL leaks each one and any client
// can cause that by hanging up.
//
// It is a token bucket: each abandoned job takes a token, and an empty bucket fills again in one
// `period`. Pausing is free until the bucket runs dry. From then until it is full again, no more
// jobs may be paused at once than there are tokens, so that even all of them cannot overdraw it.
class LeakBudget {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr Clock::duration period = std::chrono::minutes{15};

  explicit LeakBudget(std::uint64_t tokens) noexcept
      : interval_{tokens == 0
                      ? Clock::duration::max()
                      : Clock::duration{static_cast<std::uint64_t>(period.count()) / tokens}} {}

  // Takes a token for an abandoned job. Returns true if the bucket was empty.
  bool charge(Clock::time_point now) noexcept {
    bool was_empty = false;
    Clock::time_point before = full_at_.load();
    Clock::time_point after;
    do {
      const Clock::duration lacking = std::max(before, now) - now;
      was_empty = interval_ > period - lacking;
      after = now + (was_empty ? period : lacking + interval_);
    } while (!full_at_.compare_exchange_weak(before, after));
    if (was_empty) is_limited_ = true;
    return was_empty;
  }

  [[nodiscard]] bool is_limited() const noexcept {
    return is_limited_.load(std::memory_order_relaxed);
  }

  // Says whether one more job may pause beside `paused` others. Call it only while is_limited().
  [[nodiscard]] bool has_room(std::uint64_t paused, Clock::time_point now) noexcept {
    if (interval_ > period) return false;
    const Clock::duration lacking = full_at_.load() - now;
    if (lacking > Clock::duration{}) return std::cmp_less(paused, (period - lacking) / interval_);
    is_limited_ = false;
    return true;
  }

  // The time at which the bucket next has a token, which may be in the past.
  [[nodiscard]] Clock::time_point next_token() const noexcept {
    return interval_ > period ? Clock::time_point::max() : full_at_.load() - period + interval_;
  }

 private:
  const Clock::duration interval_;  // The time in which one token comes back.
  std::atomic<Clock::time_point> full_at_{};
  std::atomic<bool> is_limited_{false};
};

}  // namespace gbp::provider
