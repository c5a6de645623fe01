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
//
// A request that is alone is answered much sooner than one in a crowd, so each kind has a first
// sleep of its own. Otherwise a burst would delay the next hundred lone handshakes.
class PollDelay {
 public:
  using Duration = std::chrono::nanoseconds;

  // `cost` is a request's time on the CPU, which bounds the first sleep. A card takes about four
  // times as long, and gbpd may let requests gather. Sleeping longer would not help: a request that
  // is later still had not been launched, or the server woke its job for another reason.
  explicit PollDelay(Duration cost) noexcept
      : longest_first_{std::min<Duration>(std::chrono::microseconds{750} + 8 * cost, longest)} {}

  // One job's wait for one answer.
  struct Wait {
    unsigned number;
    bool is_lone;  // The wait before it has ended, and no other began meanwhile.
  };

  [[nodiscard]] Wait begin() noexcept {
    const unsigned before = begun_.fetch_add(1, std::memory_order_relaxed);
    return {before + 1, ended_.load(std::memory_order_relaxed) == before};
  }

  // How long to sleep next, for a job that has slept for `slept` without an answer.
  [[nodiscard]] Duration next_sleep(const Wait& wait, Duration slept) noexcept {
    return slept == Duration{} ? first_for(wait).load(std::memory_order_relaxed)
                               : std::clamp(slept / 4, shortest, longest);
  }

  // Adjusts the first sleep. Two threads may overwrite each other's update, which only slows that.
  void end(const Wait& wait, bool first_was_enough) noexcept {
    ended_.store(wait.number, std::memory_order_relaxed);
    const Duration first = first_for(wait).load(std::memory_order_relaxed);
    const Duration adjusted = first_was_enough ? first - first / 40 : first + first / 8;
    first_for(wait).store(std::clamp(adjusted, shortest, longest_first_),
                          std::memory_order_relaxed);
  }

 private:
  static constexpr Duration shortest = std::chrono::microseconds{50};
  // This also bounds how late a missed deadline is noticed.
  static constexpr Duration longest = std::chrono::milliseconds{20};

  std::atomic<Duration>& first_for(const Wait& wait) noexcept {
    return wait.is_lone ? first_alone_ : first_in_crowd_;
  }

  const Duration longest_first_;
  std::atomic<Duration> first_alone_{std::chrono::microseconds{500}};
  std::atomic<Duration> first_in_crowd_{std::chrono::microseconds{500}};
  std::atomic<unsigned> begun_{0};  // the number of the wait that began last
  std::atomic<unsigned> ended_{0};  // and of the one that ended last
};

}  // namespace gbp::provider
