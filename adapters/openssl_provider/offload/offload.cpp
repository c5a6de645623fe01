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
#include "offload/lines.hpp"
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
std::unique_ptr<Plant> reserve_for(const Plant& plant, const Settings& settings) {
  const bool is_wanted = plant.backend.place() == Place::card && settings.fallback;
  auto device = is_wanted ? make_reserve(settings) : nullptr;
  return device ? std::make_unique<Plant>(settings, plant.ledger, std::move(device)) : nullptr;
}

}  // namespace

struct Offload::Machinery {
  Machinery(const Settings& settings, const std::shared_ptr<Ledger>& ledger)
      : plant{settings, ledger, choose_device(settings)},
        reserve{reserve_for(plant, settings)},
        lines{plant, reserve.get(), settings} {}

  Plant plant;
  const std::unique_ptr<Plant> reserve;
  Operations::Apply<Lines> lines;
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
  return {.whole_stays = whole.weighed && can_run_whole ? whole.reason : Reason::none};
}

Offload::Offload(const Settings& settings, const DefaultProvider& openssl)
    : settings_{settings},
      generator_{openssl},
      ledger_{std::make_shared<Ledger>(settings.max_abandoned)},
      machinery_{std::make_unique<Machinery>(settings, ledger_)} {}

Offload::~Offload() {
  ExitList::remove(this);
  // At exit the GPU runtime may be gone by now.
  const ProcessState* process = process_.find();
  const bool exiting = process != nullptr && process->exiting;
  if (!exiting && shut_down()) {
    ledger_->wait_for_abandonments();
    return;
  }
  Machinery* const kept = machinery_.release();
  ExitList::keep_for_good(kept);
  if (exiting) return;
  try {
    // A worker that comes unstuck must be out of the driver before that is dismantled.
    ExitList::add(kept, [kept] { kept->lines.shut_down(Time::clock::now() + slow_start); });
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the exit takes its chance
  }
}

bool Offload::shut_down() noexcept {
  const auto deadline = settings_.deadline_in_force();
  if (deadline.count() == 0) return machinery_->lines.shut_down(Time::max());
  const auto least = machinery_->plant.backend.has_answered() ? slow_start : slowest_start;
  return machinery_->lines.shut_down(Time::clock::now() +
                                     std::max<Time::duration>(deadline, least));
}

std::string Offload::statistics() {
  return to_prometheus(std::array{Report::of(ledger_->statistics)});
}

std::string Offload::backend() const {
  const bool stands_in = machinery_->reserve && !machinery_->plant.backend.has_started();
  return (stands_in ? *machinery_->reserve : machinery_->plant).backend.description();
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
  Line<Op>& line = machinery_->lines;
  if (line.closed != Reason::none) return {line.closed};
  const Route first = route_on(line.main, false, caller);
  if (!line.reserve || (first.fault == Status::ok && first.reason != Reason::overflow))
    return first;
  Route second = route_on(*line.reserve, true, caller);
  second.to_reserve = true;
  return second ? second : first;
} catch (const std::bad_alloc&) {
  return Route::after(Status::no_resources);
}

template <class Op>
Route Offload::route_on(Track<Op>& track, bool is_reserve, Caller caller) {
  ASYNC_JOB* const job = caller.may_hold_lock ? nullptr : ASYNC_get_current_job();

  if (settings_.offload == OffloadChoice::always) {
    if (const Reason unsuited = why_unsuited<Op>(); unsuited != Reason::none) return {unsuited};
    arrange_close_at_exit();
    ASYNC_JOB* const to_pause = is_stocked<Op>() ? nullptr : job;
    Route route = settings_.fallback ? insist(track.dispatcher.prepare(), to_pause) : Route{};
    route.never_pauses = caller.may_hold_lock;
    return route;
  }

  if (!is_stocked<Op>() && job == nullptr) return {Reason::cannot_pause};
  if (!is_stocked<Op>() && !ledger_->may_pause()) return {Reason::abandoned_jobs};
  if (!is_used_in_earnest()) return {Reason::light_load};
  if (const Reason unsuited = why_unsuited<Op>(); unsuited != Reason::none) return {unsuited};
  if (process_.get().lacks_memory) return Route::after(Status::no_resources);
  if (is_stocked<Op>()) return Route::after(track.dispatcher.prepare());

  if (caller.whole_stays != Reason::none && !is_reserve) return {caller.whole_stays};

  // With no worker to collect answers, the router would take them for late ones.
  if (waking() == Waking::by_timer) track.dispatcher.advance();
  Route route{is_reserve ? track.router.choose_instead() : track.router.choose()};
  if (route) {
    route = route_to_pause(job);
  } else if (route.reason != Reason::light_load && route.reason != Reason::overflow) {
    if (const Route around = Route::after(track.dispatcher.prepare()); !around) route = around;
  }
  route.weighed = true;
  return route;
}

// This and send() are one function, for Waiter::await's reason.
template <class Op>
[[gnu::always_inline]] inline Outcome<Op> Offload::fetch(Route& route,
                                                         typename Op::Request& request) try {
  if (!route) return std::nullopt;
  Line<Op>& line = machinery_->lines;
  Track<Op>& track = route.to_reserve ? *line.reserve : line.main;
  const bool always = settings_.offload == OffloadChoice::always;
  if constexpr (Op::dependency != Dependency::full) {
    if (is_stocked<Op>()) {
      auto result = track.dispatcher.from_stock(request);
      if (result.status() != Status::out_of_stock || !always) return result;
    }
  }
  ASYNC_JOB* const job = route.never_pauses ? nullptr : ASYNC_get_current_job();
  const bool may_pause =
      route.must_pause || (ledger_->may_pause() && Waiter::can_wait(job, waking()));
  const Waiter::Held waiter = may_pause ? Waiter::of(job, waking(), descriptor_capacity_) : nullptr;
  if (!waiter && !route.must_pause) {
    return Outcome<Op>{std::in_place,
                       InPlace{[&] { return track.dispatcher.call(std::move(request)); }}};
  }
  if (!waiter) {
    route = lack_descriptor();
    return std::nullopt;
  }
  const auto submit = [&](auto on_done) {
    return always ? track.dispatcher.submit(std::move(request), on_done)
                  : track.router.submit(std::move(request), on_done);
  };
  const auto advance = [](void* own) noexcept {
    static_cast<Track<Op>*>(own)->dispatcher.advance();
  };
  return waiter->await<Op>(submit, request, ledger_, {&track.alarm, advance, &track});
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
    const Line<Op>& line = machinery_->lines;
    const Track<Op>& track = route.to_reserve ? *line.reserve : line.main;
    const Status status = outcome->status();
    const bool is_load = status == Status::queue_full ||
                         (status == Status::timed_out && track.dispatcher.health() == Status::ok);
    route = is_load && settings_.fallback ? Route{Reason::overflow} : Route::after(status);
  }
  if (route) {
    ledger_->statistics.count(operation, is_stocked<Op>() ? Path::stock : Path::backend);
  } else if (falls_back(operation, route)) {
    outcome.reset();
  } else {
    outcome.emplace(route.fault);
  }
}

namespace {

template <class... Op>
struct Entrances {
  static constexpr std::array routes{&Offload::route<Op>...};
  static constexpr std::tuple sends{&Offload::send<Op>...};
};

// A function whose address is kept is compiled, for any file to link with.
[[gnu::used]] constexpr auto all_routes = Operations::Apply<Entrances>::routes;
[[gnu::used]] constexpr auto all_sends = Operations::Apply<Entrances>::sends;

}  // namespace

std::size_t Offload::index_of(std::string_view operation) noexcept {
  const auto& names = Operations::names;
  return static_cast<std::size_t>(std::ranges::find(names, operation) - names.begin());
}

Waking Offload::waking() const noexcept {
  return machinery_->plant.backend.is_daemon() ? Waking::by_timer : Waking::by_worker;
}

bool Offload::is_used_in_earnest() {
  ProcessState& process = process_.get();
  if (process.in_earnest.load(std::memory_order_acquire)) return true;
  if (process.uses.fetch_add(1, std::memory_order_relaxed) < uses_before_opening ||
      Time::clock::now() < process.first_use + time_before_opening) {
    return false;
  }
  if (settings_.fallback && !machinery_->plant.backend.is_daemon() && !has_memory_for_threads()) {
    process.lacks_memory = true;
  } else {
    arrange_close_at_exit();
  }
  process.in_earnest = true;
  return true;
}

// For offload = always with a fallback. `job` is null for a request that need not pause.
Route Offload::insist(Status health, ASYNC_JOB* job) {
  if (health != Status::ok && health != Status::pending) return Route::after(health);
  if (job == nullptr) return {};
  // Blocking instead would hold up all of the thread's jobs.
  const Route paused = ledger_->may_pause() ? route_to_pause(job) : Route{Reason::abandoned_jobs};
  return paused.reason == Reason::cannot_pause ? Route{} : paused;
}

Route Offload::route_to_pause(ASYNC_JOB* job) const noexcept {
  return Waiter::can_wait(job, waking()) ? Route{.must_pause = true} : Route{Reason::cannot_pause};
}

Route Offload::lack_descriptor() {
  if (ledger_->is_news(Reason::no_descriptor)) {
    detail::log_line("no spare file descriptor to wake a paused job with; using the CPU");
  }
  return {Reason::no_descriptor};
}

// Errors are raised here, after the last pause, because all of a thread's jobs share one error
// queue.
bool Offload::falls_back(std::size_t operation, Route route) {
  if (route.reason == Reason::starting) report_slow_start();
  if (route.fault != Status::ok) {
    machinery_->plant.report(route.fault);
    if (!settings_.fallback) {
      ERR_raise_data(ERR_LIB_PROV, ERR_R_OPERATION_FAIL, "gbp: %s",
                     machinery_->plant.backend.explain(route.fault).c_str());
      return false;
    }
  }
  ledger_->statistics.count(operation, route.reason);
  return true;
}

void Offload::report_slow_start() {
  // Joining the daemon goes on only as requests come, and has a time limit of its own.
  if (machinery_->plant.backend.has_answered() || machinery_->plant.backend.is_daemon()) return;
  const Time now = Time::clock::now();
  Time asked = Time::max();
  if (!process_.get().start_asked_for.compare_exchange_strong(asked, now) &&
      now - asked > slow_start && ledger_->is_news(Reason::starting)) {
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
    if (!machinery_->plant.backend.is_daemon()) machinery_->last_thread_watch.get();
  }
}

}  // namespace gbp::provider
