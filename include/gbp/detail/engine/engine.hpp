// One operation's queues, workers and channels in one process.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>
#include <new>
#include <thread>
#include <utility>

#include "gbp/detail/engine/batch_worker.hpp"
#include "gbp/detail/os/no_cancellation.hpp"

namespace gbp::detail {

// Takes the work that callers have queued, and has a BatchWorker for each thread of the pool that
// may serve it. Without a pool, the callers take turns at doing the primary worker's part.
class Engine final : public Task, public EngineState {
 public:
  // Takes EngineState's arguments. Throws std::bad_alloc.
  template <class... Args>
  explicit Engine(Args&&... args) : EngineState{std::forward<Args>(args)...} {
    for (unsigned index = 0; index < policy.workers(); ++index) workers_.emplace_back(*this, index);
    refused_.slots.reserve(options.max_batch);
  }

  // `ok`, or why no request can be accepted. Starts the threads that the first request needs.
  [[nodiscard]] Status admit() noexcept {
    if (closed.load(std::memory_order_relaxed)) return Status::shut_down;
    const bool has_threads = (threads == nullptr || threads->start(primary_worker)) &&
                             (watchdog_thread == nullptr || watchdog_thread->start(0));
    return has_threads ? Status::ok : Status::no_resources;
  }

  // Call after queueing a request, or beginning a round of refills.
  void work_added() noexcept {
    notify_of_work();
    if (threads == nullptr) run_inline();
    // If close() emptied the queues just before we added to them, nobody else will.
    if (closed.load()) refuse_queued(std::unique_lock{refusing_});
  }

  // The two halves of a whole-span call. If begin() says `ok`, the call must go to wait_for(), and
  // then each of its items has a status. Otherwise none of them was tried.
  Status begin(SpanCall& call) noexcept try {
    const Status admitted = would_deadlock() ? Status::would_deadlock : admit();
    if (admitted != Status::ok || call.size() == 0) return admitted;
    spans.add(call);
    const std::size_t wanted = policy.workers_for(spans.waiting());
    work_added();
    // Waking them all from here is quicker than having each wake the next.
    for (unsigned worker = primary_worker + 1; worker < wanted; ++worker) wake(worker);
    return Status::ok;
  } catch (const std::bad_alloc&) {
    return Status::no_resources;
  }

  void wait_for(const SpanCall& call) {
    if (call.size() == 0) return;
    run_inline_until([&] { return call.is_finished(); });
    spans.wait_for(call);
  }

  // Whether the calling thread is one that a blocking call would have to wait for.
  [[nodiscard]] bool would_deadlock() const noexcept {
    return WorkerPool::is_worker_thread() || (threads == nullptr && CallbackScope::any());
  }

  // Does nothing if there is a pool. Sleeps are short, as another caller may finish our request.
  void run_inline_until(auto is_done) {
    while (threads == nullptr) {
      const Clock::time_point due = run_inline();
      if (is_done()) return;
      std::this_thread::yield();
      std::this_thread::sleep_until(std::min(due, Clock::now() + std::chrono::milliseconds{1}));
    }
  }

  // See Dispatcher::advance.
  Clock::time_point advance() noexcept {
    if (threads == nullptr) return run_inline();
    const bool may_launch = !CallbackScope::any() && health.status() == Status::ok;
    if (may_launch && workers_.front().launch_from_caller()) wake(primary_worker);
    return never;
  }

  // Has the back end opened or probed, unless it is healthy. Returns what admit() says.
  Status prepare() noexcept {
    if (const Status admitted = admit(); admitted != Status::ok) return admitted;
    if (channels.can_restart() && !CallbackScope::any()) workers_.front().look_for_restart();
    request_probe();
    if (threads == nullptr && health.status() != Status::ok) run_inline();
    return Status::ok;
  }

  // See Dispatcher::shut_down.
  bool shut_down(Clock::time_point limit) noexcept {
    if (CallbackScope::within(static_cast<EngineState*>(this))) {
      die("a dispatcher was closed or destroyed from its own callback");
    }
    const NoCancellation no_cancellation;
    closed = true;
    bool is_idle = true;
    for (BatchWorker& worker : workers_) is_idle = worker.finish_by(limit) && is_idle;
    // If a submitter has the lock, that submitter empties the queues.
    if (const std::unique_lock lock{refusing_, std::try_to_lock}) refuse_queued(lock);
    stock->clear();
    return is_idle;
  }

  // See Dispatcher::close.
  void close() noexcept {
    shut_down(never);
    for (BatchWorker& worker : workers_) worker.close_channels();
    refuse_queued(std::unique_lock{refusing_});  // also waits for such a submitter's callbacks
    health.detach_observer();
  }

  Clock::time_point step(unsigned worker) noexcept override {
    return worker >= policy.workers() || closed ? never : workers_[worker].step();
  }

 private:
  // Does the primary worker's part on the calling thread, and says when that is next due. It does
  // nothing inside a callback: a callback already holds one worker's lock, and two callbacks that
  // each entered the other's engine would deadlock. Nor does it wait for another caller who is
  // doing that part, as a server's threads would then queue behind one that has lost its core.
  Clock::time_point run_inline() noexcept {
    if (CallbackScope::any()) return Clock::now();
    const NoCancellation no_cancellation;
    Clock::time_point due = at_once;
    while (due == at_once && !closed) due = workers_.front().try_step().value_or(Clock::now());
    return closed ? never : due;
  }

  void refuse_queued(const std::unique_lock<std::mutex>& /*on_refusing*/) noexcept {
    const CallbackScope inside{static_cast<EngineState*>(this)};
    for (take_requests(refused_); refused_.size() != 0; take_requests(refused_)) {
      fail(refused_, Status::shut_down);
    }
  }

  std::deque<BatchWorker> workers_;
  std::mutex refusing_;
  RequestList refused_;  // has its capacity from the start, as closing must not allocate
};

// Makes an Engine, and keeps it attached to the shared threads until it is destroyed. The engine
// may outlive this, since a worker or a CompletionQueue can still hold it. It does not own the
// pools itself, because it may be destroyed on one of their threads.
class EngineHandle {
 public:
  // `backend` is of the type that `op` was made for. Throws std::bad_alloc.
  EngineHandle(const OpVTable& op, void* backend, const Options& options,
               std::shared_ptr<Health> main_health = nullptr)
      : pool_{options.own_threads ? WorkerPool::shared(pool_for(op.kernel)) : nullptr},
        watchdog_pool_{pool_ && options.deadline.count() != 0
                           ? WorkerPool::shared(WorkerPool::PoolKind::deadlines)
                           : nullptr},
        engine{std::make_shared<Engine>(op, backend, options, pool_.get(), watchdog_pool_.get(),
                                        std::move(main_health))} {
    if (pool_) pool_->attach(engine);
    try {
      if (watchdog_pool_) watchdog_pool_->attach({engine, &engine->watchdog});
    } catch (const std::bad_alloc&) {
      pool_->detach(*engine);  // as no destructor will run
      throw;
    }
  }
  EngineHandle(const EngineHandle&) = delete;
  EngineHandle& operator=(const EngineHandle&) = delete;
  ~EngineHandle() {
    engine->close();
    engine->singles.wait_for_submitters();
    if (pool_) pool_->detach(*engine);
    if (watchdog_pool_) watchdog_pool_->detach(engine->watchdog);
  }

 private:
  static WorkerPool::PoolKind pool_for(const KernelVTable& kernel) noexcept {
    if (kernel.is_for_long_requests) return WorkerPool::PoolKind::long_requests;
    return kernel.priority == Priority::confined ? WorkerPool::PoolKind::slow_operations
                                                 : WorkerPool::PoolKind::quick_operations;
  }

  const std::shared_ptr<WorkerPool> pool_;
  const std::shared_ptr<WorkerPool> watchdog_pool_;

 public:
  const std::shared_ptr<Engine> engine;
};

}  // namespace gbp::detail
