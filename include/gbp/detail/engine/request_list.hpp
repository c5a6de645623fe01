#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "gbp/concepts.hpp"
#include "gbp/detail/os/log.hpp"
#include "gbp/detail/os/prefetch.hpp"
#include "gbp/detail/os/process.hpp"
#include "gbp/detail/queue/completion_queue_impl.hpp"
#include "gbp/detail/queue/slot.hpp"
#include "gbp/detail/queue/span_queue.hpp"

namespace gbp::detail {

// The requests that a worker has taken from the queues: single ones, followed by at most one part
// of a whole-span call.
struct RequestList {
  std::vector<Slot*> slots;
  SpanPart part;

  [[nodiscard]] std::size_t size() const noexcept { return slots.size() + part.count; }

  // Whether these are of a whole-span call so long that its data would not stay in a cache.
  [[nodiscard]] bool is_bulk() const noexcept {
    return slots.empty() && part.count != 0 && part.call->size() >= 4096;
  }

  [[nodiscard]] bool needs_screening() const noexcept {
    return part.count != 0 && part.call->needs_screening;
  }

  // The bytes of a request that follows this one closely in a whole-span call, or none at its end.
  template <class Request>
  [[nodiscard]] std::span<const std::byte> soon_after(const Request& request) const noexcept {
    constexpr std::ptrdiff_t distance = prefetch_distance<Request>;
    const auto* end = static_cast<const Request*>(part.call->requests) + part.call->statuses.size();
    if (end - &request <= distance) return {};
    return std::as_bytes(std::span{&request + distance, 1});
  }

  // What a loop is going to touch.
  struct Prefetch {
    bool requests = false;
    bool responses = false;
  };

  // Calls visit(request, response, status, abandoned) for each, in order, until it returns false.
  // Returns how many calls returned true.
  template <class Op, class Visit>
  std::size_t for_each(Prefetch prefetch, Visit visit) const noexcept {
    for (std::size_t i = 0; i < slots.size(); ++i) {
      if (const std::size_t soon = i + prefetch_distance<SlotFor<Op>>; soon < slots.size()) {
        static_cast<SlotFor<Op>&>(*slots[soon]).prefetch(prefetch.requests, prefetch.responses);
      }
      auto& slot = static_cast<SlotFor<Op>&>(*slots[i]);
      if (!visit(slot.request, slot.response, slot.status, slot.is_abandoned())) return i;
    }
    if (part.count == 0) return slots.size();
    const auto* requests = static_cast<const typename Op::Request*>(part.call->requests);
    auto* responses = static_cast<typename Op::Response*>(part.call->responses);
    Status* const statuses = part.call->statuses.data();
    const auto index_of = [first = part.first, chosen = part.call->chosen](std::size_t i) {
      return SortsRequests<Op> && chosen != nullptr ? (*chosen)[first + i] : first + i;
    };
    for (std::size_t i = 0, count = part.count; i < count; ++i) {
      if (const std::size_t soon = i + prefetch_distance<SlotFor<Op>>; soon < count) {
        if (prefetch.requests) prefetch_for_reading(requests[index_of(soon)]);
        if (prefetch.responses) prefetch_for_writing(responses[index_of(soon)]);
      }
      const std::size_t at = index_of(i);
      if (!visit(requests[at], responses[at], statuses[at], false)) return slots.size() + i;
    }
    return size();
  }

  // Moves all but the first `count` requests to the empty `rest`, within its capacity.
  void keep_first(std::size_t count, RequestList& rest) noexcept {
    if (count < slots.size()) {
      rest.slots.assign(slots.begin() + static_cast<std::ptrdiff_t>(count), slots.end());
      slots.resize(count);
    }
    const std::size_t kept = count - slots.size();
    rest.part = {part.call, part.first + kept, part.count - kept};
    part.count = kept;
  }

  // Hands every request, with its outcome, to whoever waits for it, and empties the list. `memory`
  // owns the slots, and a CompletionQueue keeps it alive until it has run their callbacks.
  void deliver(SpanQueue& spans, std::size_t slot_size,
               const std::shared_ptr<const void>& memory) noexcept {
    spans.finish(part);
    part = {};
    const ProcessTag process = ProcessTag::current();
    const std::size_t prefetched = slot_size <= longest_prefetch ? slot_size : sizeof(Slot);
    DeferredCounter released;
    for (std::size_t i = 0; i < slots.size();) {
      CompletionQueueImpl* const queue = slots[i]->queue;
      if (queue == nullptr) {
        if (i + 4 < slots.size()) prefetch_for_writing(slots[i + 4], prefetched);
        if (i + 2 < slots.size() && slots[i + 2]->prefetch_callback_target != nullptr) {
          slots[i + 2]->prefetch_callback_target(*slots[i + 2]);
        }
        slots[i++]->end(released);
        if (!process.is_current()) die("a forked child returned from a callback into a dispatcher");
        continue;
      }
      CompletionQueueImpl::List list;
      while (i < slots.size() && slots[i]->queue == queue) list.append(*slots[i++]);
      queue->post(list, memory);
    }
    slots.clear();
  }
};

}  // namespace gbp::detail
