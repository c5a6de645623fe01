#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>

namespace gbp::detail {

using Clock = std::chrono::steady_clock;
// The two extremes, for functions that say when they are next due.
inline constexpr Clock::time_point never = Clock::time_point::max();
inline constexpr Clock::time_point at_once = Clock::time_point::min();

// The CPU time that the calling thread has used, or zero if the system does not say.
inline Clock::duration thread_cpu_time() noexcept {
  timespec time{};
  static_cast<void>(::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time));
  return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
}

// A moment, in whole seconds by two clocks. The wall clock shows that a snapshot was restored or
// that the machine has slept, and the monotonic one goes on when the wall clock is set back.
class Timestamp {
 public:
  // Makes no system call.
  static Timestamp now() noexcept {
    Timestamp stamp;
    stamp.wall_ = seconds_on(CLOCK_REALTIME_COARSE);
    stamp.monotonic_ = seconds_on(CLOCK_MONOTONIC_COARSE);
    return stamp;
  }

  // Whether `later` is less than `seconds` after this, by both clocks. The differences are
  // unsigned, so it is also false if `later` is earlier.
  [[nodiscard]] bool is_within(std::uint32_t seconds, Timestamp later) const noexcept {
    return later.wall_ - wall_ < seconds && later.monotonic_ - monotonic_ < seconds;
  }

 private:
  static std::uint32_t seconds_on(clockid_t clock) noexcept {
    timespec time{};
    static_cast<void>(::clock_gettime(clock, &time));  // Linux has both clocks
    return static_cast<std::uint32_t>(time.tv_sec);
  }

  std::uint32_t wall_ = 0;
  std::uint32_t monotonic_ = 0;
};

}  // namespace gbp::detail
