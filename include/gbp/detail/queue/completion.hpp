// The part of a request that does not depend on its operation: the state machine that lets a
// worker, the watchdog and Ticket::abandon race to end it, with exactly one winner.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <thread>

#include "gbp/base/config.hpp"
#include "gbp/detail/queue/deferred_counter.hpp"

namespace gbp {

// What Ticket::abandon found.
enum class Abandoned : std::uint8_t {
  in_time,        // the callback had not begun, and now never will
  already_over,   // it has finished, or the request was abandoned before
  while_running,  // it is still running
};

}  // namespace gbp

namespace gbp::detail {

// While it lives, this thread may be running a user's callback on behalf of `subject`, an engine or
// a CompletionQueue. Calls that would deadlock inside a callback check for it.
class CallbackScope {
 public:
  explicit CallbackScope(const void* subject) noexcept : subject_{subject} { innermost_ = this; }
  CallbackScope(const CallbackScope&) = delete;
  CallbackScope& operator=(const CallbackScope&) = delete;
  ~CallbackScope() { innermost_ = outer_; }

  [[nodiscard]] static bool any() noexcept { return innermost_ != nullptr; }

  [[nodiscard]] static bool within(const void* subject) noexcept {
    for (const CallbackScope* level = innermost_; level != nullptr; level = level->outer_) {
      if (level->subject_ == subject) return true;
    }
    return false;
  }

 private:
  // Exported, so that a program and libgbp_openssl see each other's callbacks.
  GBP_EXPORT static inline thread_local const CallbackScope* innermost_ = nullptr;

  const void* subject_;
  const CallbackScope* outer_ = innermost_;
};

class CompletionQueueImpl;

// A slot is used for one request after another, and each such use has a number.
//
// A use starts as `waiting`. It becomes `running` if the worker comes first to run the callback, or
// `abandoned` if Ticket::abandon does, and `idle` once the worker is done with it. If it misses its
// deadline, it is `expiring` while its callback is told so, and `abandoned` after that. The state
// word also holds the number of the use, so that a stale ticket cannot affect the next request.
class Completion {
 public:
  enum class Ending : std::uint8_t {
    deliver,  // run the callback, call ended(), and release the slot
    discard,  // the same without running it
    expire,   // only run it, with `timed_out`, as a worker may be using the rest of the slot
  };
  using End = void (*)(Completion&, Ending, DeferredCounter& released) noexcept;

  // The submitter calls this before it queues the request. `serial` must be new for this slot,
  // which cannot count by itself as an idle slot's memory may be discarded. Returns this use's
  // number.
  std::uint64_t begin(std::uint64_t serial, End how, CompletionQueueImpl* destination) noexcept {
    end_ = how;
    queue = destination;
    const std::uint64_t marked = serial * next_use | (destination == nullptr ? 0 : for_queue);
    state_.store(marked | waiting, std::memory_order_release);
    return marked;
  }

  // Runs or discards the callback, and releases the slot. Whoever took the request from the queue
  // calls this exactly once.
  void end(DeferredCounter& released) noexcept {
    const std::uint64_t use = state_.load(std::memory_order_relaxed) & ~phases;
    std::uint64_t seen = use | waiting;
    const bool wanted =
        state_.compare_exchange_strong(seen, use | running, std::memory_order_acq_rel);
    for (; seen == (use | expiring); seen = state_.load(std::memory_order_acquire)) {
      std::this_thread::yield();
    }
    end_(*this, wanted ? Ending::deliver : Ending::discard, released);
  }

  // The same, with the slot free for reuse on return.
  void end() noexcept {
    DeferredCounter alone;
    end(alone);
  }

  void ended() noexcept {
    const std::uint64_t use = state_.load(std::memory_order_relaxed) & ~phases;
    state_.store(use | idle, std::memory_order_release);  // pairs with the wait in abandon()
  }

  // Any thread. See Ticket::abandon.
  Abandoned abandon(std::uint64_t use) noexcept {
    std::uint64_t seen = use | waiting;
    if (state_.compare_exchange_strong(seen, use | abandoned, std::memory_order_acq_rel)) {
      return Abandoned::in_time;
    }
    while (seen == (use | running) || seen == (use | expiring)) {
      if (CallbackScope::any()) return Abandoned::while_running;
      std::this_thread::yield();
      seen = state_.load(std::memory_order_acquire);
    }
    return Abandoned::already_over;
  }

  [[nodiscard]] bool is_waiting(std::uint64_t use) const noexcept {
    return state_.load(std::memory_order_relaxed) == (use | waiting);
  }

  // Any thread. The number of the present use, if expire() could end it. A request for a
  // CompletionQueue cannot expire, because its callback may only run inside drain().
  [[nodiscard]] std::optional<std::uint64_t> waiting_use() const noexcept {
    const std::uint64_t state = state_.load(std::memory_order_acquire);
    if ((state & (phases | for_queue)) != waiting) return std::nullopt;
    return state & ~phases;
  }

  void expire(std::uint64_t use) noexcept {
    std::uint64_t seen = use | waiting;
    if (!state_.compare_exchange_strong(seen, use | expiring, std::memory_order_acq_rel)) return;
    DeferredCounter none;
    end_(*this, Ending::expire, none);
    state_.store(use | abandoned, std::memory_order_release);
  }

  [[nodiscard]] bool is_abandoned() const noexcept {
    return (state_.load(std::memory_order_relaxed) & phases) == abandoned;
  }

  CompletionQueueImpl* queue = nullptr;  // where its callback runs; null means on the worker
  Completion* next = nullptr;            // the next in that queue

 private:
  static constexpr std::uint64_t idle = 0, waiting = 1, running = 2, abandoned = 3, expiring = 4;
  static constexpr std::uint64_t phases = 7, for_queue = 8, next_use = 16;

  std::atomic<std::uint64_t> state_{idle};
  End end_ = nullptr;
};

}  // namespace gbp::detail
