// The threads that dispatchers share.
#pragma once

#include <sys/prctl.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <new>
#include <thread>
#include <utility>
#include <vector>

#include "gbp/base/config.hpp"
#include "gbp/detail/os/backoff.hpp"
#include "gbp/detail/os/process.hpp"
#include "gbp/detail/os/thread.hpp"

namespace gbp::detail {

inline constexpr unsigned primary_worker = 0;

// Something that a pool's threads work on: an engine, or its watchdog.
class Task {
 public:
  Task() = default;
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  virtual ~Task() = default;

  // Does what this worker can do without waiting, and says when to call again if nobody wakes it.
  virtual Clock::time_point step(unsigned worker) noexcept = 0;

 private:
  friend class WorkerPool;
  bool is_detached_ = false;  // guarded by the mutex of its WorkerPool
};

// Threads that each call step() on every attached task, and sleep until the earliest time that one
// asks for. A thread starts when it is first woken, and all end with the last user of the pool.
class WorkerPool {
 public:
  static constexpr unsigned limit = 16;

  WorkerPool() = default;
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool() {
    {
      const std::lock_guard lock{mutex_};
      stopping_ = true;
    }
    for (Worker& worker : workers_) {
      notify(worker);
      worker.thread.join();
    }
  }

  // A process has one pool of each kind. Slow operations have their own, so that quick ones do not
  // wait while a worker packs a slow batch or tests its channel. Long requests take longer still to
  // pack. The pool for deadlines has one thread, which runs the watchdogs.
  enum class PoolKind : std::uint8_t {
    quick_operations,
    slow_operations,
    long_requests,
    deadlines
  };

  static std::shared_ptr<WorkerPool> shared(PoolKind kind) {
    struct Registry {
      std::mutex mutex{};
      std::array<std::weak_ptr<WorkerPool>, 4> pools{};
    };
    Registry& registry = process_wide<Registry>().get();
    const std::lock_guard lock{registry.mutex};
    std::weak_ptr<WorkerPool>& known = registry.pools[static_cast<std::size_t>(kind)];
    auto pool = known.lock();
    if (!pool) known = pool = std::make_shared<WorkerPool>();
    return pool;
  }

  [[nodiscard]] static bool is_worker_thread() noexcept { return is_worker_; }

  // Throws std::bad_alloc.
  void attach(std::shared_ptr<Task> task) {
    std::shared_ptr<const Tasks> outdated;  // dropped after the lock
    const std::lock_guard lock{mutex_};
    outdated = publish(std::move(task));
  }

  // A worker may still step the task until it notices, and keeps it alive that long.
  void detach(Task& task) noexcept {
    try {
      std::shared_ptr<const Tasks> outdated;
      const std::lock_guard lock{mutex_};
      task.is_detached_ = true;
      outdated = publish(nullptr);
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the next list leaves it out
    }
    for (Worker& worker : workers_) notify(worker);
  }

  [[nodiscard]] std::size_t attached() noexcept {
    const std::lock_guard lock{mutex_};
    return static_cast<std::size_t>(std::ranges::count(*tasks_, false, &Task::is_detached_));
  }

  // False if the thread is not running and cannot be started.
  bool start(unsigned index) noexcept {
    Worker& worker = workers_[index];
    if (worker.started.load(std::memory_order_acquire)) return true;
    const std::lock_guard lock{mutex_};
    if (start_backoff_.is_waiting(Clock::now())) return worker.started;
    try {
      if (!stopping_ && !worker.started) {
        worker.thread = Thread{"gbp-worker", [this, index] { work(index); }};
        worker.started = true;
      }
    } catch (const std::exception&) {
      start_backoff_.record_failure(Clock::now());  // even a refused attempt is slow
    }
    return worker.started;
  }

  // Makes the worker step every task at least once more.
  void wake(unsigned index) noexcept {
    if (start(index)) notify(workers_[index]);
  }

 private:
  struct alignas(cache_line) Worker {
    std::mutex mutex;
    std::condition_variable wake_up;
    bool is_notified = false;
    std::atomic<bool> started{false};
    Thread thread;
  };

  // A list of tasks is replaced and never changed, so a worker can switch to it without allocating.
  using Tasks = std::vector<std::shared_ptr<Task>>;

  // Replaces the list by its attached tasks and `added`, which may be null. Returns the old list.
  std::shared_ptr<const Tasks> publish(std::shared_ptr<Task> added) {
    auto next = std::make_shared<Tasks>(*tasks_);
    std::erase_if(*next, [](const auto& task) { return task->is_detached_; });
    if (added) next->push_back(std::move(added));
    ++version_;
    return std::exchange(tasks_, std::move(next));
  }

  static void notify(Worker& worker) noexcept {
    {
      const std::lock_guard lock{worker.mutex};
      worker.is_notified = true;
    }
    worker.wake_up.notify_one();
  }

  static void sleep(Worker& worker, Clock::time_point until) {
    std::unique_lock lock{worker.mutex};
    if (until == never) {
      worker.wake_up.wait(lock, [&] { return worker.is_notified; });
    } else {
      worker.wake_up.wait_until(lock, until, [&] { return worker.is_notified; });
    }
    worker.is_notified = false;
  }

  void work(unsigned index) {
    is_worker_ = true;
    ::prctl(PR_SET_TIMERSLACK, 1000UL);  // nanoseconds; the default of 50 us would delay every poll
    std::shared_ptr<const Tasks> tasks;
    std::uint64_t version = 0;
    while (!stopping_) {
      if (!tasks || version != version_) {
        const auto outdated = std::move(tasks);  // dropped after the lock
        const std::lock_guard lock{mutex_};
        tasks = tasks_;
        version = version_;
      }
      Clock::time_point due = never;
      for (const auto& task : *tasks) due = std::min(due, task->step(index));
      if (due == at_once) continue;
      if (due <= Clock::now()) {
        std::this_thread::yield();
      } else {
        sleep(workers_[index], due);
      }
    }
  }

  GBP_EXPORT static inline thread_local bool is_worker_ = false;  // as CallbackScope's is

  std::mutex mutex_;  // guards tasks_, and the starting of threads
  std::shared_ptr<const Tasks> tasks_ = std::make_shared<Tasks>();
  Backoff start_backoff_{std::chrono::milliseconds{100}};
  std::atomic<std::uint64_t> version_{0};
  std::atomic<bool> stopping_{false};
  std::array<Worker, limit> workers_;
};

}  // namespace gbp::detail
