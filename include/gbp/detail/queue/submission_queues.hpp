// How single requests reach the workers: a pool of slots and a ring for each submitting thread.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "gbp/detail/os/thread_leases.hpp"
#include "gbp/detail/queue/slot.hpp"
#include "gbp/detail/queue/untyped_pool.hpp"
#include "gbp/spsc_ring.hpp"

namespace gbp::detail {

class Producer {
 public:
  Producer(const PooledType& slot, std::uint32_t max_in_flight, const void* owner, Producer* older)
      : next{older},
        lease{std::make_shared<Lease>(owner, this)},
        slots_{slot, max_in_flight},
        ring_{max_in_flight} {}

  // Lease holder only. Null if it has too many in flight. Throws std::bad_alloc.
  template <class Op>
  SlotFor<Op>* acquire() {
    const auto id = slots_.acquire();
    if (!id) return nullptr;
    auto* slot = static_cast<SlotFor<Op>*>(slots_.address_of(*id));
    slot->pool = &slots_;
    slot->id = *id;
    return slot;
  }

  // Marks, while it lives, that the lease holder is inside a submit.
  class Submitting {
   public:
    explicit Submitting(Producer& producer) noexcept
        : depth_{producer.submitting_}, outer_{depth_.load(std::memory_order_relaxed)} {
      depth_.store(outer_ + 1, std::memory_order_relaxed);  // published with the request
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

  // Lease holder only.
  void push(Slot& slot) noexcept {
    static_cast<void>(ring_.push(&slot));  // the ring has a cell for every slot
    // Sequentially consistent: either a worker sees this count, or we see that it asked to be
    // woken.
    pushed_.store(pushed_.load(std::memory_order_relaxed) + 1);
  }

  // A worker may take a request between the two steps of push(), so the counts can cross.
  [[nodiscard]] std::size_t waiting() const noexcept {
    const std::int64_t popped = popped_.load();
    return static_cast<std::size_t>(std::max<std::int64_t>(pushed_.load() - popped, 0));
  }

  // Any thread; they take turns as the ring's consumer. Appends at most `room` requests, within the
  // vector's capacity.
  void pop_into(std::vector<Slot*>& slots, std::size_t room) noexcept {
    if (waiting() == 0) return;
    const std::lock_guard lock{consumer_};
    const std::size_t before = slots.size();
    slots.resize(before + std::min(room, waiting()));
    const std::size_t count = ring_.pop_some(std::span{slots}.subspan(before));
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

  Producer* const next;
  const std::shared_ptr<Lease> lease;

 private:
  UntypedPool slots_;
  SpscRing<Slot*> ring_;
  alignas(cache_line) std::atomic<unsigned> submitting_{0};
  alignas(cache_line) std::atomic<std::int64_t> pushed_{0};
  alignas(cache_line) std::atomic<std::int64_t> popped_{0};
  std::mutex consumer_;
};

// A list of producers that only grows. One whose thread has ended goes to the next new thread.
class SubmissionQueues {
 public:
  SubmissionQueues(const PooledType& slot, std::uint32_t max_in_flight) noexcept
      : slot_{slot}, max_in_flight_{max_in_flight} {}
  SubmissionQueues(const SubmissionQueues&) = delete;
  SubmissionQueues& operator=(const SubmissionQueues&) = delete;
  ~SubmissionQueues() {
    for (Producer* producer = newest_; producer != nullptr;) {
      producer->lease->owner = nullptr;
      delete std::exchange(producer, producer->next);
    }
  }

  // The calling thread's. Throws std::bad_alloc.
  Producer& producer() {
    if (void* held = ThreadLeases::find(this)) return *static_cast<Producer*>(held);
    const std::lock_guard lock{mutex_};
    Producer* vacant = newest_;
    while (vacant != nullptr && vacant->lease->held.load(std::memory_order_acquire)) {
      vacant = vacant->next;
    }
    if (vacant == nullptr) newest_ = vacant = new Producer{slot_, max_in_flight_, this, newest_};
    ThreadLeases::take(vacant->lease);
    return *vacant;
  }

  [[nodiscard]] std::size_t waiting() const noexcept {
    std::size_t count = 0;
    for (const Producer* producer = newest_; producer != nullptr; producer = producer->next) {
      count += producer->waiting();
    }
    return count;
  }

  template <class Visit>
  void for_each_slot(Visit visit) const {
    for (const Producer* producer = newest_; producer != nullptr; producer = producer->next) {
      producer->for_each_slot(visit);
    }
  }

  // A coroutine can finish, and its owner move on, before the thread that suspended it has left
  // submit.
  void wait_for_submitters() const noexcept {
    for (const Producer* producer = newest_; producer != nullptr; producer = producer->next) {
      while (producer->is_submitting()) std::this_thread::yield();
    }
  }

  // Tops `slots` up to `limit`, which its capacity covers. Each call starts after the producer that
  // was served last, so that one busy thread cannot fill every batch.
  void collect(std::vector<Slot*>& slots, std::size_t limit,
               std::size_t most_from_each = SIZE_MAX) noexcept {
    Producer* const newest = newest_;
    if (newest == nullptr) return;
    const auto after = [&](const Producer* one) { return one->next ? one->next : newest; };
    const Producer* last = last_served_.load(std::memory_order_acquire);
    Producer* const first = last == nullptr ? newest : after(last);
    const auto serve = [&](Producer* one) {
      const std::size_t before = slots.size();
      if (before < limit) one->pop_into(slots, std::min(limit - before, most_from_each));
      if (slots.size() != before) last = one;
    };

    // Another worker may have seen a longer list than ours, so walk to its end and then from our
    // head.
    for (auto* one = first; one != nullptr; one = one->next) serve(one);
    for (auto* one = newest; one != nullptr && one != first; one = one->next) serve(one);
    last_served_.store(last, std::memory_order_release);
  }

  // The same, but each producer that has requests gets an equal part, which may leave room.
  void collect_evenly(std::vector<Slot*>& slots, std::size_t limit) noexcept {
    std::size_t busy = 0;
    for (const Producer* producer = newest_; producer != nullptr; producer = producer->next) {
      if (producer->waiting() != 0) ++busy;
    }
    if (busy > 1) collect(slots, limit, std::max<std::size_t>(limit / busy, 1));
  }

 private:
  const PooledType slot_;
  const std::uint32_t max_in_flight_;
  std::mutex mutex_;  // orders threads that need a producer
  std::atomic<Producer*> newest_{nullptr};
  std::atomic<const Producer*> last_served_{nullptr};
};

}  // namespace gbp::detail
