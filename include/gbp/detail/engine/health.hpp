#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>

#include "gbp/base/status.hpp"
#include "gbp/detail/os/clock.hpp"
#include "gbp/observer.hpp"

namespace gbp::detail {

// Whether an engine's back end can be trusted. A fault stands until a fresh channel passes its
// known-answer test. That is tried only when somebody asks, and less often while faults recur.
class Health {
 public:
  explicit Health(Observer* observer) noexcept : observer_{observer} {}

  // `pending` until the first channel has opened.
  [[nodiscard]] Status status() const noexcept { return status_.load(std::memory_order_relaxed); }

  // True for the one caller that must wake the lead worker.
  [[nodiscard]] bool ask_for_trial() noexcept {
    return status() != Status::ok && !asked_.load(std::memory_order_relaxed) &&
           !asked_.exchange(true);
  }

  [[nodiscard]] Clock::time_point trial_due() noexcept {
    if (!asked_) return never;
    const std::lock_guard lock{mutex_};
    if (status() == Status::ok) asked_ = false;  // the question crossed with its answer
    return asked_ ? not_before_ : never;
  }

  // The lead has tried to open its first channel.
  void tried(Status outcome) noexcept {
    const std::lock_guard lock{mutex_};
    if (outcome != Status::ok && Clock::now() >= not_before_) put_off_trial();
    publish(outcome);
    asked_ = false;
  }

  // The first of several faults is the cause.
  void failed(Status fault) noexcept {
    const std::lock_guard lock{mutex_};
    if (status() != Status::ok && status() != Status::pending) return;
    ++faults_;
    put_off_trial();
    publish(fault);
  }

  // A channel that was tested when this was lower may be the one at fault.
  [[nodiscard]] unsigned faults() const noexcept { return faults_.load(std::memory_order_relaxed); }

  // On return the observer has heard the last of it.
  void dismiss_observer() noexcept {
    const std::lock_guard lock{mutex_};
    observer_ = nullptr;
  }

 private:
  static constexpr Clock::duration shortest_delay = std::chrono::seconds{1};
  static constexpr Clock::duration longest_delay = std::chrono::seconds{32};

  void put_off_trial() noexcept {
    const Clock::time_point now = Clock::now();
    const bool recurs = now < not_before_ + delay_;
    delay_ = recurs ? std::min(2 * delay_, longest_delay) : shortest_delay;
    not_before_ = now + delay_;
  }

  void publish(Status status) noexcept {
    if (status_.exchange(status) != status && observer_ != nullptr) observer_->judged(status);
  }

  std::atomic<Status> status_{Status::pending};
  std::atomic<bool> asked_{false};
  std::atomic<unsigned> faults_{0};
  std::mutex mutex_;  // guards the rest, and keeps the observer's news in order
  Observer* observer_;
  Clock::duration delay_{};
  Clock::time_point not_before_ = at_once;
};

}  // namespace gbp::detail
