#pragma once

#include <chrono>
#include <cstddef>
#include <utility>

#include "gbp/detail/os/per_thread.hpp"
#include "gbp/detail/routing/thread_state.hpp"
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
  // A thread's first `least_window` requests in flight are never `overflow`. That is for a back end
  // on the caller's own cores, which falls behind just because the caller computes meanwhile.
  Router(Dispatcher<Op, B>& dispatcher, std::chrono::nanoseconds cost,
         std::size_t least_window = 0) noexcept
      : dispatcher_{dispatcher}, cost_{cost}, least_window_{least_window} {}

  // `none` means: submit it. Ask once for every request, as that is how load is measured. Never
  // waits: the back end is opened, and tried again after a fault, in the background.
  [[nodiscard]] Reason choose() {
    detail::RouterThreadState& own = lane();
    return reason(own, own.wants_to_offload());
  }

  // The same for a request that another router has just turned away on this thread, so that a
  // second back end takes the overflow of the first, or stands in for it.
  [[nodiscard]] Reason choose_instead() {
    detail::RouterThreadState& own = lane();
    return reason(own, own.still_wants_to_offload());
  }

  // Takes what Dispatcher::submit takes, on the thread that chose.
  template <class R = typename Op::Request, class... Rest>
  Result<Ticket> submit(R&& request, Rest&&... rest) {
    detail::RouterThreadState& own = lane();
    auto ticket = dispatcher_.submit(std::forward<R>(request), std::forward<Rest>(rest)...);
    if (ticket) own.sent(*ticket);
    return ticket;
  }

 private:
  detail::RouterThreadState& lane() { return lanes_.get().get(cost_, least_window_); }

  Reason reason(detail::RouterThreadState& own, bool wants_to_offload) {
    if (!wants_to_offload) {
      const Status health = dispatcher_.health();
      return health == Status::ok || health == Status::pending ? Reason::light_load
                                                               : reason_for(health);
    }
    if (const Status health = dispatcher_.prepare(); health != Status::ok) {
      return reason_for(health);
    }
    return own.has_room() ? Reason::none : Reason::overflow;
  }

  Dispatcher<Op, B>& dispatcher_;
  const std::chrono::nanoseconds cost_;
  const std::size_t least_window_;
  detail::PerProcess<detail::PerThread<detail::RouterThreadState>> lanes_;
};

}  // namespace gbp
