#pragma once

#include <coroutine>
#include <utility>

#include "gbp/detail/engine/dispatcher_core.hpp"

namespace gbp::detail {

// What Dispatcher::async returns. Await it once.
template <class Op>
class [[nodiscard]] Awaitable {
  using Response = typename Op::Response;

 public:
  template <class R>
  Awaitable(DispatcherCore& core, CompletionQueueImpl* queue, R&& request)
      : core_{&core}, queue_{queue}, request_{std::forward<R>(request)} {}
  Awaitable(Awaitable&&) noexcept = default;
  Awaitable& operator=(Awaitable&&) = delete;
  Awaitable(const Awaitable&) = delete;
  Awaitable& operator=(const Awaitable&) = delete;
  ~Awaitable() {
    if (result_.status() == Status::pending) ticket_.abandon();  // the coroutine was destroyed
    ct::wipe(request_);
  }

  bool await_ready() {
    auto stocked = core_->from_stock<Op>(request_);
    if (stocked.status() == Status::out_of_stock) return false;
    result_ = std::move(stocked);
    return true;
  }

  // Once the request is accepted, the coroutine may be running elsewhere and `this` may be gone.
  bool await_suspend(std::coroutine_handle<> coroutine) {
    const auto resume = [this, coroutine](Result<Response>&& result) {
      result_ = std::move(result);
      coroutine.resume();
    };
    const Status submitted = core_->submit<Op>(std::move(request_), queue_, resume, ticket_);
    if (submitted == Status::ok) return true;
    result_ = submitted;
    return false;
  }

  Result<Response> await_resume() noexcept { return std::move(result_); }

 private:
  DispatcherCore* core_;
  CompletionQueueImpl* queue_;
  typename Op::Request request_;
  Result<Response> result_ = Status::pending;
  Ticket ticket_;
};

}  // namespace gbp::detail
