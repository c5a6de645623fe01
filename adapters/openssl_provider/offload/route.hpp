// Decides where a request runs: on a back end, from the stock, or in OpenSSL's own code on the CPU.
// The rules in this file keep no state and know no operation's type, so a table can test them.
#pragma once

#include <cstdint>

#include "gbp/reason.hpp"

namespace gbp::provider {

// The secondary back end runs on the CPU. It takes a card's overflow, and stands in if that fails.
enum class Tier : std::uint8_t { primary, secondary };

// How a request waits for its back end. One that has a stock tries that first.
enum class Wait : std::uint8_t {
  never,           // If the stock is empty, the CPU computes.
  pause,           // The job pauses. If there is no descriptor to wake it, the CPU computes.
  pause_or_block,  // The job pauses if it can, and otherwise the thread blocks.
  block,           // The thread blocks.
};

// Where a request is to go. It converts to true for a back end or its stock, and false for the CPU.
struct Route {
  Reason reason = Reason::none;  // Why the CPU computes.
  Status fault = Status::ok;     // The back end's fault, if the reason is one.
  Wait wait = Wait::never;
  Tier tier = Tier::primary;
  bool seen_by_router = false;  // A Router has counted the request towards its thread's load.

  // The route for a dispatcher that has this health, or for a request that ended with this status.
  static constexpr Route after(Status status) noexcept {
    const Reason reason = reason_for(status);
    const bool is_routine = reason == Reason::none || reason == Reason::starting ||
                            reason == Reason::out_of_stock || reason == Reason::unsupported;
    return {reason, is_routine ? Status::ok : status};
  }

  constexpr explicit operator bool() const noexcept { return reason == Reason::none; }
  bool operator==(const Route&) const = default;
};

// The facts about a request that only the code which makes it knows.
struct Caller {
  // The program may hold a lock. If its job paused, another job on the same thread could wait for
  // that lock for ever.
  bool may_hold_lock = false;
  // If the request is a part of a hybrid that a Router kept on the CPU, this is the reason. Such a
  // part does not ask the primary back end's router again, or it would count as load a second time.
  // It may still go to the secondary back end, or come from stock.
  Reason reason_of_whole = Reason::none;

  static constexpr Caller part_of(Route whole) noexcept {
    const bool is_for_load = whole.fault == Status::ok && whole.reason != Reason::unsupported;
    return {.reason_of_whole = whole.seen_by_router && is_for_load ? whole.reason : Reason::none};
  }
};

// The facts about an operation that are fixed once the provider has loaded.
struct RouteFacts {
  bool is_enabled = true;      // No setting switches its offloading off.
  bool is_served = true;       // The primary back end has its kernel.
  bool has_secondary = false;  // So has a secondary back end.
  bool is_forced = false;      // The setting offload = always.
  bool has_fallback = true;    // The setting fallback = yes.
  bool is_stocked = false;     // Its requests are answered from precomputed values.
  bool is_randomised = false;  // OpenSSL would draw random numbers for it.
};

// The facts that change from one request to the next. Each takes time to find or has a side effect,
// so choose_route() asks only for those that it needs.
class RouteQueries {
 public:
  RouteQueries() = default;
  RouteQueries(const RouteQueries&) = delete;
  RouteQueries& operator=(const RouteQueries&) = delete;
  virtual ~RouteQueries() = default;

  // Whether the caller runs in one of OpenSSL's asynchronous jobs.
  virtual bool is_in_job() = 0;
  // Whether that job could be woken if it paused. Requires that is_in_job() said yes.
  virtual bool can_wake_job() = 0;
  // Whether few enough paused jobs have been abandoned that one more may pause.
  virtual bool is_within_leak_budget() = 0;
  // Counts a request, and says whether the process has made enough to open a back end for.
  virtual bool is_warmed_up() = 0;
  // Gets the process ready to open a back end at once.
  virtual void skip_warm_up() = 0;
  virtual bool has_stack() = 0;
  virtual bool has_memory_for_threads() = 0;
  virtual bool has_usual_generator() = 0;
  // Returns the dispatcher's health, and has its back end opened or probed unless that is `ok`.
  virtual Status prepare(Tier tier) = 0;
  // Returns the Router's choice, which counts the request as load.
  virtual Reason ask_router(Tier tier) = 0;
};

// The steps of choose_route(). They are inlined so that the compiler sees the type of the queries,
// and makes no virtual call.
namespace route_steps {

// Why the program itself keeps a request on the CPU, whatever the settings and the back end say.
[[gnu::always_inline]] inline Reason objection(const RouteFacts& facts, RouteQueries& ask) {
  if (!ask.has_stack()) return Reason::no_memory;
  return facts.is_randomised && !ask.has_usual_generator() ? Reason::unsupported : Reason::none;
}

// With offload = always, a request goes to the back end even if its thread must block for it.
[[gnu::always_inline]] inline Route forced(const RouteFacts& facts, Caller caller, Tier tier,
                                           RouteQueries& ask) {
  if (const Reason reason = objection(facts, ask); reason != Reason::none) return {reason};
  ask.skip_warm_up();
  const Status health = facts.has_fallback ? ask.prepare(tier) : Status::ok;
  if (health != Status::ok && health != Status::pending) return Route::after(health);
  if (caller.may_hold_lock) return {.wait = Wait::block};
  if (!facts.has_fallback || facts.is_stocked) return {.wait = Wait::pause_or_block};
  if (!ask.is_in_job()) return {.wait = Wait::block};
  // The CPU computes, because blocking in a job would hold up all of its thread's other jobs.
  if (!ask.is_within_leak_budget()) return {Reason::abandoned_jobs};
  return {.wait = ask.can_wake_job() ? Wait::pause : Wait::block};
}

// Follows the Router, which measures whether this thread gets more done by offloading.
[[gnu::always_inline]] inline Route by_load(Tier tier, RouteQueries& ask) {
  const Reason choice = ask.ask_router(tier);
  if (choice == Reason::none) {
    return ask.can_wake_job() ? Route{.wait = Wait::pause} : Route{Reason::cannot_pause};
  }
  if (choice == Reason::light_load || choice == Reason::overflow) return {choice};
  // A Router gives only the reason. The log needs the fault itself, and a probe has to clear it.
  const Route by_health = Route::after(ask.prepare(tier));
  return by_health ? Route{choice} : by_health;
}

// With offload = auto, a thread never blocks: a request comes from stock, pauses, or stays.
[[gnu::always_inline]] inline Route automatic(const RouteFacts& facts, Caller caller, Tier tier,
                                              RouteQueries& ask) {
  if (!facts.is_stocked) {
    if (caller.may_hold_lock || !ask.is_in_job()) return {Reason::cannot_pause};
    if (!ask.is_within_leak_budget()) return {Reason::abandoned_jobs};
  }
  if (!ask.is_warmed_up()) return {Reason::light_load};
  if (const Reason reason = objection(facts, ask); reason != Reason::none) return {reason};
  if (!ask.has_memory_for_threads()) return Route::after(Status::no_resources);
  if (facts.is_stocked) return Route::after(ask.prepare(tier));
  if (tier == Tier::primary && caller.reason_of_whole != Reason::none) {
    return {caller.reason_of_whole};
  }
  Route route = by_load(tier, ask);
  route.seen_by_router = true;
  return route;
}

}  // namespace route_steps

// Chooses the route of one request. Throws only what the queries throw.
[[gnu::always_inline]] inline Route choose_route(const RouteFacts& facts, Caller caller,
                                                 RouteQueries& ask) {
  using route_steps::automatic;
  using route_steps::forced;
  if (!facts.is_enabled) return {Reason::disabled};
  if (!facts.is_served) return {Reason::unsupported};

  const Route first = facts.is_forced ? forced(facts, caller, Tier::primary, ask)
                                      : automatic(facts, caller, Tier::primary, ask);
  const bool is_full_or_faulty = first.reason == Reason::overflow || first.fault != Status::ok;
  if (!is_full_or_faulty || !facts.has_secondary) return first;

  Route second = facts.is_forced ? forced(facts, caller, Tier::secondary, ask)
                                 : automatic(facts, caller, Tier::secondary, ask);
  second.tier = Tier::secondary;
  return second ? second : first;
}

}  // namespace gbp::provider
