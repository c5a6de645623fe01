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

// Ends requests that miss the deadline, and reports a refill that does, from a thread that never
// enters a driver and so cannot be stuck in one. It looks a few times in each deadline while
// anything is waiting. Counting looks spares submitters the clock, and blames no device for a
// process that was stopped. Nor is one blamed for a long queue, while it gets through batches.
class Watchdog final : public Task {
 public:
  // Callbacks run on behalf of `engine`: see CallbackScope.
  Watchdog(const SubmissionQueues& intake, const Stock& stock, Health& health,
           Clock::duration deadline, const void* engine)
      : intake_{intake},
        stock_{stock},
        health_{health},
        period_{deadline / looks},
        engine_{engine} {}

  // Call after queueing a request or beginning a round. True for the one caller that must wake its
  // thread.
  [[nodiscard]] bool arm() noexcept { return !armed_.load() && !armed_.exchange(true); }

  // Any worker: the back end has finished some work.
  void note_progress() noexcept {
    if (!has_progressed_.load(std::memory_order_relaxed)) has_progressed_ = true;
  }

  Clock::time_point step(unsigned /*worker*/) noexcept override {
    const Clock::time_point now = Clock::now();
    if (!armed_) return never;
    if (now < next_look_) return next_look_;
    next_look_ = now + period_;
    if (health_.status() == Status::pending) {
      start_by_ = std::min(start_by_, now + time_to_start);
      if (now < start_by_) return next_look_;
    }
    armed_ = false;  // first, so that a request which the look misses arms it again
    looks_in_vain_ = has_progressed_.exchange(false) ? 0 : std::min(looks_in_vain_ + 1, looks);
    const bool requests_wait = look_at_requests();
    if (look_at_refill() || requests_wait) armed_ = true;
    return armed_ ? next_look_ : never;
  }

 private:
  static constexpr unsigned looks = 4;
  static constexpr Clock::duration time_to_start =
      std::chrono::seconds{10};  // besides the deadline

  // What is late has been seen at `looks` looks, and so has waited since the first of them.
  [[nodiscard]] bool is_stuck() const noexcept { return looks_in_vain_ >= looks - 1; }

  // Each says whether it must look again.

  bool look_at_refill() noexcept {
    const auto progress = stock_.progress();
    if (std::exchange(refill_progress_, progress) != progress) refill_sightings_ = 0;
    if (!progress) return false;
    if (++refill_sightings_ < looks || !is_stuck()) return true;
    refill_sightings_ = 0;
    health_.failed(Status::timed_out);
    return false;
  }

  bool look_at_requests() noexcept {
    const CallbackScope inside{engine_};
    bool any = false;
    intake_.for_each_slot([&](Slot& slot) {
      const auto use = slot.waiting_use();
      if (!use) return;
      any = true;
      if (slot.count_sighting(*use) < looks) return;
      if (is_stuck()) health_.failed(Status::timed_out);
      slot.expire(*use);
    });
    return any;
  }

  std::atomic<bool> armed_{false};
  const SubmissionQueues& intake_;
  const Stock& stock_;
  Health& health_;
  const Clock::duration period_;
  const void* const engine_;
  Clock::time_point next_look_ = at_once;
  Clock::time_point start_by_ = never;
  std::optional<std::size_t> refill_progress_;
  unsigned refill_sightings_ = 0;
  unsigned looks_in_vain_ = 0;  // in a row, that found no progress
  alignas(cache_line) std::atomic<bool> has_progressed_{false};
};

}  // namespace gbp::detail
