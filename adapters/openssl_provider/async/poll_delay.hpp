#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>

namespace gbp::provider {

// Chooses how long a paused job sleeps before it looks for its result. With gbpd the provider has
// no thread that could wake the job, so a timer does. Waking early costs a trip round the server's
// event loop, and waking late adds to the handshake's time. So the first sleep gets a little
// shorter each time that it was long enough, and much longer when it was not. That settles at about
// one early wake-up in six.
class PollDelay {
 public:
  using Duration = std::chrono::nanoseconds;

  // `cost` is a request's time on the CPU, which bounds the first sleep. A card takes about four
  // times as long, and gbpd may let requests gather. Sleeping longer would not help: a request that
  // is later still had not been launched, or the server woke its job for another reason.
  explicit PollDelay(Duration cost) noexcept
      : longest_first_{std::min<Duration>(std::chrono::microseconds{750} + 8 * cost, longest)} {}

  // How long to sleep next, for a job that has slept for `slept` without an answer.
  [[nodiscard]] Duration next_sleep(Duration slept) const noexcept {
    return slept == Duration{} ? first_.load(std::memory_order_relaxed)
                               : std::clamp(slept / 4, shortest, longest);
  }

  // Adjusts the first sleep. Two threads may overwrite each other's update, which only slows that.
  void learn(bool first_was_enough) noexcept {
    const Duration first = first_.load(std::memory_order_relaxed);
    first_.store(std::clamp(first_was_enough ? first - first / 40 : first + first / 8, shortest,
                            longest_first_),
                 std::memory_order_relaxed);
  }

 private:
  static constexpr Duration shortest = std::chrono::microseconds{50};
  // This also bounds how late a missed deadline is noticed.
  static constexpr Duration longest = std::chrono::milliseconds{20};

  const Duration longest_first_;
  std::atomic<Duration> first_{std::chrono::microseconds{500}};
};

}  // namespace gbp::provider
