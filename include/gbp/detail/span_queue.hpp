// How whole-span calls reach the workers, which share each one out in parts.
#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <list>
#include <mutex>
#include <span>

#include "gbp/base/status.hpp"

namespace gbp::detail {

// Lives on its caller's stack.
template <class Op>
struct SpanCall {
  std::span<const typename Op::Request> requests;
  std::span<typename Op::Response> responses;
  std::span<Status> statuses;
  std::size_t claimed = 0;  // both counts are guarded by the queue's mutex
  std::size_t finished = 0;
};

template <class Op>
struct SpanPart {
  SpanCall<Op>* call = nullptr;
  std::size_t first = 0;
  std::size_t count = 0;
};

template <class Op>
class SpanQueue {
 public:
  // Throws std::bad_alloc.
  void add(SpanCall<Op>& call) {
    const std::lock_guard lock{mutex_};
    calls_.push_back(&call);
    waiting_ += call.requests.size();
  }

  void wait_for(const SpanCall<Op>& call) {
    std::unique_lock lock{mutex_};
    progress_.wait(lock, [&] { return call.finished == call.requests.size(); });
  }

  [[nodiscard]] std::size_t waiting() const noexcept { return waiting_; }

  // Up to `limit` items of one call, or none. Calls take turns.
  SpanPart<Op> claim(std::size_t limit) noexcept {
    if (waiting() == 0) return {};
    const std::lock_guard lock{mutex_};
    if (calls_.empty()) return {};
    SpanCall<Op>& call = *calls_.front();
    const SpanPart<Op> part{&call, call.claimed,
                            std::min(limit, call.requests.size() - call.claimed)};
    call.claimed += part.count;
    waiting_ -= part.count;
    if (call.claimed == call.requests.size()) {
      calls_.pop_front();
    } else {
      calls_.splice(calls_.end(), calls_, calls_.begin());
    }
    return part;
  }

  // The call may be gone when this returns.
  void finish(const SpanPart<Op>& part) noexcept {
    if (part.count == 0) return;
    const std::lock_guard lock{mutex_};
    part.call->finished += part.count;
    if (part.call->finished == part.call->requests.size()) progress_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable progress_;
  std::list<SpanCall<Op>*> calls_;  // those with unclaimed items
  std::atomic<std::size_t> waiting_{0};
};

}  // namespace gbp::detail
