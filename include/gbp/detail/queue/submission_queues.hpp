// How single requests reach the workers: a pool of slots and a ring for each submitting thread.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include "gbp/detail/os/per_thread.hpp"
#include "gbp/detail/queue/slot.hpp"
#include "gbp/detail/queue/untyped_pool.hpp"
#include "gbp/spsc_ring.hpp"

namespace gbp::detail {

// One submitting thread's requests: the pool of slots that holds them, and the ring that hands them
// to the workers. That thread is called its owner.
class Producer {
 public:
  Producer(const PooledType& slot, std::uint32_t max_in_flight)
      : slots_{slot, max_in_flight}, max_in_flight_{max_in_flight} {}

  // Owner only, while it is Submitting. Null if it has too many in flight. Throws std::bad_alloc.
  template <class Op>
  SlotFor<Op>* acquire() {
    if (!ring_) ring_.emplace(max_in_flight_);
    const auto id = slots_.acquire();
    if (!id) return nullptr;
    auto* slot = static_cast<SlotFor<Op>*>(slots_.address_of(*id));
    slot->pool = &slots_;
    slot->id = *id;
    return slot;
  }

  // Owner only. Whether acquire() would give a slot.
  [[nodiscard]] bool has_room() const noexcept { return slots_.has_room(); }

  // Owner only.
  std::uint64_t next_serial() noexcept { return ++serial_; }

  // While it lives, the owner is inside a submit, which keeps trim() away. See also
  // SubmissionQueues::wait_for_submitters.
  class Submitting {
   public:
    explicit Submitting(Producer& producer) noexcept
        : depth_{producer.submitting_}, outer_{depth_.load(std::memory_order_relaxed) & ~trimming} {
      for (unsigned seen = outer_;
           !depth_.compare_exchange_strong(seen, outer_ + 1, std::memory_order_acquire);
           seen = outer_) {
        std::this_thread::yield();
      }
    }
    Submitting(const Submitting&) = delete;
    Submitting& operator=(const Submitting&) = delete;
    ~Submitting() { depth_.store(outer_, std::memory_order_release); }

   private:
    std::atomic<unsigned>& depth_;
    unsigned outer_;
  };

  [[nodiscard]] bool is_submitting() const noexcept {
    return submitting_.load(std::memory_order_acquire) != 0;
  }

  // Any thread, which takes the owner's part meanwhile. Frees the memory of the slots and of the
  // ring. False if it could not, because a request is in flight.
  bool trim() noexcept {
    unsigned outside = 0;
    if (!submitting_.compare_exchange_strong(outside, trimming)) return false;
    const bool is_empty = slots_.trim();
    if (is_empty) {
      const std::lock_guard lock{consumer_};
      ring_.reset();
    }
    submitting_.store(0, std::memory_order_release);
    return is_empty;
  }

  // Owner only.
  void push(Slot& slot) noexcept {
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the owner has made the ring
    static_cast<void>(ring_->push(&slot));  // the ring has a cell for every slot
    // This store is sequentially consistent, as are the accesses to EngineState::primary_is_idle.
    // So either the worker sees the new count, or the submitter then sees the flag and wakes it.
    pushed_.store(pushed_.load(std::memory_order_relaxed) + 1);
  }

  // A worker may pop a request between the two steps of push(), so the difference can be negative.
  [[nodiscard]] std::size_t waiting() const noexcept {
    const std::int64_t popped = popped_.load();
    return static_cast<std::size_t>(std::max<std::int64_t>(pushed_.load() - popped, 0));
  }

  // Any thread: a lock makes one at a time the ring's consumer. Appends at most `room` requests,
  // for which the vector must have the capacity.
  void pop_into(std::vector<Slot*>& slots, std::size_t room) noexcept {
    if (waiting() == 0) return;
    const std::lock_guard lock{consumer_};
    const std::size_t before = slots.size();
    slots.resize(before + std::min(room, waiting()));
    if (slots.size() == before) return;  // and there may be no ring by now
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): requests wait, so there is one
    const std::size_t count = ring_->pop_some(std::span{slots}.subspan(before));
    slots.resize(before + count);
    popped_ += static_cast<std::int64_t>(count);
  }

  // Any thread. It misses no request that was pushed before the call.
  template <class Visit>
  void for_each_slot(Visit visit) const {
    static_cast<void>(pushed_.load());  // pairs with push()
    // A Slot is the first base of what the pool holds.
    slots_.for_each_in_use([&](void* slot) { visit(*static_cast<Slot*>(slot)); });
  }

 private:
  static constexpr unsigned trimming = 1U << 31;

  UntypedPool slots_;
  const std::uint32_t max_in_flight_;
  std::optional<SpscRing<Slot*>> ring_;
  alignas(cache_line) std::atomic<unsigned> submitting_{0};  // the depth of submits, or `trimming`
  std::uint64_t serial_ = 0;
  alignas(cache_line) std::atomic<std::int64_t> pushed_{0};
  alignas(cache_line) std::atomic<std::int64_t> popped_{0};
  std::mutex consumer_;
};

// All the threads' producers, as the workers see them.
class SubmissionQueues {
 public:
  SubmissionQueues(const PooledType& slot, std::uint32_t max_in_flight) noexcept
      : slot_{slot}, max_in_flight_{max_in_flight} {}

  // The calling thread's. Throws std::bad_alloc.
  Producer& producer() { return producers_.get(slot_, max_in_flight_); }

  [[nodiscard]] std::size_t waiting() const noexcept {
    std::size_t count = 0;
    producers_.for_each([&](const Producer& one) { count += one.waiting(); });
    return count;
  }

  void for_each_slot(auto visit) const {
    producers_.for_each([&](const Producer& one) { one.for_each_slot(visit); });
  }

  // Frees each producer's memory. False if some could not be freed yet.
  bool trim() noexcept {
    bool has_all = true;
    for (Node* one = producers_.first(); one != nullptr; one = one->next) {
      has_all = one->value.trim() && has_all;
    }
    return has_all;
  }

  // Call before destroying this. A coroutine can finish on a worker, and its owner destroy the
  // dispatcher, before the thread that suspended it has returned from submit.
  void wait_for_submitters() const noexcept {
    producers_.for_each([](const Producer& one) {
      while (one.is_submitting()) std::this_thread::yield();
    });
  }

  // Tops `slots` up to `limit`, which its capacity covers. Each call starts after the producer that
  // was served last, so that one busy thread cannot fill every batch.
  void collect(std::vector<Slot*>& slots, std::size_t limit,
               std::size_t most_from_each = SIZE_MAX) noexcept {
    Node* const head = producers_.first();
    const Node* last = last_served_.load(std::memory_order_acquire);
    Node* const start = last == nullptr || last->next == nullptr ? head : last->next;
    const auto serve = [&](Node* one) {
      const std::size_t before = slots.size();
      if (before < limit) one->value.pop_into(slots, std::min(limit - before, most_from_each));
      if (slots.size() != before) last = one;
    };

    // The list grows at its head, so `start` may be newer than `head`, and then is never reached.
    for (Node* one = start; one != nullptr; one = one->next) serve(one);
    for (Node* one = head; one != nullptr && one != start; one = one->next) serve(one);
    last_served_.store(last, std::memory_order_release);
  }

  // The same, but each producer that has requests gets an equal part, which may leave room.
  void collect_evenly(std::vector<Slot*>& slots, std::size_t limit) noexcept {
    std::size_t busy = 0;
    producers_.for_each([&](const Producer& one) { busy += one.waiting() != 0 ? 1U : 0U; });
    if (busy > 1) collect(slots, limit, std::max<std::size_t>(limit / busy, 1));
  }

 private:
  using Node = PerThread<Producer>::Node;

  const PooledType slot_;
  const std::uint32_t max_in_flight_;
  PerThread<Producer> producers_;
  std::atomic<const Node*> last_served_{nullptr};
};

}  // namespace gbp::detail
