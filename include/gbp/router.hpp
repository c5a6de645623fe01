#pragma once

#include <chrono>
#include <cstddef>
#include <utility>

#include "gbp/detail/os/per_thread.hpp"
#include "gbp/detail/routing/offload_estimator.hpp"
#include "gbp/detail/routing/window.hpp"
#include "gbp/dispatcher.hpp"
#include "gbp/reason.hpp"

namespace gbp {

// Chooses, request by request, between a dispatcher and the caller's own CPU code. Light load stays
// on the CPU, heavy load moves to the back end, and the CPU takes what that has no room for.
//
//   if (router.choose() != gbp::Reason::none || !router.submit(request, on_done)) compute(request);
//
// A request that was submitted may still fail: compute it then, unless reason_for() its status is
// `none`. Give the dispatcher a deadline, so that a dead back end is such a failure.
//
// Any thread may use a router. The dispatcher must outlive it.
template <class Op, class B>
class Router {
 public:
  // `cost` is about what one request takes on the CPU. Within a factor of two is near enough.
  //
  // A thread may always have `least_window` requests in flight, however late the answers are.
  // Leave it at zero for a card. For a back end that shares the caller's cores, pass about 50 ms
  // divided by `cost`, because computing the excess on those cores would only slow it further.
  Router(Dispatcher<Op, B>& dispatcher, std::chrono::nanoseconds cost,
         std::size_t least_window = 0) noexcept
      : dispatcher_{dispatcher}, cost_{cost}, least_window_{least_window} {}

  // `none` means: submit it. Ask once for every request, as that is how load is measured. Never
  // waits: the back end is opened, and tried again after a fault, in the background.
  [[nodiscard]] Reason choose() {
    ThreadState& own = thread_state();
    own.now = detail::Clock::now();
    return reason(own, detail::offload_estimator.offloads(cost_, own.now));
  }

  // The same for a request that another router has just turned away on this thread. That lets a
  // second back end take what the first cannot, without counting the request as load twice.
  [[nodiscard]] Reason choose_instead() {
    ThreadState& own = thread_state();
    own.now = detail::Clock::now();
    return reason(own, detail::offload_estimator.is_offloading());
  }

  // Takes what Dispatcher::submit takes, on the thread that chose.
  template <class R = typename Op::Request, class... Rest>
  Result<Ticket> submit(R&& request, Rest&&... rest) {
    ThreadState& own = thread_state();
    auto ticket = dispatcher_.submit(std::forward<R>(request), std::forward<Rest>(rest)...);
    if (ticket) {
      detail::offload_estimator.sent(own.window.size(), dispatcher_.backend_cpu_time());
      own.window.add(*ticket, own.now);
    }
    return ticket;
  }

 private:
  struct ThreadState {
    ThreadState(std::chrono::nanoseconds cost, std::size_t least_window) noexcept
        : window{std::chrono::milliseconds{2} + 16 * cost, least_window} {}

    detail::Window<Ticket> window;
    detail::Clock::time_point
        now;  // at the latest choice, so that submit() need not read the clock
  };

  ThreadState& thread_state() { return threads_.get().get(cost_, least_window_); }

  Reason reason(ThreadState& own, bool wants_to_offload) {
    if (!wants_to_offload) {
      const Status health = dispatcher_.health();
      return health == Status::ok || health == Status::pending ? Reason::light_load
                                                               : reason_for(health);
    }
    if (const Status health = dispatcher_.prepare(); health != Status::ok) {
      return reason_for(health);
    }
    if (own.window.has_room(own.now)) return Reason::none;
    detail::offload_estimator.overflowed();
    return Reason::overflow;
  }

  Dispatcher<Op, B>& dispatcher_;
  const std::chrono::nanoseconds cost_;
  const std::size_t least_window_;
  detail::PerProcess<detail::PerThread<ThreadState>> threads_;
};

}  // namespace gbp
