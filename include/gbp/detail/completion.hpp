// The part of a request that does not depend on its operation: who ends it, and whether it is
// wanted.
#pragma once

#include <atomic>
#include <cstdint>
#include <thread>

#include "gbp/detail/tally.hpp"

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
class Reentry {
 public:
  explicit Reentry(const void* subject) noexcept : subject_{subject}, outer_{innermost_} {
    innermost_ = this;
  }
  Reentry(const Reentry&) = delete;
  Reentry& operator=(const Reentry&) = delete;
  ~Reentry() { innermost_ = outer_; }

  [[nodiscard]] static bool any() noexcept { return innermost_ != nullptr; }

  [[nodiscard]] static bool within(const void* subject) noexcept {
    for (const Reentry* level = innermost_; level != nullptr; level = level->outer_) {
      if (level->subject_ == subject) return true;
    }
    return false;
  }

 private:
  static inline thread_local const Reentry* innermost_ = nullptr;

  const void* subject_;
  const Reentry* outer_;
};

class Mailbox;

// A use of a Completion goes from `waiting` to `running` or `abandoned`, whichever side is first,
// and then to `idle`. The state word holds the use's number too, so a late abandon() cannot hit the
// next.
class Completion {
 public:
  // Runs the callback if `wanted`, and then calls ended() and gives the slot back.
  using End = void (*)(Completion&, bool wanted, Tally& released) noexcept;

  // Submitter, before it publishes the request. Returns the number that abandon() takes.
  std::uint64_t begin(End how, Mailbox* destination) noexcept {
    end_ = how;
    mailbox = destination;
    const std::uint64_t use = (state_.load(std::memory_order_relaxed) & ~phases) + next_use;
    state_.store(use | waiting, std::memory_order_release);
    return use;
  }

  // Whoever holds the request, exactly once.
  void end(Tally& released) noexcept {
    std::uint64_t expected = (state_.load(std::memory_order_relaxed) & ~phases) | waiting;
    const bool wanted = state_.compare_exchange_strong(expected, (expected & ~phases) | running,
                                                       std::memory_order_acq_rel);
    end_(*this, wanted, released);
  }

  // The same, with the slot free for reuse on return.
  void end() noexcept {
    Tally alone;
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
    for (; seen == (use | running); seen = state_.load(std::memory_order_acquire)) {
      if (Reentry::any()) return Abandoned::while_running;
      std::this_thread::yield();
    }
    return Abandoned::already_over;
  }

  [[nodiscard]] bool is_abandoned() const noexcept {
    return (state_.load(std::memory_order_relaxed) & phases) == abandoned;
  }

  Mailbox* mailbox = nullptr;  // where to end it; null for the thread that finishes it
  Completion* next = nullptr;  // its neighbour there

 private:
  static constexpr std::uint64_t idle = 0, waiting = 1, running = 2, abandoned = 3;
  static constexpr std::uint64_t phases = 3, next_use = 4;

  std::atomic<std::uint64_t> state_{idle};
  End end_ = nullptr;
};

}  // namespace gbp::detail
