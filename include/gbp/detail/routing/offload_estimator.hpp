// Measures whether a thread gets more done by offloading than by computing inline. No queue can
// show that: a thread that computes inline never has one, and only the program knows whether the
// thread has other work to do while it waits. So offloading is tried, and the two are compared.
#pragma once

#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "gbp/detail/os/clock.hpp"
#include "gbp/detail/routing/cheap_request_policy.hpp"

namespace gbp::detail {

// Reads the calling thread's CPU time and context switches. Tests put a simulation in its place.
struct ThreadMeter {
  struct Reading {
    Clock::duration on_cpu{};
    std::int64_t sleeps = 0;
    std::int64_t preemptions = 0;
  };

  static Reading read() noexcept {
    rusage usage{};
    ::getrusage(RUSAGE_THREAD, &usage);
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-union-access)
    return {thread_cpu_time(), usage.ru_nvcsw, usage.ru_nivcsw};
  }
};

// Time is cut into epochs of 10 ms. An epoch's rate is the nominal CPU cost of its requests,
// divided by its length. A thread that was busy for two epochs inline starts a trial of offloading.
// Its credit is the time that the trial has saved, compared with the inline rate. If the back end
// computes on a CPU, its time counts as spent too.
//
// The trial goes on until the credit is too far below zero. A gap between bursts of requests lowers
// the rate on either path, so that limit allows for twice the longest gap that was recently seen
// inline. After a trial that lost time, the next one waits a hundred times as long as was lost.
template <class Meter>
class OffloadEstimator {
 public:
  // Call for every request that could be offloaded.
  [[nodiscard]] bool offloads(Clock::duration cost, Clock::time_point now) noexcept {
    if (now >= epoch_end_) end_epoch(now);
    work_ += cost;
    ++requests_;
    latest_ = now;
    const bool is_too_cheap = cheap_requests_.keeps_inline(cost);
    latest_is_offloaded_ = offloading_ && !is_too_cheap;
    return latest_is_offloaded_;
  }

  // What offloads() last returned.
  [[nodiscard]] bool is_offloading() const noexcept { return latest_is_offloaded_; }

  // Call for every request that was offloaded, with how many `others` were in flight. If that keeps
  // being none, the thread only waits for each answer, and the trial ends early.
  void sent(std::size_t others, Clock::duration backend_cpu_time = {}) noexcept {
    backend_cpu_time_ += backend_cpu_time;
    sent_any_ = true;
    had_spare_work_ = had_spare_work_ || others >= spare_work_threshold;
    solo_requests_ = others == 0 ? solo_requests_ + 1 : 0;
    if (solo_requests_ < most_solo_requests || credit_ > Seconds{}) return;
    const Reading reading = Meter::read();
    credit_ += gain_for(spent_until(latest_, reading));
    go_inline(latest_);
    begin_epoch(latest_, reading);
  }

  // Call for every request that the back end had no room for. It shows that the thread has work to
  // spare, as many requests in flight do too. Such a thread loses almost nothing by a trial. If it
  // does lose much, the cause was a stall, such as the kernel enlarging the table of descriptors,
  // and that must not keep the thread inline for long.
  void overflowed() noexcept { had_spare_work_ = true; }

 private:
  using Seconds = std::chrono::duration<double>;
  using Reading = typename Meter::Reading;

  static constexpr Clock::duration epoch = std::chrono::milliseconds{10};
  static constexpr double margin = 1.03;       // what offloading must gain, to be worth its risks
  static constexpr double least_rate = 0.05;   // below this, there is nothing to gain
  static constexpr double certain_rate = 2.5;  // above this, no core could match it inline
  static constexpr Seconds most_credit{0.020};
  static constexpr Seconds proving_credit{0.005};
  static constexpr Seconds most_loss{0.001};
  static constexpr Seconds longest_idle_gap{0.02};
  static constexpr Seconds shortest_wait{0.05};
  static constexpr Seconds longest_idle_wait{1};  // after trials that cost nothing
  static constexpr Seconds longest_wait{4};
  static constexpr Seconds longest_run{2};  // before the inline rate is measured again
  static constexpr std::size_t spare_work_threshold = 8;
  static constexpr unsigned most_solo_requests = 5;
  static constexpr unsigned most_skipped = 8;
  // After a trial has proved itself, so many failed ones are put down to noise. They may lose as
  // much as `forgiven_loss`, and are soon repeated.
  static constexpr unsigned most_forgiven = 4;
  static constexpr Seconds forgiven_loss{0.010};

  void end_epoch(Clock::time_point now) noexcept {
    const Reading reading = Meter::read();
    const bool busy = requests_ != 0 && was_busy(reading, now);
    // An epoch that was mostly other work says nothing about either path, so it is skipped, unless
    // that keeps happening. After a request that was alone in flight, the gap may have been the
    // wait for that request, so it counts.
    const bool waited = offloading_ && solo_requests_ != 0;
    const bool skip = busy && !waited && now - latest_ > 2 * epoch && skipped_ < most_skipped;
    skipped_ = skip ? skipped_ + 1 : 0;
    if (!skip && offloading_)
      end_offloading_epoch(now, spent_until(now, reading));
    else if (!skip)
      end_inline_epoch(now, busy);
    begin_epoch(now, reading);
  }

  // A thread is busy if it was on a core for four fifths of the epoch. One that shares its core is
  // also busy if it was preempted and seldom slept.
  [[nodiscard]] bool was_busy(const Reading& reading, Clock::time_point now) const noexcept {
    return 5 * (reading.on_cpu - at_start_.on_cpu) >= 4 * (now - start_) ||
           (reading.preemptions != at_start_.preemptions &&
            8 * (reading.sleeps - at_start_.sleeps) < requests_ && now - latest_ <= 2 * epoch);
  }

  void end_inline_epoch(Clock::time_point now, bool busy) noexcept {
    const double rate = rate_until(now);
    busy_epochs_ = busy && rate >= least_rate ? busy_epochs_ + 1 : 0;
    if (busy_epochs_ == 0) return;
    // The estimate is a running mean. It stays near the best recent epoch, so that a disturbed one
    // cannot make offloading look good. It does not follow the best all the way, because an epoch
    // that falls within a burst has a rate that the thread cannot keep up.
    if (inline_rate_ == 0) inline_rate_ = rate;
    inline_rate_ = std::max(0.75 * rate, (3 * inline_rate_ + rate) / 4);
    const Seconds behind = Seconds{now - start_} * (1 - rate / inline_rate_);
    idle_gap_ = std::min(std::max(0.9 * idle_gap_, behind), longest_idle_gap);
    if (busy_epochs_ < 2 || now < next_trial_) return;
    offloading_ = true;
    proven_ = sent_any_ = had_spare_work_ = false;
    credit_ = {};
    solo_requests_ = 0;
    run_start_ = now;
  }

  void end_offloading_epoch(Clock::time_point now, Seconds spent) noexcept {
    cheap_requests_.measure(work_, spent);
    credit_ = std::min(credit_ + gain_for(spent), most_credit + 2 * idle_gap_);
    proven_ = proven_ || credit_ >= proving_credit;
    if (Seconds{work_} / spent > certain_rate) run_start_ = now;
    const Seconds allowed_loss = (forgiven_ != 0 ? forgiven_loss : most_loss) + 2 * idle_gap_;
    if (credit_ < -allowed_loss || now - run_start_ > longest_run) go_inline(now);
  }

  void go_inline(Clock::time_point now) noexcept {
    if (proven_) {
      wait_ = {};
      forgiven_ = most_forgiven;
    } else if (forgiven_ != 0) {
      wait_ = shortest_wait;
      --forgiven_;
    } else if (sent_any_) {
      cheap_requests_.lost();
      const Seconds doubled = std::clamp(2 * wait_, shortest_wait, longest_idle_wait);
      wait_ = std::clamp(-100 * credit_, doubled, had_spare_work_ ? 2 * doubled : longest_wait);
    } else {
      wait_ = shortest_wait;  // the back end was not ready, so the trial showed nothing
    }
    next_trial_ = now + std::chrono::duration_cast<Clock::duration>(wait_);
    offloading_ = false;
    busy_epochs_ = 0;
  }

  void begin_epoch(Clock::time_point now, const Reading& reading) noexcept {
    start_ = now;
    epoch_end_ = now + epoch;
    at_start_ = reading;
    work_ = backend_cpu_time_ = {};
    cheap_requests_.begin_epoch();
    requests_ = 0;
  }

  [[nodiscard]] double rate_until(Clock::time_point now) const noexcept {
    return Seconds{work_} / Seconds{now - start_};
  }

  // This epoch's length, or the CPU time of the thread and its back ends if that is more. Adding to
  // the length would count a back end twice that ran on this thread's core.
  [[nodiscard]] Seconds spent_until(Clock::time_point now, const Reading& reading) const noexcept {
    const Clock::duration length = now - start_;
    const Clock::duration on_cpu = std::min(reading.on_cpu - at_start_.on_cpu, length);
    return std::max(length, on_cpu + backend_cpu_time_);
  }

  // The time that this epoch's requests would have taken inline, less what they did take.
  [[nodiscard]] Seconds gain_for(Seconds spent) const noexcept {
    return Seconds{work_} / inline_rate_ - margin * spent;
  }

  CheapRequestPolicy cheap_requests_;
  bool latest_is_offloaded_ = false;

  // This epoch.
  Clock::time_point start_{};
  Clock::time_point epoch_end_{};
  Clock::time_point latest_{};
  Reading at_start_{};
  Clock::duration work_{};
  Clock::duration backend_cpu_time_{};
  std::int64_t requests_ = 0;
  unsigned skipped_ = 0;

  // While inline.
  double inline_rate_ = 0;
  unsigned busy_epochs_ = 0;
  Seconds idle_gap_{};
  Seconds wait_{};
  unsigned forgiven_ = 0;
  Clock::time_point next_trial_{};

  // While offloading.
  bool offloading_ = false;
  bool sent_any_ = false;
  bool had_spare_work_ = false;
  bool proven_ = false;
  unsigned solo_requests_ = 0;
  Seconds credit_{};
  Clock::time_point run_start_{};
};

// A thread has one estimator, whichever routers its requests go through.
// NOLINTNEXTLINE(cert-err58-cpp): constinit cannot throw
inline constinit thread_local OffloadEstimator<ThreadMeter> offload_estimator;

}  // namespace gbp::detail
