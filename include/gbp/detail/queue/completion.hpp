// The part of a request that does not depend on its operation: who ends it, and whether it is
// wanted.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <thread>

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

// Marks, while it lives, that this thread is running user code on behalf of `subject`.
class CallbackScope {
 public:
  explicit CallbackScope(const void* subject) noexcept : subject_{subject}, outer_{innermost_} {
    innermost_ = this;
  }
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
  static inline thread_local const CallbackScope* innermost_ = nullptr;

  const void* subject_;
  const CallbackScope* outer_;
};

class CompletionQueueImpl;

// A use of a Completion goes from `waiting` to `running` or `abandoned`, whichever side is first,
// and then to `idle`. One that misses its deadline is `expiring` while its callback is told so, and
// `abandoned` after. The state word holds the use's number too, so that nobody who comes late can
// hit the next.
class Completion {
 public:
  enum class Ending : std::uint8_t {
    deliver,  // run the callback, call ended(), and give the slot back
    discard,  // the same without running it
    expire,   // only run it, with `timed_out`, as a worker may be using the rest of the slot
  };
  using End = void (*)(Completion&, Ending, DeferredCounter& released) noexcept;

  // Submitter, before it publishes the request. Returns the number that abandon() takes.
  std::uint64_t begin(End how, CompletionQueueImpl* destination) noexcept {
    end_ = how;
    queue = destination;
    const std::uint64_t use = (state_.load(std::memory_order_relaxed) | (next_use - 1)) + 1;
    const std::uint64_t marked = use | (destination == nullptr ? 0 : for_queue);
    state_.store(marked | waiting, std::memory_order_release);
    return marked;
  }

  // Whoever holds the request, exactly once.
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

  // Any thread. The present use, if expire() could end it: a queue's is for its owner to end.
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

  CompletionQueueImpl* queue = nullptr;  // where to end it; null for the thread that finishes it
  Completion* next = nullptr;            // its neighbour there

 private:
  static constexpr std::uint64_t idle = 0, waiting = 1, running = 2, abandoned = 3, expiring = 4;
  static constexpr std::uint64_t phases = 7, for_queue = 8, next_use = 16;

  std::atomic<std::uint64_t> state_{idle};
  End end_ = nullptr;
};

}  // namespace gbp::detail
