// One operation's queues and batches in one process, and what the workers do with them.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "gbp/detail/backend/channel_source.hpp"
#include "gbp/detail/engine/batch_worker.hpp"
#include "gbp/detail/engine/health.hpp"
#include "gbp/detail/engine/op_vtable.hpp"
#include "gbp/detail/engine/stock.hpp"
#include "gbp/detail/engine/watchdog.hpp"
#include "gbp/detail/engine/work_split_policy.hpp"
#include "gbp/detail/engine/worker_pool.hpp"
#include "gbp/detail/os/log.hpp"
#include "gbp/detail/os/no_cancellation.hpp"
#include "gbp/detail/os/wipe_stack.hpp"
#include "gbp/detail/queue/span_queue.hpp"
#include "gbp/detail/queue/submission_queues.hpp"
#include "gbp/options.hpp"

namespace gbp::detail {

// Each worker has a station of its own channels, and all draw on the same queues. The lead launches
// whatever is waiting as soon as it has a free channel. A helper joins in only while much is
// waiting, so light load makes few batches and keeps one thread awake.
class Engine final : public Task, public std::enable_shared_from_this<Engine> {
 public:
  // `backend` is of the recipe's type. Without `workers`, callers take turns as the lead. Without
  // `watch`, only the lead keeps the deadline. Throws std::bad_alloc.
  Engine(WorkerPool* workers, WorkerPool* watch, const OpVTable& recipe, void* backend,
         const Options& options)
      : intake{recipe.slot, options.max_in_flight},
        stock_{recipe.make_stock ? recipe.make_stock(options.stock) : std::make_unique<Stock>()},
        workers_{workers},
        watch_{watch},
        recipe_{recipe},
        options_{options},
        source_{recipe, backend, options},
        stations_(stations_for(options)),
        sharing_{recipe.sizes, recipe.priority, options.max_batch, stations_.size()},
        health_{options.observer},
        watchdog_{intake, *stock_, health_, options.deadline, this} {
    for (WorkerState& station : stations_) {
      station.backlog.slots.reserve(options.max_batch);
      const bool leads = &station == stations_.data();
      station.flights.resize(leads ? options.streams
                                   : std::min(options.streams, WorkSplitPolicy::helper_streams));
      for (BatchSlot& flight : station.flights) flight.manifest.slots.reserve(options.max_batch);
    }
    turned_away_.slots.reserve(options.max_batch);
  }

  SubmissionQueues intake;
  SpanQueue spans;

  [[nodiscard]] Stock& stock() const noexcept { return *stock_; }
  [[nodiscard]] Task& watchdog() noexcept { return watchdog_; }

  // `ok`, or why no request can be taken.
  [[nodiscard]] Status admit() noexcept {
    if (closed_.load(std::memory_order_relaxed)) return Status::shut_down;
    if (workers_ == nullptr) return Status::ok;
    const bool staffed = workers_->start(lead) && (watch_ == nullptr || watch_->start(0));
    return staffed ? Status::ok : Status::no_resources;
  }

  // Call after adding to a queue. Costs a system call only for the first request of a batch.
  void announce() noexcept {
    call_for_work();
    if (workers_ == nullptr) stand_in();
    // close() may have swept the queues before we added.
    if (closed_.load()) turn_away_queued(std::unique_lock{turning_away_});
  }

  // Call after adding a whole-span call. Workers would otherwise wake each other, in turn.
  void announce_span() noexcept {
    const std::size_t wanted = sharing_.workers_for(spans.waiting());
    announce();
    for (unsigned helper = lead + 1; helper < wanted; ++helper) wake(helper);
  }

  // See Dispatcher::advance.
  Clock::time_point advance() noexcept {
    if (workers_ == nullptr) return stand_in();
    launch_before_lead();
    return never;
  }

  [[nodiscard]] Status health() const noexcept { return health_.status(); }

  // See Dispatcher::prepare.
  Status prepare() noexcept {
    ask_for_trial();
    if (workers_ == nullptr && health() != Status::ok) stand_in();
    return health();
  }

  // The first half of close(), which waits for nothing, so a callback may call it.
  void refuse_more() noexcept { closed_ = true; }

  // See Dispatcher::shut_down.
  bool shut_down(Clock::time_point limit) noexcept {
    if (CallbackScope::within(this))
      die("a dispatcher was closed or destroyed from its own callback");
    const NoCancellation no_cancellation;
    refuse_more();
    bool idle = true;
    for (WorkerState& station : stations_) idle = clear_by(limit, station) && idle;
    // A racing submitter that has the lock empties the queues itself.
    if (const std::unique_lock lock{turning_away_, std::try_to_lock}) turn_away_queued(lock);
    stock_->clear();
    return idle;
  }

  // See Dispatcher::close.
  void close() noexcept {
    shut_down(never);
    for (WorkerState& station : stations_) {
      const std::lock_guard lock{station.mutex};
      station.close_channels();
    }
    turn_away_queued(std::unique_lock{turning_away_});  // waits for such a submitter's callbacks
    health_.dismiss_observer();
  }

  Clock::time_point step(unsigned worker) noexcept override {
    if (worker >= stations_.size() || closed_) return never;
    WorkerState& station = stations_[worker];
    const std::lock_guard lock{station.mutex};
    const CallbackScope inside{this};
    if (worker == lead) is_opening_ = false;
    const Clock::time_point trial = worker == lead ? health_.trial_due() : never;
    // A trial needs the lead's channels idle, so none is launched while one is due.
    const bool on_trial = trial != never && trial <= Clock::now();
    Clock::time_point due = std::min(on_trial ? never : trial, tend_flights(worker, !on_trial));
    if (on_trial && station.is_idle()) {
      station.close_channels();
      if (open_first_channel() != Status::pending) due = at_once;
    }
    return worker == lead && is_opening_ ? std::min(due, Clock::now() + opening_nap) : due;
  }

 private:
  static constexpr unsigned lead = 0;
  // Entries for the stock in one batch. Workers share a larger refill, and so it lands sooner.
  static constexpr std::size_t longest_refill = 4096;
  static constexpr Clock::duration overdue_nap = std::chrono::milliseconds{20};
  static constexpr Clock::duration opening_nap = std::chrono::microseconds{500};

  static unsigned stations_for(const Options& options) noexcept {
    if (!options.own_threads) return 1;
    return options.workers != 0 ? options.workers : std::clamp(usable_cores() * 3 / 4, 1U, 12U);
  }

  void wake(unsigned worker) noexcept {
    if (workers_ != nullptr) workers_->wake(worker);
  }

  // A callback holds a station, and two could wait for each other's.
  Clock::time_point stand_in() noexcept {
    if (CallbackScope::any()) return Clock::now();
    const NoCancellation no_cancellation;
    Clock::time_point due = at_once;
    while (due == at_once) due = step(lead);
    return due;
  }

  // Only on a channel that is open and trusted. All that takes longer is left to the lead.
  void launch_before_lead() noexcept {
    if (CallbackScope::any() || health() != Status::ok) return;
    WorkerState& station = stations_[lead];
    std::unique_lock lock{station.mutex, std::try_to_lock};
    if (!lock) return;
    const auto idle = std::ranges::find_if(station.flights, [](const BatchSlot& flight) {
      return flight.channel && !flight.airborne && flight.channel->is_usable();
    });
    if (idle == station.flights.end() || !try_launch(lead, *idle, true)) return;
    lock.unlock();
    wake(lead);
  }

  void ask_for_trial() noexcept {
    if (health_.ask_for_trial()) wake(lead);
  }

  // A caller may be an asynchronous job of OpenSSL's, which has 32 KiB of stack in all.
  void handle_secrets(auto body) noexcept {
    if (workers_ != nullptr) {
      with_stack_wipe(body);
    } else {
      with_stack_wipe<std::size_t{8} * 1024>(body);
    }
  }

  // Says when to look again.
  Clock::time_point tend_flights(unsigned worker, bool may_launch) noexcept {
    WorkerState& station = stations_[worker];
    Clock::time_point due = never;
    bool has_idle_channel = false;  // work that comes just after it was passed opens no other
    for (BatchSlot& flight : station.flights) {
      if (flight.airborne && try_land(station, flight)) due = at_once;
      close_if_suspect(worker, flight);
      const bool is_free = !flight.airborne && (flight.channel || !has_idle_channel);
      if (is_free && may_launch && try_launch(worker, flight, options_.spin)) due = at_once;
      has_idle_channel |= flight.channel && !flight.airborne;
      if (flight.airborne) {
        due = std::min(due, watch_over(worker, flight));
      } else if (flight.channel && worker != lead) {
        due = std::min(due, close_if_unused(flight));
      }
    }
    return due;
  }

  void call_for_work() noexcept {
    if (watch_ != nullptr && watchdog_.arm()) watch_->wake(0);
    if (hungry_.load() && hungry_.exchange(false)) wake(lead);
  }

  bool clear_by(Clock::time_point limit, WorkerState& station) noexcept {
    std::unique_lock lock{station.mutex, std::defer_lock};
    while (!lock.try_lock()) {
      if (Clock::now() > limit) return false;
      std::this_thread::sleep_for(std::chrono::microseconds{100});
    }
    const CallbackScope inside{this};
    for (BatchSlot& flight : station.flights) {
      while (flight.airborne && !try_land(station, flight) && Clock::now() <= limit) {
        std::this_thread::sleep_until(flight.pacer.next_look(Clock::now()));
      }
    }
    end_all(station.backlog, Status::shut_down);
    return station.is_idle();
  }

  // Fails the requests of a batch that is overdue, and while the lead has one, all that arrive. The
  // back end is blamed only if it has done nothing at all for as long, as it may just have much to
  // do. Says when to look again.
  Clock::time_point watch_over(unsigned worker, BatchSlot& flight) noexcept {
    const Clock::time_point now = Clock::now();
    if (options_.deadline.count() == 0) return flight.pacer.next_look(now);
    if (flight.has_progressed(now)) watchdog_.note_progress();
    if (now >= flight.progressed + options_.deadline && !std::exchange(flight.blamed, true)) {
      flight.channel->blame();
      health_.failed(Status::timed_out);
    }
    if (!flight.overdue) {
      if (now < flight.pacer.last_launch() + options_.deadline) return flight.pacer.next_look(now);
      flight.overdue = true;
      stock_->landed(std::exchange(flight.claimed, 0), {});
      end_all(flight.manifest, Status::timed_out);
      // Only this worker can reach its backlog, and it gets no new channel while the fault stands.
      if (worker != lead) end_all(stations_[worker].backlog, Status::timed_out);
    }
    if (!flight.channel->is_usable()) {  // the back end has another device
      flight.channel.reset();
      flight.airborne = flight.overdue = false;
      if (worker != lead) --helpers_batches_;
      return at_once;
    }
    if (worker != lead) return now + overdue_nap;
    hungry_ = true;
    return fail_waiting(flight.manifest, Status::timed_out) ? at_once : now + overdue_nap;
  }

  Status open_first_channel() noexcept {
    const Status opened = source_.open(stations_[lead].flights.front().channel);
    is_opening_ = opened == Status::pending;
    if (is_opening_) return opened;
    if (options_.observer == nullptr) report_if_wrong(opened);
    health_.tried(opened);
    return opened;
  }

  bool open_further_channel(BatchSlot& flight, std::size_t stream) noexcept {
    flight.tested_at = health_.faults();
    if (health() != Status::ok) return false;
    const Status opened =
        stream == 0 ? source_.open(flight.channel) : source_.open_unless_busy(flight.channel);
    report_if_wrong(opened);
    return opened == Status::ok;
  }

  void report_if_wrong(Status opened) noexcept {
    if (opened == Status::self_test_failed && !said_wrong_.exchange(true)) {
      log_line("a channel failed its known-answer test, and is not used");
    }
  }

  // A channel that was tested before the latest fault may be its cause; the trial replaces the
  // lead's. A helper with a backlog keeps its channel, as it might not get another.
  void close_if_suspect(unsigned worker, BatchSlot& flight) noexcept {
    const bool helps = worker != lead;
    if (!flight.channel || flight.airborne || (helps && stations_[worker].backlog.size() != 0))
      return;
    if (!flight.channel->is_usable() || (helps && flight.tested_at != health_.faults())) {
      flight.channel.reset();
    }
  }

  // Gives back the pinned memory that a burst called for. Says when to look again.
  Clock::time_point close_if_unused(BatchSlot& flight) noexcept {
    const Clock::time_point deadline = flight.pacer.last_launch() + options_.linger;
    if (Clock::now() < deadline) return deadline;
    if (flight.channel->is_slow_to_close()) return Clock::now() + std::chrono::milliseconds{100};
    flight.channel.reset();
    return never;
  }

  bool try_launch(unsigned worker, BatchSlot& flight, bool spin) noexcept {
    if (closed_) return false;
    WorkerState& station = stations_[worker];
    const auto stream = static_cast<std::size_t>(&flight - station.flights.data());
    if (stream >= WorkSplitPolicy::helper_streams && sharing_.is_saturated(helpers_batches_))
      return false;

    // Asks to be woken before it looks: see Producer::push.
    if (worker == lead && !hungry_.load()) hungry_ = true;
    const std::size_t singles = intake.waiting();
    const std::size_t in_spans = spans.waiting();
    const std::size_t requests = singles + in_spans;
    const bool long_refill = stock_->unclaimed() > longest_refill;
    const bool has_work = worker == lead ? requests + stock_->unclaimed() != 0
                                         : requests >= sharing_.crowd() || long_refill;
    if (!has_work && station.backlog.size() == 0) return false;

    // Without the first channel, the work fails. Without a further one, it waits for the first.
    if (!flight.channel && worker == lead && stream == 0) {
      const Status opened = open_first_channel();
      if (opened == Status::pending) return false;
      if (opened != Status::ok) {
        fail_waiting(flight.manifest, opened);
        return true;
      }
    } else if (!flight.channel && !open_further_channel(flight, stream)) {
      return false;
    }

    station.trade_for_lightest(flight);
    gather(flight.manifest, station.backlog);
    const std::size_t refill =
        stock_->claim(std::min(options_.max_batch - flight.manifest.size(), longest_refill));
    if ((sharing_.calls_for_help(singles, in_spans) || long_refill) &&
        worker + 1 < stations_.size()) {
      wake(worker + 1);
    }
    if (worker != lead) ++helpers_batches_;
    handle_secrets(
        [&] { flight.launch(recipe_.loops, station.backlog, refill, options_.shape, spin); });
    return true;
  }

  void gather(RequestList& manifest, RequestList& backlog) noexcept {
    if (backlog.size() != 0) {
      std::swap(manifest, backlog);
      return;
    }
    // Single requests go first, but leave half of a batch to a whole-span call that wants it.
    const std::size_t limit = sharing_.take(intake.waiting(), spans.waiting());
    const std::size_t for_singles = limit - std::min(limit / 2, spans.waiting());
    // Waiting a batch for each busy thread would take long where each batch does.
    if (recipe_.priority == Priority::confined) intake.collect_evenly(manifest.slots, for_singles);
    intake.collect(manifest.slots, for_singles);
    manifest.part = spans.claim(limit - manifest.size());
  }

  bool try_land(const WorkerState& station, BatchSlot& flight) noexcept {
    const Status outcome = flight.channel->poll();
    if (outcome == Status::pending) return false;
    const Clock::time_point now = Clock::now();
    flight.pacer.landed(now);
    watchdog_.note_progress();
    flight.airborne = flight.overdue = false;
    if (&station != &stations_[lead]) --helpers_batches_;
    Observer* const observer = options_.observer;
    if (observer != nullptr && flight.channel->items() != 0) {
      observer->landed(flight.channel->items(), now - flight.pacer.last_launch());
    }

    bool is_in_doubt = false;
    handle_secrets([&] {
      Status verdict = recipe_.loops.unpack(flight.manifest, *flight.channel, outcome);
      is_in_doubt = verdict == Status::wrong_result && !recipe_.trusts_keys;
      if (is_in_doubt) verdict = Status::ok;
      if (verdict == Status::ok) {
        ask_for_trial();  // a fault may have passed
      } else {
        flight.channel->blame();
        health_.failed(verdict);
      }
      if (flight.claimed != 0) {
        stock_->landed(flight.claimed, flight.good_stock(verdict), flight.seeded);
        if (observer != nullptr) observer->stocked(stock_->size());
      }
      if (stock_->unclaimed() != 0) call_for_work();  // for a round that this has just begun
      flight.channel->wipe();
      deliver(flight.manifest);
    });
    if (is_in_doubt && station.backlog.size() == 0) {  // a backlog needs the channel
      if (const Status tested = source_.retest(flight.channel); tested != Status::ok)
        health_.failed(tested);
    }
    return true;
  }

  // Whether there were any.
  bool fail_waiting(RequestList& manifest, Status why) noexcept {
    stock_->landed(0, {});
    gather(manifest, stations_[lead].backlog);
    const bool any = manifest.size() != 0;
    end_all(manifest, why);
    return any;
  }

  void turn_away_queued(const std::unique_lock<std::mutex>& /*on_turning_away*/) noexcept {
    const CallbackScope inside{this};
    RequestList none;
    for (gather(turned_away_, none); turned_away_.size() != 0; gather(turned_away_, none)) {
      end_all(turned_away_, Status::shut_down);
    }
  }

  void end_all(RequestList& manifest, Status why) noexcept {
    recipe_.loops.fail(manifest, why);
    deliver(manifest);
  }

  void deliver(RequestList& manifest) noexcept {
    manifest.deliver(spans, recipe_.slot.size, shared_from_this());
  }

  // Submitters read the first two, and nobody writes this line.
  alignas(cache_line) const std::unique_ptr<Stock> stock_;
  WorkerPool* const workers_;  // outlives close(), after which no worker touches it through us
  WorkerPool* const watch_;    // likewise
  const OpVTable& recipe_;
  const Options options_;
  ChannelSource source_;
  std::vector<WorkerState> stations_;
  const WorkSplitPolicy sharing_;
  Health health_;
  bool is_opening_ = false;  // the lead's: the back end has said `pending`
  std::atomic<bool> said_wrong_{false};
  std::mutex turning_away_;
  RequestList turned_away_;  // has its capacity from the start, as closing must not allocate

  alignas(cache_line) std::atomic<unsigned> helpers_batches_{0};  // in flight

  // Submitters read this line for every request.
  alignas(cache_line) std::atomic<bool> hungry_{true};  // the lead has a free channel and no work
  std::atomic<bool> closed_{false};

  alignas(cache_line) Watchdog watchdog_;
};

}  // namespace gbp::detail
