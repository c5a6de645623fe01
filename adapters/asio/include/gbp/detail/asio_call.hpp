#pragma once

#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "gbp/detail/asio_service.hpp"
#include "gbp/detail/os/wiped.hpp"
#include "gbp/result.hpp"
#include "gbp/ticket.hpp"

namespace gbp::detail {

// One async_call. A worker's callback, a cancellation and the context's end may race, and whichever
// takes the handler ends the call.
template <class Target, class Handler>
class AsioCall final : public PendingCall,
                       public std::enable_shared_from_this<AsioCall<Target, Handler>> {
  using Outcome = Result<typename Target::Response>;
  using Request = std::unique_ptr<Wiped<typename Target::Request>>;

 public:
  AsioCall(Target& target, Request request, Handler&& handler)
      : target_{target},
        request_{std::move(request)},
        executor_{busy_executor_of(handler)},
        service_{net::use_service<CallService>(net::query(*executor_, net::execution::context))},
        handler_{std::move(handler)} {}

  void start() {
    // NOLINTBEGIN(bugprone-unchecked-optional-access): nothing has ended the call yet
    if (auto slot = net::get_associated_cancellation_slot(*handler_); slot.is_connected()) {
      slot.assign([weak = this->weak_from_this()](net::cancellation_type_t kind) {
        if (const auto call = weak.lock(); call && kind != net::cancellation_type::none)
          call->cancel();
      });
    }
    const net::any_io_executor executor = *executor_;
    // NOLINTEND(bugprone-unchecked-optional-access)
    service_.start(this->shared_from_this(), &target_, executor);
  }

  // NOLINTNEXTLINE(bugprone-exception-escape): the ticket is read only if there is one
  bool try_submit() noexcept override {
    const std::lock_guard submitting{submit_mutex_};
    if (const std::lock_guard lock{mutex_}; !handler_) return true;
    const Result<Ticket> ticket = submit();
    if (ticket.status() == Status::queue_full) return false;
    request_.reset();
    if (!ticket) {
      end(ticket.status());
    } else {
      const std::lock_guard lock{mutex_};
      ticket_ = *ticket;
    }
    return true;
  }

  void discard() noexcept override {
    std::unique_lock lock{mutex_};
    const std::optional<Handler> dropped = std::move(handler_);
    handler_.reset();
    executor_.reset();
    lock.unlock();  // first, as the handler may own the target, whose end runs our callback
  }

 private:
  // An executor that keeps the handler's context running. That of use_future has no context.
  static net::any_io_executor busy_executor_of(const Handler& handler) {
    const auto executor = net::get_associated_executor(handler);
    if constexpr (std::is_convertible_v<decltype(executor), net::any_io_executor>) {
      return net::prefer(net::any_io_executor{executor},
                         net::execution::outstanding_work_t::tracked);
    } else if constexpr (requires { executor.context().get_executor(); }) {  // io_context::strand
      return net::prefer(net::any_io_executor{executor.context().get_executor()},
                         net::execution::outstanding_work_t::tracked);
    } else {
      if constexpr (requires { executor.context(); }) {
        if (&executor.context() != &net::system_executor{}.context())
          throw std::invalid_argument{"gbp: the handler's executor must fit an any_io_executor"};
      }
      return net::system_executor{};
    }
  }

  Result<Ticket> submit() noexcept try {
    // The request is copied, as it must be submitted again if there is no room.
    return target_.submit(
        std::as_const(request_->value),
        [call = this->shared_from_this()](Outcome&& result) { call->end(std::move(result)); });
  } catch (const std::exception&) {
    return Status::no_resources;
  }

  void cancel() {
    std::unique_lock lock{mutex_};
    const Ticket ticket = handler_ ? ticket_ : Ticket{};
    lock.unlock();
    end(Status::cancelled);
    ticket.abandon();
  }

  // The service forgets the call last of all. Until then its shutdown waits for the lock, and so
  // the context cannot end while this posts to it.
  void end(Outcome&& result) {
    const auto self = this->shared_from_this();
    const std::lock_guard lock{mutex_};
    if (!handler_ || !executor_) return;
    {
      const auto own_executor = net::get_associated_executor(*handler_);
      net::post(own_executor, [self, handler = std::move(*handler_), busy = std::move(*executor_),
                               outcome = std::move(result)]() mutable {
        // The handler may destroy the target, so another thread must not still be submitting to it.
        {
          const std::lock_guard wait{self->submit_mutex_};
        }
        net::get_associated_cancellation_slot(handler).clear();
        std::move(handler)(std::move(outcome));
      });
    }
    handler_.reset();
    executor_.reset();
    service_.forget(self);
  }

  Target& target_;
  Request request_;
  std::optional<net::any_io_executor> executor_;
  CallService& service_;
  std::recursive_mutex submit_mutex_;  // recursive, as use_future may run its handler at once
  std::mutex mutex_;                   // guards the executor, the handler and the ticket
  std::optional<Handler> handler_;
  Ticket ticket_;
};

}  // namespace gbp::detail
