#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <span>
#include <stdexcept>
#include <utility>

#include "gbp/completion_queue.hpp"
#include "gbp/concepts.hpp"
#include "gbp/detail/awaitable.hpp"
#include "gbp/detail/diagnose.hpp"
#include "gbp/detail/front_desk.hpp"
#include "gbp/options.hpp"
#include "gbp/ticket.hpp"

namespace gbp {

// Turns single requests for one operation into batches on one back end, which must outlive it.
//
// Every member but the destructor may be called from any thread. Nothing is started or allocated
// before the first request, and a forked child starts afresh. Failures come as a Status; the only
// exceptions are std::bad_alloc and what copying a request or callback throws, and then nothing was
// submitted. docs/architecture.md lists how a request can end.
template <class Op, class B>
  requires(detail::can_dispatch<Op, B>())
class Dispatcher {
 public:
  using Request = typename Op::Request;
  using Response = typename Op::Response;

  // Throws std::invalid_argument for options that cannot work.
  explicit Dispatcher(B& backend, const Options& options = {})
      : backend_{backend}, options_{within_limits(options)} {
    if (options.max_batch == 0 || options.max_in_flight == 0 || options.streams == 0) {
      throw std::invalid_argument{"gbp: max_batch, max_in_flight and streams must be at least 1"};
    }
    if (options.workers > detail::Workers::limit) {
      throw std::invalid_argument{"gbp: workers must be at most 16"};
    }
    for (const std::chrono::milliseconds time : {options.linger, options.deadline}) {
      if (time.count() < 0 || time > std::chrono::days{1}) {
        throw std::invalid_argument{"gbp: linger and deadline must be from zero to a day"};
      }
    }
  }

  // Waits for the response.
  template <class R = Request>
  Result<Response> call(R&& request = {}) {
    return desk().template call<Op>(std::forward<R>(request));
  }

  // Returns at once. Unless the request is refused or abandoned, `on_done` runs exactly once: on
  // one of gbp's threads, or before this returns if the stock has the answer. It must not throw or
  // block.
  template <class R = Request, std::invocable<Result<Response>&&> Callback>
  Result<Ticket> submit(R&& request, Callback&& on_done) {
    return submit_to(nullptr, std::forward<R>(request), std::forward<Callback>(on_done));
  }

  // The same, but `on_done` runs inside queue.drain().
  template <class R = Request, std::invocable<Result<Response>&&> Callback>
  Result<Ticket> submit(R&& request, CompletionQueue& queue, Callback&& on_done) {
    return submit_to(&mailbox_of(queue), std::forward<R>(request), std::forward<Callback>(on_done));
  }

  // For co_await, which gives a Result<Response>. The coroutine goes on where a callback would run,
  // so it may be destroyed while suspended only if nothing can be resuming it.
  template <class R = Request>
  auto async(R&& request = {}) {
    return detail::Awaitable<Op>{desk(), nullptr, std::forward<R>(request)};
  }

  // The same, but it resumes inside queue.drain(). Destroying the suspended coroutine on the thread
  // that drains abandons its request.
  template <class R = Request>
  auto async(R&& request, CompletionQueue& queue) {
    return detail::Awaitable<Op>{desk(), &mailbox_of(queue), std::forward<R>(request)};
  }

  // Runs any number of requests in overlapping batches, and waits for all. Each gets a status, and
  // a zeroed response if that is not `ok`. Returns the first status that is not. Spans of unequal
  // length are `invalid_input`. The stock is left to the other calls. The caller spins for up to
  // 0.25 ms before it sleeps.
  Status run(std::span<const Request> requests, std::span<Response> responses,
             std::span<Status> statuses) {
    const bool equal = requests.size() == responses.size() && requests.size() == statuses.size();
    const Status ran =
        equal ? desk().run({requests.data(), responses.data(), statuses}) : Status::invalid_input;
    if (ran != Status::ok) {
      std::ranges::fill(statuses, ran);
      for (Response& response : responses) detail::ct::wipe(response);
      return ran;
    }
    const auto failed = std::ranges::find_if(statuses, [](Status s) { return s != Status::ok; });
    return failed == statuses.end() ? Status::ok : *failed;
  }

  // Answers from stock or says `out_of_stock`, and never waits. Either way it starts a due refill.
  Result<Response> from_stock(const Request& request = {})
    requires detail::Precomputes<Op>
  {
    return desk().template from_stock<Op>(request);
  }

  // Starts to fill the stock, as before a server's first request, unless a refill is under way.
  Status restock()
    requires detail::Precomputes<Op>
  {
    return desk().restock();
  }

  [[nodiscard]] std::size_t stock_level() const noexcept
    requires detail::Precomputes<Op>
  {
    const auto* used = desk_.find();
    return used == nullptr ? 0 : used->engine().stock().size();
  }

  // `pending` until the back end has opened, and then `ok` or its latest fault. A fault stands
  // until the back end passes its known-answer test again. Requests are sent to it all the same.
  [[nodiscard]] Status health() const noexcept {
    const auto* used = desk_.find();
    return used == nullptr ? Status::pending : used->engine().health();
  }

  // The same, but unless it is `ok`, a worker opens or tests the back end: at once at first, a
  // second after a fault, and up to 32 seconds after if faults recur. Never waits.
  Status prepare() { return desk().prepare(); }

  // For a dispatcher without `own_threads`: launches what waits and delivers what has landed. Says
  // when to call again, or time_point::max() if nothing is in flight. It waits only if the back end
  // does, and inside a callback it leaves the work to the next call.
  //
  // With `own_threads` it is never needed, and always says time_point::max(). It launches what
  // waits if a channel is ready, which saves the time that a worker takes to wake, and has the
  // worker spin for that batch. So it needs a thread's ordinary stack, makes the card the thread's
  // current device, and takes as long as the back end's launch does.
  std::chrono::steady_clock::time_point advance() noexcept {
    auto* used = desk_.find();
    return used == nullptr ? detail::never : used->engine().advance();
  }

  // Like close(), but it frees nothing, and waits for the back end only until `limit`. If this is
  // false, the back end is stuck, and close() and the destructor would be too.
  [[nodiscard]] bool shut_down(std::chrono::steady_clock::time_point limit) noexcept {
    closed_ = true;
    auto* used = desk_.find();
    return used == nullptr || used->engine().shut_down(limit);
  }

  // Waits for the batches on the back end and delivers their results. Queued and later requests end
  // with `shut_down`, and the stock is wiped. The destructor does the same. Callbacks may run on
  // this thread or on one that is submitting meanwhile, and those of earlier requests have returned
  // when this does. Calling either from one of this dispatcher's own callbacks aborts the program.
  void close() noexcept {
    closed_ = true;
    if (auto* used = desk_.find()) used->engine().close();
  }

 private:
  static Options within_limits(Options options) noexcept {
    if constexpr (requires { Op::largest_batch; }) {
      static_assert(Op::largest_batch > 0);
      options.max_batch = std::min(options.max_batch, Op::largest_batch);
    }
    return options;
  }

  detail::FrontDesk& desk() {
    auto& desk = desk_.get(detail::recipe_for<Op, B>, static_cast<void*>(&backend_), options_);
    // If close() found no desk, everyone who finds one sees its flag, so there is nothing to drain.
    if (closed_) desk.engine().refuse_more();
    return desk;
  }

  template <class R, class Callback>
  Result<Ticket> submit_to(detail::Mailbox* mailbox, R&& request, Callback&& on_done) {
    Ticket ticket;
    const Status submitted = desk().template submit<Op>(std::forward<R>(request), mailbox,
                                                        std::forward<Callback>(on_done), ticket);
    if (submitted != Status::ok) return submitted;
    return ticket;
  }

  B& backend_;
  const Options options_;
  std::atomic<bool> closed_{false};
  detail::PerProcess<detail::FrontDesk> desk_;
};

}  // namespace gbp
