// The part of offloading that needs an operation's type: its Dispatcher and Router, and the handing
// over of a request. It is compiled once for each operation, so all else belongs in another file.

#include <array>
#include <chrono>
#include <new>
#include <tuple>
#include <type_traits>
#include <utility>

#include "gbp/router.hpp"
#include "offload/backend_state.hpp"
#include "offload/offload.hpp"
#include "offload/pause.hpp"

namespace gbp::provider {
namespace {

// An RSA public operation costs less than the trip to a back end, so the provider only counts it.
template <class Op>
constexpr bool is_submitted = true;
template <int Bits>
constexpr bool is_submitted<rsa::Public<Bits>> = false;

// A back end on the CPU falls behind whenever the caller computes too. So there, a thread may
// always have as many requests in flight as take a tenth of the default deadline.
std::size_t least_window(const BackendState& state, std::chrono::microseconds cost) noexcept {
  const auto fitting = static_cast<std::size_t>(std::chrono::milliseconds{50} / cost);
  return state.backend->kind() == BackendKind::cpu ? fitting : 0;
}

Options with_observer(Options options, Observer* observer) noexcept {
  options.observer = observer;
  return options;
}

template <class Op>
struct OperationStateOf final : OperationState {
  OperationStateOf(BackendState& state, const Options& options)
      : OperationState{state, Operations::index_of<Op>()},
        dispatcher{*state.backend, with_observer(options, this)},
        router{dispatcher, Op::facts.cpu_cost, least_window(state, Op::facts.cpu_cost)} {}

  [[nodiscard]] Status health() const noexcept override { return dispatcher.health(); }
  Status prepare() override { return dispatcher.prepare(); }
  detail::Clock::time_point advance() noexcept override { return dispatcher.advance(); }
  bool shut_down(std::chrono::steady_clock::time_point limit) noexcept override {
    return dispatcher.shut_down(limit);
  }
  Reason choose() override { return router.choose(); }
  Reason choose_instead() override { return router.choose_instead(); }

  Dispatcher<Op, DynamicBackend> dispatcher;
  Router<Op, DynamicBackend> router;
};

template <class Op>
std::unique_ptr<OperationState> make_state([[maybe_unused]] BackendState& state,
                                           [[maybe_unused]] const Options& options) {
  if constexpr (is_submitted<Op>) {
    if (serves<Op>(*state.backend)) return std::make_unique<OperationStateOf<Op>>(state, options);
  }
  return nullptr;
}

// Lets a function build its result inside an optional. A copy would take kilobytes of a job's small
// stack.
template <class Make>
struct InPlace {
  Make make;
  // NOLINTNEXTLINE(google-explicit-constructor): it stands in for that result
  operator std::invoke_result_t<Make>() const { return make(); }
};
template <class Make>
InPlace(Make) -> InPlace<Make>;

}  // namespace

template <class Op>
std::size_t Offload::index_of() noexcept {
  return Operations::index_of<Op>();
}

// This is inlined into send(), because the CPU mispredicts every return after a job has paused.
template <class Op>
[[gnu::always_inline]] inline OffloadResult<Op> Offload::wait_for(
    Route& route, typename Op::Request& request) try {
  if (!route) return std::nullopt;
  constexpr std::size_t operation = Operations::index_of<Op>();
  BackendState& backend = route.tier == Tier::primary ? *primary_ : *primary_->secondary;
  auto& state = static_cast<OperationStateOf<Op>&>(*std::get<operation>(backend.operations));
  if constexpr (Op::dependency != Dependency::full) {
    if (settings_.precompute) {
      auto result = state.dispatcher.from_stock(request);
      if (result.status() != Status::out_of_stock || route.wait == Wait::never) return result;
    }
  }
  const Waiter::Held waiter{waiter_for(route)};
  if (!route) return std::nullopt;
  if (!waiter) {
    return OffloadResult<Op>{std::in_place,
                             InPlace{[&] { return state.dispatcher.call(std::move(request)); }}};
  }
  const auto submit = [&](auto on_done) {
    return route.seen_by_router ? state.router.submit(std::move(request), on_done)
                                : state.dispatcher.submit(std::move(request), on_done);
  };
  return waiter->await<Op>(submit, request, accounting_, state);
} catch (const std::bad_alloc&) {
  return Status::no_resources;
}

template <class Op>
OffloadResult<Op> Offload::send(Route route, typename Op::Request&& request) {
  constexpr std::size_t operation = Operations::index_of<Op>();
  auto outcome = wait_for<Op>(route, request);
  wipe<Op>(request);
  if (outcome) route = route_after(operation, route.tier, outcome->status());
  if (!record(operation, route)) {
    outcome.emplace(route.fault);
  } else if (!route) {
    outcome.reset();
  }
  return outcome;
}

namespace {

template <class Op>
constexpr auto send_of() noexcept {
  if constexpr (is_submitted<Op>) {
    return &Offload::send<Op>;
  } else {
    return nullptr;
  }
}

template <class... Op>
struct Instances {
  static constexpr std::array makers{&make_state<Op>...};
  static constexpr std::array indexes{&Offload::index_of<Op>...};
  static constexpr std::tuple sends{send_of<Op>()...};
};

// Keeping a function's address makes the compiler emit it, for the algorithms' files to link with.
[[gnu::used]] constexpr auto all_indexes = Operations::Apply<Instances>::indexes;
[[gnu::used]] constexpr auto all_sends = Operations::Apply<Instances>::sends;

}  // namespace

std::unique_ptr<OperationState> OperationState::make(BackendState& state, std::size_t operation,
                                                     const Options& options) {
  return Operations::Apply<Instances>::makers.at(operation)(state, options);
}

}  // namespace gbp::provider
