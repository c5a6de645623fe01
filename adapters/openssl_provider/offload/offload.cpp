#include "offload/offload.hpp"

#include <openssl/err.h>

#include <algorithm>
#include <array>
#include <new>
#include <tuple>
#include <type_traits>
#include <utility>

#include "devices/daemon_device.hpp"
#include "gbp/prometheus.hpp"
#include "offload/operation_state.hpp"
#include "offload/pause.hpp"
#include "process/last_thread_watch.hpp"
#include "process/memory_room.hpp"

namespace gbp::provider {
namespace {

// A server's master process, or a short command, makes a few keys or signatures and should not open
// the card for them.
constexpr unsigned uses_before_opening = 32;
constexpr std::chrono::milliseconds time_before_opening{250};

constexpr std::chrono::seconds slow_start{2};
constexpr std::chrono::seconds slowest_start{10};

// Has a function's result made where it is to stay. A copy takes kilobytes of a job's small stack.
template <class Make>
struct InPlace {
  Make make;
  // NOLINTNEXTLINE(google-explicit-constructor): it stands in for that result
  operator std::invoke_result_t<Make>() const { return make(); }
};
template <class Make>
InPlace(Make) -> InPlace<Make>;

std::unique_ptr<Device> choose_device(const Settings& settings) {
  auto daemon = find_daemon(settings);
  return daemon ? std::move(daemon) : make_device(settings);
}

// With gbpd the provider starts no thread, and without a fallback a card's fault is an error.
std::unique_ptr<BackendState> secondary_for(const BackendState& primary, const Settings& settings) {
  const bool is_wanted = primary.backend.kind() == DeviceKind::card && settings.fallback;
  auto device = is_wanted ? make_secondary(settings) : nullptr;
  return device ? std::make_unique<BackendState>(settings, primary.accounting, std::move(device))
                : nullptr;
}

}  // namespace

struct Offload::Impl {
  Impl(const Settings& settings, const std::shared_ptr<Accounting>& accounting)
      : primary{settings, accounting, choose_device(settings)},
        secondary{secondary_for(primary, settings)},
        operations{primary, secondary.get(), settings} {}

  template <class Op>
  OperationPath<Op>& path_of(Route route) noexcept {
    OperationState<Op>& paths = operations;
    return route.to_secondary ? *paths.secondary : paths.primary;
  }

  BackendState primary;
  const std::unique_ptr<BackendState> secondary;
  Operations::Apply<OperationStates> operations;
  detail::PerProcess<LastThreadWatch> last_thread_watch;
};

Route Route::after(Status status) noexcept {
  const Reason reason = reason_for(status);
  const bool routine = reason == Reason::none || reason == Reason::starting ||
                       reason == Reason::out_of_stock || reason == Reason::unsupported;
  return {reason, routine ? Status::ok : status};
}

Caller Caller::part_of(Route whole) noexcept {
  const bool can_run_whole = whole.fault == Status::ok && whole.reason != Reason::unsupported;
  return {.whole_stays = whole.counted && can_run_whole ? whole.reason : Reason::none};
}

Offload::Offload(const Settings& settings, const DefaultProvider& openssl)
    : settings_{settings},
      generator_{openssl},
      accounting_{std::make_shared<Accounting>(settings.max_abandoned)},
      impl_{std::make_unique<Impl>(settings, accounting_)} {}

Offload::~Offload() {
  ExitList::remove(this);
  // At exit the GPU runtime may be gone by now.
  const ProcessState* process = process_.find();
  const bool exiting = process != nullptr && process->exiting;
  if (!exiting && shut_down()) {
    accounting_->wait_for_abandonments();
    return;
  }
  Impl* const kept = impl_.release();
  ExitList::leak(kept);
  if (exiting) return;
  try {
    // A worker that comes unstuck must be out of the driver before that is dismantled.
    ExitList::add(kept, [kept] { kept->operations.shut_down(Time::clock::now() + slow_start); });
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the exit takes its chance
  }
}

bool Offload::shut_down() noexcept {
  const auto deadline = settings_.deadline_in_force();
  if (deadline.count() == 0) return impl_->operations.shut_down(Time::max());
  const auto least = impl_->primary.backend.has_answered() ? slow_start : slowest_start;
  return impl_->operations.shut_down(Time::clock::now() +
                                     std::max<Time::duration>(deadline, least));
}

std::string Offload::statistics() {
  return to_prometheus(std::array{Report::of(accounting_->statistics)});
}

std::string Offload::backend() const {
  const bool uses_secondary = impl_->secondary && !impl_->primary.backend.has_started();
  return (uses_secondary ? *impl_->secondary : impl_->primary).backend.description();
}

template <class Op>
bool Offload::is_stocked() const noexcept {
  return Op::dependency != Dependency::full && settings_.precompute;
}

// What keeps a request on the CPU although the back end could take it.
template <class Op>
Reason Offload::why_unsuited() const noexcept {
  constexpr std::string_view name = Op::name;
  constexpr bool is_randomised = name.ends_with("_keygen") || name.ends_with("_encaps") ||
                                 name.ends_with("_private") ||
                                 (name.ends_with("_sign") && !name.starts_with("ed25519"));
  if (!has_stack_for_a_request()) return Reason::no_memory;
  return is_randomised && !generator_.is_the_usual_one() ? Reason::unsupported : Reason::none;
}

template <class Op>
Route Offload::route(Caller caller) noexcept try {
  OperationState<Op>& paths = impl_->operations;
  if (paths.closed != Reason::none) return {paths.closed};
  const Route first = route_on(paths.primary, false, caller);
  if (!paths.secondary || (first.fault == Status::ok && first.reason != Reason::overflow))
    return first;
  Route second = route_on(*paths.secondary, true, caller);
  second.to_secondary = true;
  return second ? second : first;
} catch (const std::bad_alloc&) {
  return Route::after(Status::no_resources);
}

template <class Op>
Route Offload::route_on(OperationPath<Op>& path, bool is_secondary, Caller caller) {
  ASYNC_JOB* const job = caller.may_hold_lock ? nullptr : ASYNC_get_current_job();

  if (settings_.offload == OffloadChoice::always) {
    if (const Reason unsuited = why_unsuited<Op>(); unsuited != Reason::none) return {unsuited};
    arrange_close_at_exit();
    ASYNC_JOB* const to_pause = is_stocked<Op>() ? nullptr : job;
    Route route = settings_.fallback ? route_forced(path.dispatcher.prepare(), to_pause) : Route{};
    route.never_pauses = caller.may_hold_lock;
    return route;
  }

  if (!is_stocked<Op>() && job == nullptr) return {Reason::cannot_pause};
  if (!is_stocked<Op>() && !accounting_->may_pause()) return {Reason::abandoned_jobs};
  if (!is_warmed_up()) return {Reason::light_load};
  if (const Reason unsuited = why_unsuited<Op>(); unsuited != Reason::none) return {unsuited};
  if (process_.get().lacks_memory) return Route::after(Status::no_resources);
  if (is_stocked<Op>()) return Route::after(path.dispatcher.prepare());

  if (caller.whole_stays != Reason::none && !is_secondary) return {caller.whole_stays};

  // With no worker to collect answers, the router would take them for late ones.
  if (wake_mode() == WakeMode::by_timer) path.dispatcher.advance();
  Route route{is_secondary ? path.router.choose_instead() : path.router.choose()};
  if (route) {
    route = route_to_pause(job);
  } else if (route.reason != Reason::light_load && route.reason != Reason::overflow) {
    if (const Route around = Route::after(path.dispatcher.prepare()); !around) route = around;
  }
  route.counted = true;
  return route;
}

// Inlined into send(), as the CPU mispredicts every return that follows a job's change of stack.
template <class Op>
[[gnu::always_inline]] inline Outcome<Op> Offload::fetch(Route& route,
                                                         typename Op::Request& request) try {
  if (!route) return std::nullopt;
  OperationPath<Op>& path = impl_->path_of<Op>(route);
  const bool always = settings_.offload == OffloadChoice::always;
  if constexpr (Op::dependency != Dependency::full) {
    if (is_stocked<Op>()) {
      auto result = path.dispatcher.from_stock(request);
      if (result.status() != Status::out_of_stock || !always) return result;
    }
  }
  ASYNC_JOB* const job = route.never_pauses ? nullptr : ASYNC_get_current_job();
  const bool may_pause =
      route.must_pause || (accounting_->may_pause() && Waiter::can_wait(job, wake_mode()));
  const Waiter::Held waiter =
      may_pause ? Waiter::of(job, wake_mode(), descriptor_capacity_) : nullptr;
  if (!waiter && !route.must_pause) {
    return Outcome<Op>{std::in_place,
                       InPlace{[&] { return path.dispatcher.call(std::move(request)); }}};
  }
  if (!waiter) {
    route = lack_descriptor();
    return std::nullopt;
  }
  const auto submit = [&](auto on_done) {
    return always ? path.dispatcher.submit(std::move(request), on_done)
                  : path.router.submit(std::move(request), on_done);
  };
  const auto advance = [](void* own) noexcept {
    static_cast<OperationPath<Op>*>(own)->dispatcher.advance();
  };
  return waiter->await<Op>(submit, request, accounting_, {&path.poll_delay, advance, &path});
} catch (const std::bad_alloc&) {
  return Status::no_resources;
}

template <class Op>
Outcome<Op> Offload::send(Route route, typename Op::Request&& request) {
  auto outcome = fetch<Op>(route, request);
  account_for<Op>(outcome, route, request);
  return outcome;
}

template <class Op>
void Offload::account_for(Outcome<Op>& outcome, Route route, typename Op::Request& request) {
  // Any other kind of request wipes itself.
  if constexpr (std::is_trivially_copyable_v<typename Op::Request>) wipe_secrets(request, Op{});
  constexpr std::size_t operation = Operations::index_of<Op>();
  if (outcome) {
    // A request that is late on a healthy back end, or finds it full, shows load and not a fault.
    const OperationPath<Op>& path = impl_->path_of<Op>(route);
    const Status status = outcome->status();
    const bool is_load = status == Status::queue_full ||
                         (status == Status::timed_out && path.dispatcher.health() == Status::ok);
    route = is_load && settings_.fallback ? Route{Reason::overflow} : Route::after(status);
  }
  if (route) {
    accounting_->statistics.count(operation, is_stocked<Op>() ? Path::stock : Path::backend);
  } else if (record_fallback(operation, route)) {
    outcome.reset();
  } else {
    outcome.emplace(route.fault);
  }
}

namespace {

template <class... Op>
struct EntryPoints {
  static constexpr std::array routes{&Offload::route<Op>...};
  static constexpr std::tuple sends{&Offload::send<Op>...};
};

// A function whose address is kept is compiled, for any file to link with.
[[gnu::used]] constexpr auto all_routes = Operations::Apply<EntryPoints>::routes;
[[gnu::used]] constexpr auto all_sends = Operations::Apply<EntryPoints>::sends;

}  // namespace

std::size_t Offload::index_of(std::string_view operation) noexcept {
  const auto& names = Operations::names;
  return static_cast<std::size_t>(std::ranges::find(names, operation) - names.begin());
}

WakeMode Offload::wake_mode() const noexcept {
  return impl_->primary.backend.is_daemon() ? WakeMode::by_timer : WakeMode::by_worker;
}

bool Offload::is_warmed_up() {
  ProcessState& process = process_.get();
  if (process.warmed_up.load(std::memory_order_acquire)) return true;
  if (process.uses.fetch_add(1, std::memory_order_relaxed) < uses_before_opening ||
      Time::clock::now() < process.first_use + time_before_opening) {
    return false;
  }
  if (settings_.fallback && !impl_->primary.backend.is_daemon() && !has_memory_for_threads()) {
    process.lacks_memory = true;
  } else {
    arrange_close_at_exit();
  }
  process.warmed_up = true;
  return true;
}

// For offload = always with a fallback. `job` is null for a request that need not pause.
Route Offload::route_forced(Status health, ASYNC_JOB* job) {
  if (health != Status::ok && health != Status::pending) return Route::after(health);
  if (job == nullptr) return {};
  // Blocking instead would hold up all of the thread's jobs.
  const Route paused =
      accounting_->may_pause() ? route_to_pause(job) : Route{Reason::abandoned_jobs};
  return paused.reason == Reason::cannot_pause ? Route{} : paused;
}

Route Offload::route_to_pause(ASYNC_JOB* job) const noexcept {
  return Waiter::can_wait(job, wake_mode()) ? Route{.must_pause = true}
                                            : Route{Reason::cannot_pause};
}

Route Offload::lack_descriptor() {
  if (accounting_->is_first_report(Reason::no_descriptor)) {
    detail::log_line("no spare file descriptor to wake a paused job with; using the CPU");
  }
  return {Reason::no_descriptor};
}

// Errors are raised here, after the last pause, because all of a thread's jobs share one error
// queue.
bool Offload::record_fallback(std::size_t operation, Route route) {
  if (route.reason == Reason::starting) report_slow_start();
  if (route.fault != Status::ok) {
    impl_->primary.report(route.fault);
    if (!settings_.fallback) {
      ERR_raise_data(ERR_LIB_PROV, ERR_R_OPERATION_FAIL, "gbp: %s",
                     impl_->primary.backend.explain(route.fault).c_str());
      return false;
    }
  }
  accounting_->statistics.count(operation, route.reason);
  return true;
}

void Offload::report_slow_start() {
  // Joining the daemon goes on only as requests come, and has a time limit of its own.
  if (impl_->primary.backend.has_answered() || impl_->primary.backend.is_daemon()) return;
  const Time now = Time::clock::now();
  Time asked = Time::max();
  if (!process_.get().start_asked_for.compare_exchange_strong(asked, now) &&
      now - asked > slow_start && accounting_->is_first_report(Reason::starting)) {
    detail::log_line("the device is slow to start; using the CPU meanwhile");
  }
}

void Offload::arrange_close_at_exit() {
  ProcessState& process = process_.get();
  auto& arranged = process.closes_at_exit;
  if (!arranged.load(std::memory_order_relaxed) && !arranged.exchange(true)) {
    ExitList::add(this, [this, &process] {
      process.exiting = true;
      shut_down();
    });
    if (!impl_->primary.backend.is_daemon()) impl_->last_thread_watch.get();
  }
}

}  // namespace gbp::provider
