#pragma once

#include <algorithm>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "gbp/completion_queue.hpp"
#include "gbp/concepts.hpp"
#include "gbp/detail/device_span/device_form.hpp"
#include "gbp/detail/device_span/device_job.hpp"
#include "gbp/detail/engine/awaitable.hpp"
#include "gbp/detail/engine/diagnose.hpp"
#include "gbp/detail/engine/dispatcher_core.hpp"
#include "gbp/detail/os/wiped.hpp"
#include "gbp/device_span.hpp"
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
  // For device spans. They are the same, unless the operation names others.
  using DeviceRequest = typename detail::DeviceForm<Op>::Request;
  using DeviceResponse = typename detail::DeviceForm<Op>::Response;

  // Throws std::invalid_argument for options that cannot work.
  explicit Dispatcher(B& backend, const Options& options = {})
      : backend_{backend}, core_{vtable_, {}, &backend, within_limits(options)} {
    static_assert(!detail::HasState<typename Op::Kernel>,
                  "gbp: this Kernel has a State, so its Dispatcher is made as {backend, state}");
  }

  // The same for a kernel that has a State. The dispatcher keeps a copy, which it wipes at its end.
  Dispatcher(B& backend, const detail::StateOf<Op>& state, const Options& options = {})
    requires detail::HasState<typename Op::Kernel>
      : backend_{backend},
        state_{state},
        core_{vtable_,
              {reinterpret_cast<const std::uint8_t*>(&state_.value), sizeof state},
              &backend,
              within_limits(options)} {}

  // Waits for the response.
  template <class R = Request>
  Result<Response> call(R&& request = {}) {
    return core_.call<Op>(std::forward<R>(request));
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
    return submit_to(&impl_of(queue), std::forward<R>(request), std::forward<Callback>(on_done));
  }

  // Waits until this thread can submit without getting `queue_full`, and says `ok`; or else
  // `timed_out` at `limit`. A request for a CompletionQueue makes room only when it is drained, so
  // the thread that drains should poll the queue instead. In a callback it is `would_deadlock`.
  Status wait_for_room(std::chrono::steady_clock::time_point limit = detail::never) {
    return core_.wait_for_room(limit);
  }

  // For co_await, which gives a Result<Response>. The coroutine goes on where a callback would run,
  // so it may be destroyed while suspended only if nothing can be resuming it.
  template <class R = Request>
  auto async(R&& request = {}) {
    return detail::Awaitable<Op>{core_, nullptr, std::forward<R>(request)};
  }

  // The same, but it resumes inside queue.drain(). Destroying the suspended coroutine on the thread
  // that drains abandons its request.
  template <class R = Request>
  auto async(R&& request, CompletionQueue& queue) {
    return detail::Awaitable<Op>{core_, &impl_of(queue), std::forward<R>(request)};
  }

  // Runs any number of requests in overlapping batches, and waits for all. Each gets a status, and
  // a zeroed response if that is not `ok`. Returns the first status that is not. Spans of unequal
  // length are `invalid_input`. The stock is left to the other calls. The caller spins for up to
  // 0.6 ms before it sleeps.
  Status run(std::span<const Request> requests, std::span<Response> responses,
             std::span<Status> statuses) {
    const bool equal = requests.size() == responses.size() && requests.size() == statuses.size();
    const Status ran = equal ? core_.run<Op>(requests, responses, statuses) : Status::invalid_input;
    if (ran != Status::ok) {
      std::ranges::fill(statuses, ran);
      for (Response& response : responses) detail::ct::wipe(response);
      return ran;
    }
    const auto failed = std::ranges::find_if(statuses, [](Status s) { return s != Status::ok; });
    return failed == statuses.end() ? Status::ok : *failed;
  }

  // The same for arrays on the back end's card. It queues the work on the call's stream, and says
  // `ok` if it did; the stream then writes each status and response. See docs/device-data.md.
  Status run(DeviceSpan<const DeviceRequest> requests, DeviceSpan<DeviceResponse> responses,
             DeviceSpan<Status> statuses, const DeviceCall& call) {
    return run_on_device<false>(nullptr, requests, responses, statuses, call);
  }

  // The same for an operation with a `DeviceKey`, which all the requests share. It is copied before
  // this returns.
  Status run(const typename detail::DeviceForm<Op>::Key& key,
             DeviceSpan<const DeviceRequest> requests, DeviceSpan<DeviceResponse> responses,
             DeviceSpan<Status> statuses, const DeviceCall& call) {
    return run_on_device<true>(&key, requests, responses, statuses, call);
  }

  // Answers from stock or says `out_of_stock`, and never waits. Either way it starts a due refill.
  Result<Response> from_stock(const Request& request = {})
    requires detail::Precomputes<Op>
  {
    return core_.from_stock<Op>(request);
  }

  // Starts to fill the stock, as before a server's first request, unless a refill is under way.
  Status restock()
    requires detail::Precomputes<Op>
  {
    return core_.restock();
  }

  [[nodiscard]] std::size_t stock_level() const noexcept
    requires detail::Precomputes<Op>
  {
    return core_.stock_level();
  }

  // `pending` until the back end has opened, and then `ok` or its latest fault. A fault stands
  // until the back end passes its known-answer test again. Requests are sent to it all the same.
  // It is `pending` again once prepare() or a request finds that gbpd went away between batches.
  [[nodiscard]] Status health() const noexcept { return core_.health(); }

  // The same, but unless it is `ok`, a worker opens or tests the back end: at once at first, a
  // second after a fault, and up to 32 seconds after if faults recur. Never waits.
  Status prepare() { return core_.prepare(); }

  // About how much CPU time the back end has lately spent computing each request. Zero for a card.
  [[nodiscard]] std::chrono::nanoseconds backend_cpu_time() const noexcept {
    return core_.backend_cpu_time();
  }

  // For a dispatcher without `own_threads`: launches what waits and delivers what has completed.
  // Says when to call again, or time_point::max() if nothing is in flight. It waits only if the
  // back end does. Inside a callback, or while another thread is doing this work, it leaves the
  // work to the next call.
  //
  // With `own_threads` it is never needed, and always says time_point::max(). It launches what
  // waits if a channel is ready, which saves the time that a worker takes to wake, and has the
  // worker spin for that batch. So it needs a thread's ordinary stack, makes the card the thread's
  // current device, and takes as long as the back end's launch does.
  std::chrono::steady_clock::time_point advance() noexcept { return core_.advance(); }

  // Like close(), but it frees nothing, and waits for the back end only until `limit`. If this is
  // false, the back end is stuck, and close() and the destructor would be too.
  [[nodiscard]] bool shut_down(std::chrono::steady_clock::time_point limit) noexcept {
    const bool idle = core_.shut_down(limit);
    auto* on_device = device_runner_.find();
    return (on_device == nullptr || on_device->shut_down(limit)) && idle;
  }

  // Waits for the batches on the back end and delivers their results. Queued and later requests end
  // with `shut_down`, and the stock is wiped. The destructor does the same. Callbacks may run on
  // this thread or on one that is submitting meanwhile, and those of earlier requests have returned
  // when this does. Calling either from one of this dispatcher's own callbacks aborts the program.
  void close() noexcept {
    core_.close();
    if (auto* on_device = device_runner_.find()) on_device->close();
  }

 private:
  static Options within_limits(Options options) noexcept {
    if constexpr (requires { Op::largest_batch; }) {
      static_assert(Op::largest_batch > 0);
      options.max_batch = std::min<std::uint32_t>(options.max_batch, Op::largest_batch);
    }
    if (options.arena_bytes == 0) {
      options.arena_bytes = 1U << 20;
      if constexpr (requires { Op::arena_bytes; }) options.arena_bytes = Op::arena_bytes;
    }
    return options;
  }

  template <class R, class Callback>
  Result<Ticket> submit_to(detail::CompletionQueueImpl* queue, R&& request, Callback&& on_done) {
    Ticket ticket;
    const Status submitted =
        core_.submit<Op>(std::forward<R>(request), queue, std::forward<Callback>(on_done), ticket);
    if (submitted != Status::ok) return submitted;
    return ticket;
  }

  template <bool HasKey>
  Status run_on_device(const void* key, auto requests, auto responses, DeviceSpan<Status> statuses,
                       const DeviceCall& call) {
    if constexpr (detail::can_run_on_device<Op, B, HasKey>()) {
      using Form = detail::DeviceForm<Op>;
      const auto job = detail::DeviceJob::of<Form>(key, requests, responses, statuses, call);
      if (const Status checked = job.check(); checked != Status::ok) return checked;
      if (statuses.size() == 0) return core_.closed() ? Status::shut_down : Status::ok;
      static constexpr auto kernel = detail::KernelVTable::of<typename Form::Operation, B>();
      const Status queued =
          device_runner_
              .get(backend_, kernel, detail::DeviceSpanRunner<B>::template kernels_for<Form>,
                   core_.options(), core_.closed())
              .run(job);
      Observer* const observer = core_.options().observer;
      if (queued == Status::ok && observer != nullptr)
        observer->answered(Path::backend, statuses.size());
      return queued;
    } else {
      return Status::unsupported;
    }
  }

  static constexpr detail::OpVTable vtable_ = detail::OpVTable::of<Op, B>();

  B& backend_;
  detail::Wiped<detail::StateOf<Op>> state_;
  // Destroyed after the core, because a callback that runs meanwhile may call run().
  detail::PerProcess<detail::DeviceSpanRunner<B>> device_runner_;
  detail::DispatcherCore core_;
};

}  // namespace gbp
