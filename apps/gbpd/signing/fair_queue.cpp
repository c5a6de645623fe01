#include "signing/fair_queue.hpp"

namespace gbp::daemon {

void FairQueue::push(Flow flow, Task task) {
  std::unique_lock lock{mutex_};
  if (is_stopping_) {
    lock.unlock();
    task(true);
    return;
  }
  if (waiting_tasks_ >= idle_threads_ && threads_.size() < most_threads_) {
    threads_.emplace_back("gbpd-signer", [this] { work(); });
  }
  if (const auto queue = queues_.find(flow); queue != queues_.end()) {
    queue->second.push_back(std::move(task));
  } else {
    queues_.emplace(flow, std::deque{std::move(task)});
  }
  ++waiting_tasks_;
  has_work_.notify_one();
}

void FairQueue::work() {
  std::unique_lock lock{mutex_};
  for (;;) {
    ++idle_threads_;
    has_work_.wait(lock, [&] { return is_stopping_ || !queues_.empty(); });
    --idle_threads_;
    if (queues_.empty()) return;

    auto queue = queues_.upper_bound(latest_);
    if (queue == queues_.end()) queue = queues_.begin();
    latest_ = queue->first;
    const Task task = std::move(queue->second.front());
    queue->second.pop_front();
    if (queue->second.empty()) queues_.erase(queue);
    --waiting_tasks_;

    const bool is_stopping = is_stopping_;
    lock.unlock();
    task(is_stopping);
    lock.lock();
  }
}

void FairQueue::stop() noexcept {
  {
    const std::lock_guard lock{mutex_};
    is_stopping_ = true;
  }
  has_work_.notify_all();
  threads_.clear();  // which no other thread touches from now on
}

}  // namespace gbp::daemon
