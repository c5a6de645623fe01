#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <mutex>
#include <optional>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "gbp/detail/engine/engine_state.hpp"
#include "gbp/detail/engine/worker_batch.hpp"
#include "gbp/detail/os/log.hpp"
#include "gbp/detail/os/wipe_stack.hpp"

namespace gbp::detail {

// What one worker thread does for one engine: it packs waiting requests into batches, launches them
// on channels of its own, polls those, and delivers the results.
//
// The primary worker launches whatever is waiting as soon as it has a free channel. A secondary one
// joins in only while much is waiting, so light load makes few batches and keeps one thread awake.
class alignas(cache_line) BatchWorker {
 public:
  // Reserves all the memory that its lists will need. Throws std::bad_alloc.
  BatchWorker(EngineState& engine, unsigned index)
      : engine_{engine},
        index_{index},
        batches_(is_primary()
                     ? engine.options.streams
                     : std::min(engine.options.streams, WorkSplitPolicy::secondary_streams)) {
    backlog_.slots.reserve(engine.options.max_batch);
    for (WorkerBatch& batch : batches_) batch.requests.slots.reserve(engine.options.max_batch);
  }

  // See Task::step.
  Clock::time_point step() noexcept { return step(std::unique_lock{mutex_}); }

  // The same, but it gives nothing if another thread is in the middle of a step.
  std::optional<Clock::time_point> try_step() noexcept {
    const std::unique_lock lock{mutex_, std::try_to_lock};
    return lock ? std::optional{step(lock)} : std::nullopt;
  }

  // Launches what waits from a submitter's thread, if a channel is open and free right now, and
  // says whether it did. Anything slower is left to the worker.
  bool launch_from_caller() noexcept {
    const std::unique_lock lock{mutex_, std::try_to_lock};
    if (!lock) return false;
    const auto ready = std::ranges::find_if(batches_, &WorkerBatch::can_launch);
    return ready != batches_.end() && try_launch(*ready, true);
  }

  // Has the health show a back end that went away while nothing ran. If the worker is in the middle
  // of a step, it looks for itself.
  void look_for_restart() noexcept {
    if (const std::unique_lock lock{mutex_, std::try_to_lock}) note_restart();
  }

  // For a closed engine: delivers the batches in flight. False if one is not done by `limit`.
  bool finish_by(Clock::time_point limit) noexcept {
    std::unique_lock lock{mutex_, std::defer_lock};
    while (!lock.try_lock()) {
      if (Clock::now() > limit) return false;
      std::this_thread::sleep_for(std::chrono::microseconds{100});
    }
    const CallbackScope inside{&engine_};
    for (WorkerBatch& batch : batches_) {
      while (batch.is_in_flight() && !try_complete(batch) && Clock::now() <= limit) {
        std::this_thread::sleep_until(batch.polls.next_poll(Clock::now()));
      }
    }
    engine_.fail(backlog_, Status::shut_down);
    return is_idle();
  }

  void close_channels() noexcept {
    const std::lock_guard lock{mutex_};
    for (WorkerBatch& batch : batches_) batch.channel.reset();
  }

 private:
  // Stock entries in one batch. A larger refill is split among the workers, and so ends sooner.
  static constexpr std::size_t largest_refill = 4096;
  static constexpr Clock::duration overdue_poll_interval = std::chrono::milliseconds{20};
  static constexpr Clock::duration starting_poll_interval = std::chrono::microseconds{500};

  [[nodiscard]] bool is_primary() const noexcept { return index_ == primary_worker; }
  [[nodiscard]] bool is_idle() const noexcept {
    return std::ranges::none_of(batches_, &WorkerBatch::is_in_flight);
  }

  Clock::time_point step(const std::unique_lock<std::mutex>& /*on_mutex*/) noexcept {
    if (engine_.closed) return never;  // since the caller looked, and the back end may be gone
    const CallbackScope inside{&engine_};
    backend_is_starting_ = false;
    gathers_until_ = never;
    const Clock::time_point probe_at = is_primary() ? engine_.health.probe_due() : never;
    // A probe replaces all of the primary worker's channels, so it lets their batches run out.
    const bool probe_is_due = probe_at != never && probe_at <= Clock::now();
    Clock::time_point due =
        std::min(probe_is_due ? never : probe_at, service_batches(!probe_is_due));
    if (probe_is_due && is_idle()) {
      for (WorkerBatch& batch : batches_) batch.channel.reset();
      if (open_first_channel() != Status::pending) due = at_once;
    }
    due = std::min(due, gathers_until_);
    if (backend_is_starting_) due = std::min(due, Clock::now() + starting_poll_interval);
    return is_primary() && engine_.threads != nullptr ? std::min(due, engine_.trim_if_idle()) : due;
  }

  // Completes and launches what it can, and says when to do so again.
  Clock::time_point service_batches(bool may_launch) noexcept {
    Clock::time_point due = never;
    // Work that arrives just after an idle channel was passed over must not open another channel.
    bool passed_idle_channel = false;
    for (WorkerBatch& batch : batches_) {
      if (batch.is_in_flight() && try_complete(batch)) due = at_once;
      close_if_suspect(batch);
      const bool is_free = !batch.is_in_flight() && (batch.channel || !passed_idle_channel);
      if (is_free && may_launch && try_launch(batch, engine_.options.spin)) due = at_once;
      passed_idle_channel |= batch.has_idle_channel();
      if (batch.is_in_flight()) {
        due = std::min(due, enforce_deadline(batch));
      } else if (batch.channel && !is_primary()) {
        due = std::min(due, close_if_unused(batch));
      }
    }
    for (WorkerBatch& batch : batches_) {
      if (batch.channel) batch.channel->wipe_streamed_input();
    }
    return due;
  }

  // False if there is nothing to launch, or no channel for it yet.
  bool try_launch(WorkerBatch& batch, bool spin) noexcept {
    const WorkSplitPolicy& policy = engine_.policy;
    const auto position = static_cast<std::size_t>(&batch - batches_.data());
    if (engine_.closed || (position >= WorkSplitPolicy::secondary_streams &&
                           policy.is_saturated(engine_.secondary_batches))) {
      return false;
    }

    // The flag is set before the queues are read, so no wake-up is lost: see Producer::push.
    if (is_primary() && !engine_.primary_is_idle.load()) engine_.primary_is_idle = true;
    const std::size_t singles = engine_.singles.waiting();
    const std::size_t in_spans = engine_.spans.waiting();
    const std::size_t refill_due = engine_.stock->unclaimed();
    const bool large_refill = refill_due > largest_refill;
    const bool has_work = is_primary()
                              ? singles + in_spans + refill_due != 0
                              : singles + in_spans >= policy.wake_threshold() || large_refill;
    if (!has_work && backlog_.size() == 0) return false;
    if (in_spans + refill_due + backlog_.size() == 0 && should_gather(singles)) return false;

    // If the very first channel does not open, the work fails. If another does not, the work waits.
    if (!batch.channel && is_primary() && position == 0) {
      const Status opened = open_first_channel();
      if (opened == Status::pending) return false;
      if (opened != Status::ok) {
        fail_waiting(batch.requests, opened);
        return true;
      }
    } else if (!batch.channel && !open_another_channel(batch, position)) {
      return false;
    }

    swap_in_least_loaded_channel(batch);
    take_requests(batch.requests);
    const std::size_t refill = engine_.stock->claim(
        std::min(engine_.options.max_batch - batch.requests.size(), largest_refill));
    if (policy.needs_another_worker(index_, singles, in_spans) || large_refill) wake_next_workers();
    if (!is_primary()) ++engine_.secondary_batches;
    handle_secrets(
        [&] { batch.launch(engine_.op, backlog_, refill, engine_.options.shape, spin); });
    return true;
  }

  void wake_next_workers() const noexcept {
    const unsigned last = engine_.policy.last_to_wake(index_);
    for (unsigned next = index_ + 1; next <= last; ++next) engine_.wake(next);
  }

  // Whether so few requests should wait for more: see Options::least_batch. If not, they are about
  // to be launched.
  bool should_gather(std::size_t waiting) noexcept {
    if (engine_.options.least_batch == 0) return false;
    const Clock::time_point now = Clock::now();
    const Clock::time_point limit = last_launch_ + 2 * small_batch_time_;
    const bool gathers = waiting < engine_.options.least_batch && now < limit;
    gathers_until_ = gathers ? limit : never;
    if (!gathers) last_launch_ = now;
    return gathers;
  }

  void record_completion(const WorkerBatch& batch, Status outcome, Clock::time_point now) noexcept {
    const std::size_t items = batch.channel->items();
    engine_.watchdog.note_progress();
    engine_.note_batch(items, batch.channel->cpu_time(), now);
    if (items <= engine_.options.least_batch) small_batch_time_ = batch.channel->cpu_time();
    Observer* const observer = engine_.options.observer;
    if (observer == nullptr || items == 0) return;
    observer->landed(items, now - batch.polls.last_launch());
    const std::size_t requests = items - batch.stock_packed;
    const bool is_in_time = batch.requests.size() != 0;
    if (outcome == Status::ok && is_in_time && requests != 0)
      observer->answered(Path::backend, requests);
  }

  // Delivers the batch, unless it is still running.
  bool try_complete(WorkerBatch& batch) noexcept {
    const Status outcome = batch.channel->poll();
    if (outcome == Status::pending) return false;
    const Clock::time_point now = Clock::now();
    batch.polls.completed(now);
    record_completion(batch, outcome, now);
    mark_idle(batch);
    Observer* const observer = engine_.options.observer;

    bool may_be_bad_key = false;
    handle_secrets([&] {
      const Status verdict =
          engine_.op.unpack(engine_.op.state, batch.requests, *batch.channel, outcome);
      may_be_bad_key = verdict == Status::wrong_result && engine_.op.has_unchecked_keys;
      const bool is_sound = verdict == Status::ok || may_be_bad_key;
      if (is_sound) {
        engine_.request_probe();  // if a fault stands, this batch suggests that it is over
      } else {
        report_fault(batch, verdict);
      }
      if (batch.stock_claimed != 0) {
        engine_.stock->add(batch.stock_claimed,
                           batch.channel->good_of_last(is_sound ? batch.stock_packed : 0),
                           batch.stock_seeded);
        if (observer != nullptr) observer->stocked(engine_.stock->size());
      }
      if (engine_.stock->unclaimed() != 0) engine_.notify_of_work();  // add() began another round
      batch.channel->wipe_secrets(batch.requests.is_bulk());
      // If more of the same call is about to be launched, that overwrites most of the inputs, which
      // saves a pass over memory. service_batches() wipes the rest.
      const bool goes_on =
          backlog_.part.count != 0 && backlog_.part.call == batch.requests.part.call;
      if (!goes_on || engine_.closed) batch.channel->wipe_streamed_input();
      engine_.deliver(batch.requests);
    });
    // The self-test tells a bad key from a bad device. It may close the channel, which a backlog
    // could not do without.
    if (may_be_bad_key && backlog_.size() == 0) {
      const Status tested = engine_.channels.retest(batch.channel);
      if (tested != Status::ok) engine_.health.record_fault(tested);
    }
    return true;
  }

  // Fails the requests of a batch that has missed the deadline, and says when to poll it again. The
  // back end is at fault only if it has finished no work at all for as long: it may just be busy.
  // watchdog.hpp says how this and the Watchdog share the job.
  Clock::time_point enforce_deadline(WorkerBatch& batch) noexcept {
    const Clock::time_point now = Clock::now();
    const Clock::duration deadline = engine_.options.deadline;
    if (deadline.count() == 0) return batch.polls.next_poll(now);
    if (batch.has_progressed(now)) engine_.watchdog.note_progress();
    if (now >= batch.last_progress + deadline && !std::exchange(batch.has_reported_fault, true)) {
      report_fault(batch, Status::timed_out);
    }
    if (batch.state == WorkerBatch::State::running) {
      if (now < batch.polls.last_launch() + deadline) return batch.polls.next_poll(now);
      batch.state = WorkerBatch::State::overdue;
      engine_.stock->cancel_round(std::exchange(batch.stock_claimed, 0));
      engine_.fail(batch.requests, Status::timed_out);
      // Nobody else can reach this backlog, and its worker gets no new channel during a fault.
      if (!is_primary()) engine_.fail(backlog_, Status::timed_out);
    }
    if (!batch.channel->is_usable()) {  // the back end has another device to offer
      batch.channel.reset();
      mark_idle(batch);
      return at_once;
    }
    if (!is_primary()) return now + overdue_poll_interval;
    // New requests would only queue behind the late batch, so they fail as they arrive.
    engine_.primary_is_idle = true;
    return fail_waiting(batch.requests, Status::timed_out) ? at_once : now + overdue_poll_interval;
  }

  // Opening the primary worker's first channel is also the probe of the back end's health.
  Status open_first_channel() noexcept {
    const Status opened = engine_.channels.open(batches_.front().channel);
    backend_is_starting_ = opened == Status::pending;
    if (backend_is_starting_) return opened;
    if (engine_.options.observer == nullptr) log_if_test_failed(opened);
    engine_.health.record_probe(opened);
    return opened;
  }

  // A worker that has a channel already does not wait while another worker opens one.
  bool open_another_channel(WorkerBatch& batch, std::size_t position) noexcept {
    batch.faults_when_tested = engine_.health.faults();
    if (engine_.health.status() != Status::ok) return false;
    const Status opened = position == 0 ? engine_.channels.open(batch.channel)
                                        : engine_.channels.open_unless_busy(batch.channel);
    log_if_test_failed(opened);
    return opened == Status::ok;
  }

  void log_if_test_failed(Status opened) noexcept {
    if (opened == Status::self_test_failed && !engine_.has_logged_failed_test.exchange(true)) {
      log_line("a channel failed its known-answer test, and is not used");
    }
  }

  // Closes an idle channel that asks for it, or whose self-test came before the latest fault. The
  // primary worker leaves the second kind to the next probe. A secondary worker that still holds
  // requests keeps its channel, because it may not get another while the back end is unhealthy.
  void close_if_suspect(WorkerBatch& batch) noexcept {
    if (!batch.has_idle_channel() || (!is_primary() && backlog_.size() != 0)) return;
    const bool test_is_stale = !is_primary() && batch.faults_when_tested != engine_.health.faults();
    if (!test_is_stale && batch.channel->is_usable()) return;
    if (is_primary()) note_restart();
    batch.channel.reset();
  }

  // The primary worker's first channel stands for the back end's health. So if that is lost while
  // it is idle, the back end counts as not yet opened.
  void note_restart() noexcept {
    const WorkerBatch& first = batches_.front();
    if (engine_.channels.can_restart() && first.has_idle_channel() && !first.can_launch()) {
      engine_.health.record_restart();
    }
  }

  // Frees the pinned memory that a burst called for, and says when to try again.
  Clock::time_point close_if_unused(WorkerBatch& batch) const noexcept {
    const Clock::time_point expiry = batch.polls.last_launch() + engine_.options.linger;
    if (Clock::now() < expiry) return expiry;
    if (batch.channel->is_slow_to_close()) return Clock::now() + std::chrono::milliseconds{100};
    batch.channel.reset();
    return never;
  }

  // With several devices, a batch should go to the one that has the fewest items in flight.
  void swap_in_least_loaded_channel(WorkerBatch& batch) noexcept {
    if (batch.channel->load() == 0) return;
    for (WorkerBatch& other : batches_) {
      if (other.can_launch() && other.channel->load() < batch.channel->load()) {
        std::swap(batch.channel, other.channel);
        std::swap(batch.faults_when_tested, other.faults_when_tested);
      }
    }
  }

  void take_requests(RequestList& requests) noexcept {
    if (backlog_.size() == 0) {
      engine_.take_requests(requests);
      return;
    }
    std::swap(requests, backlog_);
  }

  // Fails a batch's worth of what waits, by way of the empty `list`. False if no request did.
  bool fail_waiting(RequestList& list, Status why) noexcept {
    engine_.stock->cancel_round(0);
    take_requests(list);
    const bool any = list.size() != 0;
    engine_.fail(list, why);
    return any;
  }

  void report_fault(WorkerBatch& batch, Status fault) noexcept {
    batch.channel->blame();
    engine_.health.record_fault(fault);
  }

  void mark_idle(WorkerBatch& batch) noexcept {
    batch.state = WorkerBatch::State::idle;
    if (!is_primary()) --engine_.secondary_batches;
  }

  // Runs `body`, and wipes the stack that it used. Without worker threads, this may be the stack of
  // one of OpenSSL's asynchronous jobs, which has only 32 KiB in all, so less of it is wiped.
  void handle_secrets(auto body) const noexcept {
    if (engine_.threads != nullptr) return with_stack_wipe(body);
    with_stack_wipe<std::size_t{8} * 1024>(body);
  }

  EngineState& engine_;
  const unsigned index_;
  std::mutex mutex_;  // guards the rest, as closing and launch_from_caller() use other threads
  std::vector<WorkerBatch> batches_;
  RequestList backlog_;               // taken from the queues, but too much for the last batch
  bool backend_is_starting_ = false;  // it said `pending` during this step

  // For Options::least_batch.
  Clock::time_point last_launch_{};
  Clock::duration small_batch_time_{};  // the CPU time of the latest batch of up to that many
  Clock::time_point gathers_until_ = never;
};

}  // namespace gbp::detail
