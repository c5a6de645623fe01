#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>

namespace gbp::provider {

// When to wake a job that no thread can tell of its result. Waking early costs a trip round the
// server's loop, and waking late adds to the handshake's time. So the first sleep creeps down while
// it is long enough, and jumps up when it is not, which settles at about one miss in six.
class PollDelay {
 public:
  using Duration = std::chrono::nanoseconds;

  // `cost` is that of a request on the CPU. A card takes about four times as long, and gbpd may let
  // requests gather. A longer first sleep cures no miss: that request had not been launched yet, or
  // the server woke the job for its own reasons.
  explicit PollDelay(Duration cost) noexcept
      : longest_first_{std::min<Duration>(std::chrono::microseconds{750} + 8 * cost, longest)} {}

  // After a job has slept for `slept` in vain, which is zero at first.
  [[nodiscard]] Duration next_sleep(Duration slept) const noexcept {
    return slept == Duration{} ? first_.load(std::memory_order_relaxed)
                               : std::clamp(slept / 4, shortest, longest);
  }

  // Threads may overwrite each other's lessons.
  void learn(bool first_was_enough) noexcept {
    const Duration first = first_.load(std::memory_order_relaxed);
    first_.store(std::clamp(first_was_enough ? first - first / 40 : first + first / 8, shortest,
                            longest_first_),
                 std::memory_order_relaxed);
  }

 private:
  static constexpr Duration shortest = std::chrono::microseconds{50};
  // Also how late a missed deadline may be noticed.
  static constexpr Duration longest = std::chrono::milliseconds{20};

  const Duration longest_first_;
  std::atomic<Duration> first_{std::chrono::microseconds{500}};
};

}  // namespace gbp::provider
