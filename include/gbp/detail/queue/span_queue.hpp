// How whole-span calls (Dispatcher::run) reach the workers, each of which takes a part at a time.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <list>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "gbp/base/status.hpp"

namespace gbp::detail {

// The status with which a worker leaves a long request to the call. No user sees it.
inline constexpr Status left_as_long{0xff};

// One such call. It lives on its caller's stack.
struct SpanCall {
  const void* requests;  // the operation's, one for each status
  void* responses;       // likewise
  std::span<Status> statuses;
  const std::vector<std::size_t>* chosen = nullptr;  // which items to run; null for all
  bool needs_screening = false;  // the workers must refuse items, and leave the long ones
  std::size_t claimed = 0;       // both counts change under the queue's mutex
  std::atomic<std::size_t> finished{0};

  [[nodiscard]] std::size_t size() const noexcept {
    return chosen == nullptr ? statuses.size() : chosen->size();
  }
  [[nodiscard]] bool is_finished() const noexcept { return finished == size(); }
};

struct SpanPart {
  SpanCall* call = nullptr;
  std::size_t first = 0;
  std::size_t count = 0;
};

// How many items a call has, and how many of them workers have taken.
struct SpanProgress {
  std::size_t size = 0;
  std::size_t claimed = 0;
};

class SpanQueue {
 public:
  // Throws std::bad_alloc.
  void add(SpanCall& call) {
    const std::lock_guard lock{mutex_};
    calls_.push_back(&call);
    waiting_ += call.size();
  }

  void wait_for(const SpanCall& call) {
    const auto is_over = [&] { return call.is_finished(); };
    const auto spin_until = std::chrono::steady_clock::now() + spin_time;
    while (!is_over() && std::chrono::steady_clock::now() < spin_until) std::this_thread::yield();
    std::unique_lock lock{mutex_};  // also waits for the last worker to let go of the call
    progress_.wait(lock, is_over);
  }

  [[nodiscard]] std::size_t waiting() const noexcept { return waiting_; }

  // Of the call whose turn it is, or zeros.
  [[nodiscard]] SpanProgress next_progress() noexcept {
    if (waiting() == 0) return {};
    const std::lock_guard lock{mutex_};
    if (calls_.empty()) return {};
    return {calls_.front()->size(), calls_.front()->claimed};
  }

  // Up to `limit` items of one call, or none. Calls take turns.
  SpanPart claim(std::size_t limit) noexcept {
    if (waiting() == 0) return {};
    const std::lock_guard lock{mutex_};
    if (calls_.empty()) return {};
    SpanCall& call = *calls_.front();
    const SpanPart part{&call, call.claimed, std::min(limit, call.size() - call.claimed)};
    call.claimed += part.count;
    waiting_ -= part.count;
    if (call.claimed == call.size()) {
      calls_.pop_front();
    } else {
      calls_.splice(calls_.end(), calls_, calls_.begin());
    }
    return part;
  }

  // The call may be gone when this returns.
  void finish(const SpanPart& part) noexcept {
    if (part.count == 0) return;
    const std::lock_guard lock{mutex_};
    part.call->finished += part.count;
    if (part.call->is_finished()) progress_.notify_all();
  }

 private:
  // The caller spins for this long before it sleeps, because waking it takes 65 us on a Xeon in a
  // virtual machine. On an H200, 256 hybrid encapsulations take 0.28 ms with this value, and 0.30
  // ms with 250 us.
  static constexpr std::chrono::microseconds spin_time{600};

  std::mutex mutex_;
  std::condition_variable progress_;
  std::list<SpanCall*> calls_;  // those with unclaimed items
  std::atomic<std::size_t> waiting_{0};
};

}  // namespace gbp::detail
