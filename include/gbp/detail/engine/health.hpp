#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <utility>

#include "gbp/base/status.hpp"
#include "gbp/detail/os/backoff.hpp"
#include "gbp/observer.hpp"

namespace gbp::detail {

// Whether an engine's back end can be trusted. A fault stands until a probe succeeds, which means
// that a fresh channel passes its self-test. The primary worker probes only when somebody asks for
// it, and less often while faults recur.
class Health {
 public:
  // The engine for long requests names the `main` engine's Health, which reports for both.
  Health(Observer* observer, std::shared_ptr<Health> main) noexcept
      : main_{std::move(main)}, observer_{observer} {}

  // This engine's: `pending` while its first channel is yet to open, and then `ok` or the fault.
  [[nodiscard]] Status status() const noexcept { return status_.load(std::memory_order_relaxed); }

  // The whole dispatcher's. Only the main engine's Health knows it.
  [[nodiscard]] Status overall() const noexcept { return overall_.load(std::memory_order_relaxed); }

  // True for the one caller that must wake the primary worker.
  [[nodiscard]] bool request_probe() noexcept {
    return status() != Status::ok && !probe_requested_.load(std::memory_order_relaxed) &&
           !probe_requested_.exchange(true);
  }

  [[nodiscard]] Clock::time_point probe_due() noexcept {
    if (!probe_requested_) return never;
    const std::lock_guard lock{mutex_};
    // A caller may have asked just as the previous probe succeeded.
    if (status() == Status::ok) probe_requested_ = false;
    return probe_requested_ ? backoff_.retry_at() : never;
  }

  void record_probe(Status outcome) noexcept {
    const std::lock_guard lock{mutex_};
    if (outcome != Status::ok) backoff_.record_failure(Clock::now());
    set_status(outcome);
    probe_requested_ = false;
  }

  // The back end went away between batches, so nothing has failed. It may take as long to open as
  // it did at first, and callers who can compute by themselves should not wait for that.
  void record_restart() noexcept {
    const std::lock_guard lock{mutex_};
    if (status() == Status::ok) set_status(Status::pending);
  }

  // While a fault stands, later ones are ignored: the first is the likely cause of the rest.
  void record_fault(Status fault) noexcept {
    const std::lock_guard lock{mutex_};
    if (is_fault(status())) return;
    ++faults_;
    backoff_.record_failure(Clock::now());
    set_status(fault);
  }

  // Counts the faults. A channel that was tested when this was lower may have caused the latest.
  [[nodiscard]] unsigned faults() const noexcept { return faults_.load(std::memory_order_relaxed); }

  // When this returns, no call to the observer is running, and none will begin.
  void detach_observer() noexcept {
    const std::lock_guard lock{mutex_};
    observer_ = nullptr;
  }

 private:
  static bool is_fault(Status status) noexcept {
    return status != Status::ok && status != Status::pending;
  }

  void set_status(Status status) noexcept {
    status_ = status;
    if (main_ == nullptr) {
      update_overall();
      return;
    }
    const std::lock_guard lock{main_->mutex_};
    main_->long_status_ = status;
    main_->update_overall();
  }

  // A fault of either engine is the dispatcher's. Without one, it is `ok` once either has opened.
  void update_overall() noexcept {
    const Status now =
        is_fault(status()) || long_status_ == Status::pending ? status() : long_status_;
    if (overall_.exchange(now) != now && observer_ != nullptr) observer_->judged(now);
  }

  const std::shared_ptr<Health> main_;
  std::atomic<Status> status_{Status::pending};
  std::atomic<Status> overall_{Status::pending};
  std::atomic<bool> probe_requested_{false};
  std::atomic<unsigned> faults_{0};
  std::mutex mutex_;  // guards the rest, and keeps the calls to the observer in order
  Observer* observer_;
  Status long_status_ = Status::pending;
  Backoff backoff_{first_retry_delay, std::chrono::seconds{32}, Clock::duration::zero()};
};

}  // namespace gbp::detail
