// Waiting for a request by pausing the caller's asynchronous job.
#pragma once

#include <openssl/async.h>

#include <atomic>
#include <cstddef>
#include <cstring>
#include <type_traits>
#include <vector>

#include "gbp/detail/descriptor.hpp"
#include "gbp/detail/process.hpp"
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
  // The current job's. Null if the caller is in no job, or the job could not be woken.
  static Waiter* of_current_job();

  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;
  ~Waiter();

  // Submits the request, wipes it, and pauses until the answer is there. An abandoned job's stack
  // is never freed, which is why no secret may stay on it.
  template <class Dispatcher>
  Result<typename Dispatcher::Response> await(Dispatcher& dispatcher,
                                              typename Dispatcher::Request& request) {
    using Response = typename Dispatcher::Response;
    static_assert(std::is_trivially_copyable_v<Response>);
    prepare(sizeof(Response));
    const auto ticket = dispatcher.submit(request, [this](Result<Response>&& result) {
      if (result) std::memcpy(response_.data(), &*result, sizeof(Response));
      finish(result.status());
    });
    detail::ct::wipe(request);
    const Status status = ticket ? pause(*ticket) : ticket.status();
    if (status != Status::ok) return status;

    Result<Response> result = Response{};
    std::memcpy(static_cast<void*>(&*result), response_.data(), sizeof(Response));
    detail::ct::wipe(response_.data(), sizeof(Response));
    return result;
  }

 private:
  Waiter(ASYNC_WAIT_CTX* context, detail::Descriptor event) noexcept;

  void prepare(std::size_t response_size);
  void finish(Status status) noexcept;
  Status pause(const Ticket& ticket) noexcept;
  void wait_until_woken() const noexcept;

  const detail::ProcessTag process_ = detail::ProcessTag::current();
  ASYNC_WAIT_CTX* const context_;
  const detail::Descriptor event_;  // none if the context had a callback from the start

  ASYNC_callback_fn callback_ = nullptr;
  void* callback_argument_ = nullptr;
  Ticket ticket_;
  std::vector<std::byte> response_;
  std::atomic<Status> status_{Status::pending};
  std::atomic<unsigned> waking_{
      0};  // workers between setting the status and the end of the wake-up
};

}  // namespace gbp::provider
