#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <tuple>
#include <vector>

#include "gbp/detail/os/thread.hpp"

namespace gbp::daemon {

// Runs tasks on threads, which start as load calls for them. Each flow has a queue of its own, and
// the flows take turns, so a task never waits behind another client's backlog.
class FairQueue {
 public:
  // A client's user and process, and one of the parties that it works for.
  using Flow = std::tuple<uid_t, pid_t, std::uint32_t>;
  // Is told whether the queue is stopping, and must then end without doing its work.
  using Task = std::function<void(bool is_stopping)>;

  explicit FairQueue(unsigned most_threads) noexcept : most_threads_{most_threads} {}
  FairQueue(const FairQueue&) = delete;
  FairQueue& operator=(const FairQueue&) = delete;
  ~FairQueue() { stop(); }

  // Any thread may call this. If it throws, the task will not run.
  void push(Flow flow, Task task);
  // Returns once every task has ended. Later ones end at once.
  void stop() noexcept;

 private:
  void work();

  const unsigned most_threads_;
  std::mutex mutex_;  // guards the rest
  std::condition_variable has_work_;
  std::map<Flow, std::deque<Task>> queues_;  // none is empty
  Flow latest_{};                            // the one that had its turn last
  std::size_t waiting_tasks_ = 0;
  std::size_t idle_threads_ = 0;
  bool is_stopping_ = false;
  std::vector<detail::Thread> threads_;
};

}  // namespace gbp::daemon
