#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <optional>
#include <utility>

#include "gbp/detail/engine/health.hpp"
#include "gbp/detail/engine/stock.hpp"
#include "gbp/detail/engine/worker_pool.hpp"
#include "gbp/detail/queue/submission_queues.hpp"

namespace gbp::detail {

// Ends single requests that miss the deadline, from a thread that never enters a driver and so
// cannot be stuck in one. It also reports a refill that takes as long. It leaves whole-span calls,
// and requests with a CompletionQueue, to BatchWorker::enforce_deadline, because only the worker
// that holds those can end them.
//
// While anything waits, it ticks four times in each deadline, and a request that it has seen at
// four ticks is late. Counting ticks saves submitters from reading the clock, and means that time
// for which the process was stopped does not count. A late request is the back end's fault only if
// the back end has finished no work meanwhile.
class Watchdog final : public Task {
 public:
  // Callbacks run on behalf of `engine`: see CallbackScope.
  Watchdog(const SubmissionQueues& singles, const Stock& stock, Health& health,
           Clock::duration deadline, const void* engine)
      : singles_{singles},
        stock_{stock},
        health_{health},
        period_{deadline / ticks_per_deadline},
        engine_{engine} {}

  // Call after adding work. True for the one caller that must wake the watchdog's thread.
  [[nodiscard]] bool arm() noexcept { return !armed_.load() && !armed_.exchange(true); }

  // Any worker: the back end has finished some work.
  void note_progress() noexcept {
    if (!has_progressed_.load(std::memory_order_relaxed)) has_progressed_ = true;
  }

  Clock::time_point step(unsigned /*worker*/) noexcept override {
    const Clock::time_point now = Clock::now();
    if (!armed_) return never;
    if (now < next_tick_) return next_tick_;
    next_tick_ = now + period_;
    if (health_.status() == Status::pending) {
      start_by_ = std::min(start_by_, now + time_to_start);
      if (now < start_by_) return next_tick_;
    } else {
      start_by_ = never;
    }
    armed_ = false;  // first, so that a request which this tick misses arms it again
    ticks_without_progress_ = has_progressed_.exchange(false)
                                  ? 0
                                  : std::min(ticks_without_progress_ + 1, ticks_per_deadline);
    const bool requests_wait = check_requests();
    if (check_refill() || requests_wait) armed_ = true;
    return armed_ ? next_tick_ : never;
  }

 private:
  static constexpr unsigned ticks_per_deadline = 4;
  static constexpr Clock::duration time_to_start =
      std::chrono::seconds{10};  // for the back end, on top of the deadline

  // Whether the back end has finished nothing since a request that is now late was first seen.
  [[nodiscard]] bool is_stuck() const noexcept {
    return ticks_without_progress_ >= ticks_per_deadline - 1;
  }

  // Both say whether they need another tick.

  bool check_refill() noexcept {
    const auto progress = stock_.progress();
    if (std::exchange(refill_progress_, progress) != progress) refill_ticks_ = 0;
    if (!progress) return false;
    if (++refill_ticks_ < ticks_per_deadline || !is_stuck()) return true;
    refill_ticks_ = 0;
    health_.record_fault(Status::timed_out);
    return false;
  }

  bool check_requests() noexcept {
    const CallbackScope inside{engine_};
    bool any = false;
    singles_.for_each_slot([&](Slot& slot) {
      const auto use = slot.waiting_use();
      if (!use) return;
      any = true;
      if (slot.count_tick(*use) < ticks_per_deadline) return;
      if (is_stuck()) health_.record_fault(Status::timed_out);
      slot.expire(*use);
    });
    return any;
  }

  std::atomic<bool> armed_{false};
  const SubmissionQueues& singles_;
  const Stock& stock_;
  Health& health_;
  const Clock::duration period_;
  const void* const engine_;
  Clock::time_point next_tick_ = at_once;
  Clock::time_point start_by_ = never;
  std::optional<std::size_t> refill_progress_;
  unsigned refill_ticks_ = 0;
  unsigned ticks_without_progress_ = 0;  // in a row
  alignas(cache_line) std::atomic<bool> has_progressed_{false};
};

}  // namespace gbp::detail
