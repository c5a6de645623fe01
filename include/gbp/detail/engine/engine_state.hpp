#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "gbp/detail/backend/channel_source.hpp"
#include "gbp/detail/engine/health.hpp"
#include "gbp/detail/engine/op_vtable.hpp"
#include "gbp/detail/engine/watchdog.hpp"
#include "gbp/detail/engine/work_split_policy.hpp"
#include "gbp/detail/engine/worker_pool.hpp"
#include "gbp/options.hpp"

namespace gbp::detail {

// The part of an Engine that its submitters and all of its workers share: the work that waits for
// a batch, and the means to wake a worker for it.
struct EngineState : std::enable_shared_from_this<EngineState> {
  // Throws std::bad_alloc. See EngineHandle for the arguments.
  EngineState(const OpVTable& operation, void* backend, const Options& limits, WorkerPool* workers,
              WorkerPool* watchdog_pool, std::shared_ptr<Health> main_health)
      : singles{operation.slot, limits.max_in_flight},
        stock{operation.make_stock(limits)},
        threads{workers},
        watchdog_thread{watchdog_pool},
        op{operation},
        options{limits},
        policy{op.kernel.sizes, op.kernel.priority, options, worker_count(limits)},
        channels{op.kernel, backend, options},
        health{options.observer, std::move(main_health)},
        watchdog{singles, *stock, health, options.deadline, this} {}

  void wake(unsigned worker) const noexcept {
    if (threads != nullptr && worker < policy.workers()) threads->wake(worker);
  }

  // Call after adding work. Only the first request of a batch costs a system call.
  void notify_of_work() noexcept {
    if (watchdog_thread != nullptr && watchdog.arm()) watchdog_thread->wake(0);
    if (primary_is_idle.load() && primary_is_idle.exchange(false)) wake(primary_worker);
  }

  void request_probe() noexcept {
    if (health.request_probe()) wake(primary_worker);
  }

  // Moves one batch's worth of waiting requests to the empty list. Single requests go first, but
  // they leave half of the batch to a whole-span call that wants it.
  void take_requests(RequestList& requests) noexcept {
    const std::size_t limit =
        policy.batch_limit(singles.waiting(), spans.waiting(), spans.next_progress());
    const std::size_t for_singles = limit - std::min(limit / 2, spans.waiting());
    // One submitter may usually fill a whole batch while the others wait for the next. A confined
    // batch takes too long for that, so each submitter gets an equal part of it.
    if (op.kernel.priority == Priority::confined)
      singles.collect_evenly(requests.slots, for_singles);
    singles.collect(requests.slots, for_singles);
    requests.part = spans.claim(limit - requests.size());
  }

  // Both end all the requests, and leave the list empty.
  void deliver(RequestList& requests) noexcept {
    requests.deliver(spans, op.slot.size, shared_from_this());
  }
  void fail(RequestList& requests, Status why) noexcept {
    op.fail(requests, why);
    deliver(requests);
  }

  // Any worker, for each batch that has completed.
  void note_batch(std::size_t items, Clock::duration cpu_time, Clock::time_point now) noexcept {
    trim_at_.store(now + idle_time(), std::memory_order_relaxed);
    if (cpu_time == Clock::duration{}) return;
    // A running mean, in which the past weighs as much as 64 items.
    const Clock::duration sum = 64 * item_cpu_time.load(std::memory_order_relaxed) + cpu_time;
    item_cpu_time.store(sum / (64 + static_cast<std::int64_t>(items)), std::memory_order_relaxed);
  }

  // The primary worker. Frees the slots that a burst called for, and says when to look again.
  Clock::time_point trim_if_idle() noexcept {
    Clock::time_point due = trim_at_.load(std::memory_order_relaxed);
    if (due == never || Clock::now() < due) return due;
    const Clock::time_point next = singles.trim() ? never : Clock::now() + idle_time();
    return trim_at_.compare_exchange_strong(due, next) ? next : due;
  }

  SubmissionQueues singles;
  SpanQueue spans;

  // Submitters read the first four for every request, so nothing in their cache line is written.
  alignas(cache_line) const std::unique_ptr<Stock> stock;
  WorkerPool* const threads;          // null if the callers do the primary worker's part
  WorkerPool* const watchdog_thread;  // null then too, and if there is no deadline
  const ProcessTag process = ProcessTag::current();
  const OpVTable op;
  const Options options;
  const WorkSplitPolicy policy;
  ChannelSource channels;
  Health health;
  std::atomic<bool> has_logged_failed_test{false};

  alignas(cache_line) std::atomic<unsigned> secondary_batches{0};  // in flight, of all such workers

  // Submitters read these two for every request. The first says that the primary worker has a free
  // channel and has found no work, so that the next submitter must wake it.
  alignas(cache_line) std::atomic<bool> primary_is_idle{true};
  std::atomic<bool> closed{false};

  alignas(cache_line) Watchdog watchdog;

  // See Dispatcher::backend_cpu_time.
  alignas(cache_line) std::atomic<Clock::duration> item_cpu_time{};

 private:
  [[nodiscard]] Clock::duration idle_time() const noexcept {
    return std::max<Clock::duration>(options.linger, std::chrono::seconds{1});
  }

  static unsigned worker_count(const Options& limits) noexcept {
    if (!limits.own_threads) return 1;
    return limits.workers != 0 ? limits.workers : std::clamp(usable_cores() * 3 / 4, 1U, 12U);
  }

  alignas(cache_line) std::atomic<Clock::time_point> trim_at_{never};
};

}  // namespace gbp::detail
