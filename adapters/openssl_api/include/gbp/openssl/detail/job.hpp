// How a Signer's or a Verifier's callbacks and coroutines reach the compiled library.
#pragma once

#include <coroutine>
#include <memory>
#include <utility>

#include "gbp/completion_queue.hpp"
#include "gbp/result.hpp"

namespace gbp::openssl::detail {

// A submitted request and its callback, without the callback's type.
template <class Request, class Response>
struct Job {
  explicit Job(Request&& given) noexcept : request{std::move(given)} {}
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  virtual ~Job() = default;

  // Runs the callback and destroys it.
  virtual void end(Result<Response>&& result) = 0;

  const Request request;
  std::shared_ptr<void> in_flight;  // the job counts as load for as long as it holds this
};

template <class Request, class Response, class Callback>
class JobWith final : public Job<Request, Response> {
 public:
  JobWith(Request&& given, Callback on_done)
      : Job<Request, Response>{std::move(given)}, on_done_{std::move(on_done)} {}

  void end(Result<Response>&& result) override {
    Callback on_done = std::move(on_done_);
    on_done(std::move(result));
  }

 private:
  Callback on_done_;
};

// What async() returns. Await it once.
template <class Target>
class [[nodiscard]] SubmitAwaitable {
  using Outcome = Result<typename Target::Response>;

 public:
  SubmitAwaitable(Target& target, CompletionQueue* queue, typename Target::Request&& request)
      : target_{&target}, queue_{queue}, request_{std::move(request)} {}
  SubmitAwaitable(SubmitAwaitable&&) noexcept = default;
  SubmitAwaitable& operator=(SubmitAwaitable&&) = delete;
  SubmitAwaitable(const SubmitAwaitable&) = delete;
  SubmitAwaitable& operator=(const SubmitAwaitable&) = delete;
  ~SubmitAwaitable() {
    if (waiting_) waiting_->coroutine = {};  // in case it was destroyed while suspended
  }

  static bool await_ready() noexcept { return false; }

  // Once the request is accepted, the coroutine may be running elsewhere and `this` may be gone.
  bool await_suspend(std::coroutine_handle<> coroutine) {
    waiting_->coroutine = coroutine;
    const auto resume = [waiting = waiting_](Outcome&& result) {
      waiting->result = std::move(result);
      if (const auto suspended = waiting->coroutine) suspended.resume();
    };
    const auto ticket = queue_ == nullptr ? target_->submit(std::move(request_), resume)
                                          : target_->submit(std::move(request_), *queue_, resume);
    if (ticket) return true;
    waiting_->result = ticket.status();
    return false;
  }

  Outcome await_resume() noexcept { return std::move(waiting_->result); }

 private:
  struct Waiting {
    std::coroutine_handle<> coroutine;
    Outcome result = Status::pending;
  };

  Target* target_;
  CompletionQueue* queue_;
  typename Target::Request request_;
  std::shared_ptr<Waiting> waiting_ = std::make_shared<Waiting>();
};

}  // namespace gbp::openssl::detail
