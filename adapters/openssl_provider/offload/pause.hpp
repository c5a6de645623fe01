#pragma once

#include <openssl/async.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstring>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "async/job_stack.hpp"
#include "async/wake_event.hpp"
#include "gbp/detail/os/prefetch.hpp"
#include "gbp/detail/os/process.hpp"
#include "gbp/ops/detail/facts.hpp"
#include "gbp/result.hpp"
#include "gbp/ticket.hpp"
#include "offload/accounting.hpp"
#include "offload/operation_state.hpp"

namespace gbp::provider {

// Pauses an asynchronous job until its request has ended. Each of OpenSSL's wait contexts owns one.
// It holds the response, so that a worker never writes to the job's memory. It keeps one descriptor
// for as long as the context lives, because HAProxy crashes if that changes.
//
// A paused job may never be resumed, and the only notice is that its context is freed. So the
// destructor abandons the request, waits until no worker is waking the job, and wipes its stack.
class Waiter {
 public:
  // A wait context takes over a new waiter only when the job pauses, and until then a Held owns it.
  // HAProxy learns of a descriptor from a pause, and crashes on closing a connection that has one
  // which it has not seen.
  struct Release {
    void operator()(Waiter* waiter) const noexcept {
      if (!waiter->is_registered_) delete waiter;
    }
  };
  using Held = std::unique_ptr<Waiter, Release>;

  // False if there is no job, or it could not be woken.
  static bool can_wait(ASYNC_JOB* job, WakeMode wake_mode) noexcept;
  // Returns the job's waiter for a Held, or null if no descriptor is spare. Requires can_wait().
  // Throws std::bad_alloc.
  static Waiter* of(ASYNC_JOB* job, WakeMode wake_mode, const DescriptorCapacity& capacity);

  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;
  ~Waiter();

  // Calls submit(callback), wipes the request, and pauses the current job until the answer is
  // there. This is inlined because the CPU mispredicts every return after a job has paused.
  template <class Op>
  [[gnu::always_inline]] std::optional<Result<typename Op::Response>> await(
      auto submit, typename Op::Request& request, const std::shared_ptr<Accounting>& accounting,
      Polled& operation) {
    using Response = typename Op::Response;
    static_assert(std::is_trivially_copyable_v<Response>);
    std::byte* const response = prepare(sizeof(Response), accounting);
    const Result<Ticket> ticket = submit(OnDone<Response>{{}, this, &status_, response});
    detail::wipe_secrets<Op>(request);  // Do it now, as the job may never be resumed.
    Status status = ticket.status();
    if (ticket)
      status = wake_mode_ == WakeMode::by_timer ? pause_on_timer(*ticket, operation)
                                                : pause(*ticket, operation);
    std::optional<Result<Response>> outcome{std::in_place, detail::ToFill{status}};
    if (*outcome) std::memcpy(static_cast<void*>(&**outcome), response, sizeof(Response));
    detail::ct::wipe(response, sizeof(Response));
    return outcome;
  }

  // Pauses the current job for about that long, or less. Requires the daemon as the back end.
  void sleep(std::chrono::nanoseconds time, const std::shared_ptr<Accounting>& accounting);

 private:
  // This holds an RSA-4096 signature, also from a held key. Only a context that meets a larger
  // response allocates more.
  static constexpr std::size_t small_size = 520;

  // A request's callback. It asks for a prefetch, as the job's core last used what it writes.
  template <class Response>
  struct OnDone : detail::Prefetches {
    Waiter* waiter;
    const std::atomic<Status>* status;  // This is on the cache line that finish() uses.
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

  // Gets ready for a request, and returns room for its response. Throws std::bad_alloc.
  std::byte* prepare(std::size_t size, const std::shared_ptr<Accounting>& accounting);
  void finish(Status status) noexcept;
  void begin_waiting(const Ticket& ticket) noexcept;
  void end_waiting() noexcept;
  Status pause(const Ticket& ticket, Polled& operation) noexcept;
  Status pause_on_timer(const Ticket& ticket, Polled& operation) noexcept;
  void wait_until_woken() const noexcept;

  const detail::ProcessTag process_ = detail::ProcessTag::current();
  ASYNC_WAIT_CTX* const context_;
  const std::shared_ptr<const WakeEvent> event_;  // Null if the context began with a callback.
  Ticket ticket_;
  std::shared_ptr<Accounting> accounting_;  // It belongs to the provider that paused last.
  JobStack stack_;                          // It belongs to the job that paused last.
  bool is_counted_ = false;                 // See Accounting::begin_pause.
  bool is_registered_ = false;              // The wait context owns this object.
  bool busy_ = false;  // A job is paused here, perhaps for good, so no other may use the context.
  std::vector<std::byte> large_response_;  // It is all zeros between requests.

  // A worker touches only the members below. They lie together, so that they cross between cores
  // once each way.
  alignas(detail::cache_line) ASYNC_callback_fn callback_ = nullptr;
  void* callback_argument_ = nullptr;
  const WakeMode wake_mode_;
  std::atomic<Status> status_{Status::pending};
  // Counts the workers that have set the status, and are still waking the job.
  std::atomic<unsigned> wakers_{0};
  std::array<std::byte, small_size> small_response_{};
};

}  // namespace gbp::provider
