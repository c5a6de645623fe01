// Waiting for a request by pausing the caller's asynchronous job.
#pragma once

#include <openssl/async.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstring>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "async/job_stack.hpp"
#include "async/poll_delay.hpp"
#include "gbp/detail/os/prefetch.hpp"
#include "gbp/detail/os/process.hpp"
#include "gbp/result.hpp"
#include "gbp/ticket.hpp"
#include "offload/offload.hpp"
#include "offload/request_secrets.hpp"

namespace gbp::provider {

// gbp's state in one wait context, which owns it. It holds the response, so a worker never writes
// to the job's memory, and it keeps one descriptor for as long as the context lives, as HAProxy
// needs.
//
// A paused job may never be resumed. The only notice is that its context is freed, which abandons
// the request, waits until no worker is still waking the job, and gives back the job's stack.
class Waiter {
 public:
  // What a job that is woken by a timer does in a worker's stead.
  struct PollHook {
    PollDelay* poll_delay;
    void (*advance)(void*) noexcept;
    void* argument;
  };

  // A new waiter passes to its context only as the job pauses. HAProxy learns of a descriptor from
  // a pause, and crashes on closing a connection that has one which it has not seen.
  struct Release {
    void operator()(Waiter* waiter) const noexcept {
      if (!waiter->enrolled_) delete waiter;
    }
  };
  using Held = std::unique_ptr<Waiter, Release>;

  // False if there is no job, or it could not be woken.
  static bool can_wait(ASYNC_JOB* job, WakeMode wake_mode) noexcept;
  // Requires can_wait(). Null if there is no descriptor to be had. Throws std::bad_alloc.
  static Held of(ASYNC_JOB* job, WakeMode wake_mode, const DescriptorCapacity& capacity);

  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;
  ~Waiter();

  // Calls submit(callback), wipes the request, and pauses the current job until the answer is
  // there. Inlined, because every return that follows a change of stack is mispredicted.
  template <class Op>
  [[gnu::always_inline]] Outcome<Op> await(auto submit, typename Op::Request& request,
                                           const std::shared_ptr<Accounting>& accounting,
                                           const PollHook& hook) {
    using Response = typename Op::Response;
    static_assert(std::is_trivially_copyable_v<Response>);
    std::byte* const response = room_for<sizeof(Response)>();
    if (accounting_ != accounting) {
      accounting->prepare();
      accounting_ = accounting;
    }
    prepare();
    const Result<Ticket> ticket = submit(Ending<Response>{{}, this, &status_, response});
    wipe_secrets(request, Op{});  // the job may never be resumed, and its stack never freed
    Status status = ticket.status();
    if (ticket) status = by_timer_ ? pause_on_timer(*ticket, hook) : pause(*ticket);
    Outcome<Op> outcome{std::in_place, detail::ToFill{status}};
    if (*outcome) std::memcpy(static_cast<void*>(&**outcome), response, sizeof(Response));
    detail::ct::wipe(response, sizeof(Response));
    return outcome;
  }

 private:
  // RSA-4096's. Only a context that meets a KEM pays for more.
  static constexpr std::size_t small_size = 512;

  // A request's callback. What it writes was last used on the job's core.
  template <class Response>
  struct Ending : detail::Prefetches {
    Waiter* waiter;
    const std::atomic<Status>* status;  // on the line that finish() uses
    std::byte* response;

    void prefetch() const noexcept {
      detail::prefetch_for_writing(status, sizeof(Status));
      detail::prefetch_for_writing(response, sizeof(Response));
    }
    void operator()(Result<Response>&& result) const {
      if (result) std::memcpy(response, &*result, sizeof(Response));
      waiter->finish(result.status());
    }
  };

  Waiter(ASYNC_WAIT_CTX* context, WakeMode wake_mode, std::shared_ptr<const WakeEvent> event);

  template <std::size_t Size>
  std::byte* room_for() {
    if constexpr (Size <= small_size) {
      return small_response_.data();
    } else {
      if (large_response_.size() < Size) large_response_.resize(Size);
      return large_response_.data();
    }
  }

  void prepare() noexcept;
  void finish(Status status) noexcept;
  void begin_waiting(const Ticket& ticket) noexcept;
  void end_waiting() noexcept;
  Status pause(const Ticket& ticket) noexcept;
  Status pause_on_timer(const Ticket& ticket, const PollHook& hook) noexcept;
  void wait_until_woken() const noexcept;

  const detail::ProcessTag process_ = detail::ProcessTag::current();
  ASYNC_WAIT_CTX* const context_;
  const std::shared_ptr<const WakeEvent> event_;  // null if it began with a callback
  Ticket ticket_;
  std::shared_ptr<Accounting> accounting_;  // of the provider that paused last
  JobStack stack_;                          // of the job that paused last
  bool is_counted_ = false;                 // see Accounting::begin_pause
  bool enrolled_ = false;
  bool busy_ = false;  // a job is paused here, perhaps for good, so no other may use the context
  std::vector<std::byte> large_response_;  // all zeros between requests

  // What a worker touches lies together, so that it crosses between cores once each way.
  alignas(detail::cache_line) ASYNC_callback_fn callback_ = nullptr;
  void* callback_argument_ = nullptr;
  const bool by_timer_;
  std::atomic<Status> status_{Status::pending};
  // Workers that have set the status, and are still waking the job.
  std::atomic<unsigned> wakers_{0};
  std::array<std::byte, small_size> small_response_{};
};

}  // namespace gbp::provider
