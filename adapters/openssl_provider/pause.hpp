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

#include "gbp/detail/descriptor.hpp"
#include "gbp/detail/process.hpp"
#include "gbp/ops/builtin.hpp"
#include "gbp/result.hpp"
#include "gbp/ticket.hpp"

namespace gbp::provider {

// gbp's state in one wait context, which owns it. It holds the response, so a worker never writes
// to the job's memory, and it keeps one descriptor for as long as the context lives, as HAProxy
// needs.
//
// A paused job may never be resumed. The only notice is that its context is freed, which abandons
// the request and waits until no worker is still waking the job.
class Waiter {
 public:
  // Null if there is no job, or it could not be woken.
  static Waiter* of(ASYNC_JOB* job);

  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;
  ~Waiter();

  // Submits and wipes the request, and pauses the current job until the answer is there. Inlined,
  // because every return that follows a change of stack is mispredicted.
  template <class Dispatcher>
  [[gnu::always_inline]] Result<typename Dispatcher::Response> await(
      Dispatcher& dispatcher, typename Dispatcher::Request&& request) {
    using Response = typename Dispatcher::Response;
    static_assert(std::is_trivially_copyable_v<Response> && sizeof(Response) <= sizeof(response_));
    prepare();
    const auto ticket = dispatcher.submit(std::move(request), [this](Result<Response>&& result) {
      if (result) std::memcpy(response_.data(), &*result, sizeof(Response));
      finish(result.status());
    });
    detail::ct::wipe(request);  // the job may never be resumed, and its stack never freed
    const Status status = ticket ? pause(*ticket) : ticket.status();
    Result<Response> result = status == Status::ok ? Result{Response{}} : Result<Response>{status};
    if (result) std::memcpy(static_cast<void*>(&*result), response_.data(), sizeof(Response));
    detail::ct::wipe(response_.data(), sizeof(Response));
    return result;
  }

 private:
  Waiter(ASYNC_WAIT_CTX* context, std::shared_ptr<const detail::Descriptor> event);

  void prepare() noexcept;
  void finish(Status status) noexcept;
  Status pause(const Ticket& ticket) noexcept;
  void wait_until_woken() const noexcept;

  const detail::ProcessTag process_ = detail::ProcessTag::current();
  ASYNC_WAIT_CTX* const context_;
  const std::shared_ptr<const detail::Descriptor> event_;  // null if it began with a callback
  Ticket ticket_;
  bool busy_ = false;  // a job is paused here, perhaps for good, so no other may use the context

  // What a worker touches lies together, so that it crosses between cores once each way.
  alignas(detail::cache_line) ASYNC_callback_fn callback_ = nullptr;
  void* callback_argument_ = nullptr;
  std::atomic<Status> status_{Status::pending};
  // Workers that have set the status, and are still waking the job.
  std::atomic<unsigned> waking_{0};
  std::array<std::byte, detail::BuiltinOperations::largest_response> response_{};
};

}  // namespace gbp::provider
