#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstdint>

#include "gbp/detail/os/clock.hpp"

namespace gbp::detail {

// Decides when to poll a running batch. Spinning through the whole batch would cost a core, and the
// driver's own sleeping wait adds 130 us or more. So the worker sleeps until shortly before a batch
// of this size usually ends, spins for a while, and after that polls between short sleeps.
class PollScheduler {
 public:
  void launched(std::uint32_t items, Clock::time_point now, bool may_spin) noexcept {
    may_spin_ = may_spin;
    size_class_ = static_cast<unsigned>(std::bit_width(items));
    start_ = now;
  }

  [[nodiscard]] Clock::time_point last_launch() const noexcept { return start_; }

  // The estimate drops at once but rises slowly, since waking late is worse than waking early.
  void completed(Clock::time_point now) noexcept {
    Clock::duration& usual = usual_[size_class_];
    const Clock::duration took = now - start_;
    usual = took < usual ? took : usual + (took - usual) / 4;
  }

  [[nodiscard]] Clock::time_point next_poll(Clock::time_point now) const noexcept {
    const Clock::duration usual = usual_[size_class_];
    const Clock::duration elapsed = now - start_;
    const Clock::duration early = usual - usual / 16 - wake_up_time;
    if (elapsed < early) return now + std::min(early - elapsed, longest_sleep);
    if (may_spin_ && elapsed < std::min(usual, longest_sleep) + spin_time) return now;
    return now + std::clamp<Clock::duration>(elapsed / 16, shortest_sleep, longest_sleep);
  }

 private:
  // Waking a thread took 40 to 70 us in a virtual machine.
  static constexpr Clock::duration wake_up_time = std::chrono::microseconds{80};
  static constexpr Clock::duration spin_time = std::chrono::microseconds{60};
  static constexpr Clock::duration shortest_sleep = std::chrono::microseconds{20};
  static constexpr Clock::duration longest_sleep = std::chrono::milliseconds{1};

  std::array<Clock::duration, 33> usual_{};  // how long a batch takes, by the bit width of its size
  unsigned size_class_ = 0;
  bool may_spin_ = true;
  Clock::time_point start_;
};

}  // namespace gbp::detail
