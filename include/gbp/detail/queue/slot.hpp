#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

#include "gbp/base/ct.hpp"
#include "gbp/detail/os/prefetch.hpp"
#include "gbp/detail/queue/completion.hpp"
#include "gbp/detail/queue/untyped_pool.hpp"
#include "gbp/result.hpp"

namespace gbp::detail {

// One request in flight, without its operation's types.
struct Slot : Completion {
  UntypedPool* pool = nullptr;
  UntypedPool::Id id;
  Status status = Status::pending;
  std::uint8_t ticks_waited = 0;  // these two are the watchdog's
  std::uint32_t watched_use = 0;
  // Null, or prefetches the memory that the callback will write. If the request was abandoned, that
  // memory may have been freed, so this must not read through any pointer in the callback.
  void (*prefetch_callback_target)(const Slot&) noexcept = nullptr;

  // Returns at how many ticks the watchdog has now seen this use of the slot.
  unsigned count_tick(std::uint64_t use) noexcept {
    const auto low = static_cast<std::uint32_t>(use);
    if (std::exchange(watched_use, low) != low) ticks_waited = 0;
    return ++ticks_waited;
  }
};

// A Slot with its request, response and callback. It owns all three, so its submitter may go away.
template <class Op>
struct alignas(cache_line) SlotFor : Slot {
  using Request = typename Op::Request;
  using Response = typename Op::Response;

  // Only the front of a slot is prefetched, so what a submitter writes comes first.
  alignas(void*) std::array<std::byte, 4 * sizeof(void*)> callback_storage{};
  [[no_unique_address]] Request request{};
  Response response{};

  // Returns the function that ends the request with this callback. One of up to four pointers needs
  // no allocation.
  template <class Callback>
  End store_callback(Callback&& callback) {
    using F = std::decay_t<Callback>;
    if constexpr (sizeof(F) <= sizeof(callback_storage) && alignof(F) <= alignof(void*) &&
                  std::is_nothrow_move_constructible_v<F>) {
      ::new (callback_storage.data()) F(std::forward<Callback>(callback));
      prefetch_callback_target = nullptr;
      if constexpr (std::is_base_of_v<Prefetches, F>) prefetch_callback_target = &prefetch_with<F>;
      return &end_with<F>;
    } else {
      return store_callback([boxed = std::make_unique<F>(std::forward<Callback>(callback))](
                                Result<Response>&& result) { (*boxed)(std::move(result)); });
    }
  }

  // Starts moving a small slot into this core's cache, or the named parts of a large one.
  void prefetch(bool its_request, bool its_response) const noexcept {
    if constexpr (sizeof(SlotFor) <= longest_prefetch) {
      prefetch_for_writing(*this);
    } else {
      prefetch_for_writing(static_cast<const Slot&>(*this));
      if (its_request && public_request == 0) prefetch_for_writing(request);
      if (its_request && public_request != 0) prefetch_for_reading(request);
      if (its_response) prefetch_for_writing(response);
    }
  }

  void release(DeferredCounter& released) noexcept {
    if constexpr (public_request == 0) {
      ct::wipe(request);
    } else {
      static_assert(std::is_trivially_copyable_v<Request> && public_request <= sizeof request);
      ct::wipe(reinterpret_cast<std::byte*>(&request) + public_request,
               sizeof request - public_request);
    }
    ct::wipe(response);
    status = Status::pending;
    pool->release(id, released);
  }

  void release() noexcept {
    DeferredCounter alone;
    release(alone);
  }

 private:
  // The bytes at the start of the request that are public. Wiping them would take their cache lines
  // away from the submitter, which is about to write the next request there. The argument keeps a
  // derived operation with a Request of its own from inheriting the number.
  static constexpr std::size_t public_request = [] {
    using Exactly = std::type_identity<Request>;
    if constexpr (requires { Op::gbp_public_bytes(Exactly{}); })
      return Op::gbp_public_bytes(Exactly{});
    return std::size_t{0};
  }();

  template <class F>
  static void prefetch_with(const Slot& slot) noexcept {
    const std::byte* const held = static_cast<const SlotFor&>(slot).callback_storage.data();
    std::launder(reinterpret_cast<const F*>(held))->prefetch();
  }

  template <class F>
  // NOLINTNEXTLINE(bugprone-exception-escape): a callback must not throw
  static void end_with(Completion& completion, Ending ending, DeferredCounter& released) noexcept {
    auto& slot = static_cast<SlotFor&>(completion);
    F* callback = std::launder(reinterpret_cast<F*>(slot.callback_storage.data()));
    const bool wanted = ending == Ending::deliver;
    if (ending == Ending::expire) {
      F moved = std::move(*callback);
      moved(Result<Response>{Status::timed_out});
    } else if constexpr (requires { F::runs_after_release; }) {
      const F copy = *callback;
      Result<Response> result = slot.take_result();
      slot.ended();
      slot.release();
      if (wanted) copy(std::move(result));
    } else {
      {
        // A callback that forks finds the slot wiped in the child, so it runs from the stack.
        F moved = std::move(*callback);
        std::destroy_at(callback);
        if (wanted) moved(slot.take_result());
      }
      if (slot.pool == nullptr) return;  // the callback forked, and this is the child
      slot.ended();
      slot.release(released);
    }
  }

  Result<Response> take_result() noexcept {
    return status == Status::ok ? Result<Response>{std::move(response)} : Result<Response>{status};
  }
};

}  // namespace gbp::detail
