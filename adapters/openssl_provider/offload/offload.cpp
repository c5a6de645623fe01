#include "offload/offload.hpp"

#include <openssl/async.h>
#include <openssl/err.h>

#include <algorithm>
#include <array>
#include <new>

#include "gbp/detail/os/log.hpp"
#include "gbp/prometheus.hpp"
#include "gbp/version.hpp"
#include "offload/backend_state.hpp"
#include "offload/held_keys.hpp"
#include "offload/pause.hpp"
#include "process/exit_list.hpp"
#include "process/memory_room.hpp"

namespace gbp::provider {
namespace {

// A process is warmed up once it has passed both of these. A server's master process, or a short
// command, makes only a few keys or signatures, and should not open the card for them.
constexpr unsigned uses_before_opening = 32;
constexpr std::chrono::milliseconds time_before_opening{250};

// About the CPU time that opening and closing a card takes, with a margin.
constexpr std::chrono::microseconds cost_of_opening = std::chrono::seconds{1};

// How long a driver usually takes to start at most, and how long gbp waits for one at exit.
constexpr std::chrono::seconds slow_start{2};
constexpr std::chrono::seconds slowest_start{10};

// Each poll costs an idle server a wake-up, and a card takes about this long over any batch.
constexpr std::chrono::nanoseconds shortest_poll_delay = std::chrono::microseconds{200};

// The provider that this thread's event loop polls, if any.
constinit thread_local const Offload* polled_by_this_thread = nullptr;

OperationState& state_of(BackendState& primary, Tier tier, std::size_t operation) noexcept {
  return *(tier == Tier::primary ? primary : *primary.secondary).operations[operation];
}

}  // namespace

// Answers choose_route()'s questions about one request from the running process.
class Offload::Queries final : public RouteQueries {
 public:
  Queries(Offload& offload, std::size_t operation) noexcept
      : offload_{offload}, operation_{operation} {}

  bool is_in_job() override { return (job_ = ASYNC_get_current_job()) != nullptr; }
  bool can_wake_job() override { return Waiter::can_wait(job_, offload_.wake_mode()); }
  bool is_within_leak_budget() override { return offload_.accounting_->may_pause(); }
  bool is_warmed_up() override {
    return offload_.is_worth_a_card(operation_) && offload_.is_warmed_up();
  }
  void skip_warm_up() override { offload_.shut_down_at_exit(); }
  bool has_stack() override { return has_stack_for_a_request(); }
  bool has_memory_for_threads() override { return !offload_.process_.get().lacks_memory; }
  bool has_usual_generator() override { return offload_.generator_.is_the_usual_one(); }
  Status prepare(Tier tier) override {
    return state_of(*offload_.primary_, tier, operation_).prepare();
  }

  Reason ask_router(Tier tier) override {
    OperationState& state = state_of(*offload_.primary_, tier, operation_);
    // With gbpd no worker collects the answers, and the router would take them for late ones.
    if (offload_.wake_mode() != WakeMode::by_worker) state.advance();
    return tier == Tier::primary ? state.choose() : state.choose_instead();
  }

 private:
  Offload& offload_;
  const std::size_t operation_;
  ASYNC_JOB* job_ = nullptr;
};

Offload::Offload(const Settings& settings, const DefaultProvider& openssl)
    : settings_{settings},
      generator_{openssl},
      accounting_{std::make_shared<Accounting>(Operations::names, settings.max_abandoned)},
      primary_{BackendState::make(settings, accounting_)},
      event_loop_{primary_->backend->is_daemon() ? &poll : nullptr, this} {
  const BackendState* const secondary = primary_->secondary.get();
  for (std::size_t i = 0; i < Operations::facts.size(); ++i) {
    const detail::Facts& facts = Operations::facts.at(i);
    facts_.push_back({.is_enabled = settings.offloads(facts.families),
                      .is_served = primary_->operations.at(i) != nullptr,
                      .has_secondary = secondary != nullptr && secondary->operations.at(i),
                      .is_forced = settings.offload == OffloadChoice::always,
                      .has_fallback = settings.fallback,
                      .is_stocked = facts.tuning.stock != 0 && settings.precompute,
                      .is_randomised = facts.is_randomised});
  }
}

// The back ends are leaked if they are stuck, and also at exit, when the GPU runtime may be gone.
Offload::~Offload() {
  ExitList::remove(this);
  const ProcessState* process = process_.find();
  const bool exiting = process != nullptr && process->exiting;
  if (!exiting && shut_down()) {
    accounting_->wait_for_abandonments();
    return;
  }
  if (auto* const held = held_keys_.find()) ExitList::leak(held->release());
  BackendState* const leaked = primary_.release();
  ExitList::leak(leaked);
  if (exiting) return;
  try {
    // A worker that comes unstuck must have left the driver before the exit dismantles that.
    ExitList::add(leaked, [leaked] { leaked->shut_down(Time::clock::now() + slow_start); });
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the exit just does not wait
  }
}

bool Offload::shut_down() noexcept {
  const auto deadline = settings_.deadline_in_force();
  const auto least = primary_->backend->has_answered() ? slow_start : slowest_start;
  const Time limit = deadline.count() == 0
                         ? Time::max()
                         : Time::clock::now() + std::max<Time::duration>(deadline, least);
  const auto* const held = held_keys_.find();
  const bool is_idle = held == nullptr || (*held)->shut_down(limit);
  return primary_->shut_down(limit) && is_idle;
}

HeldKeys& Offload::held_keys() {
  return *held_keys_.get(
      [&] { return std::make_unique<HeldKeys>(settings_, *primary_->backend, accounting_); });
}

void Offload::expect_held_keys() { held_keys().connect(); }

// Only the daemon as the back end gives a job a timer to wake by, so with any other it blocks.
held::Answer Offload::sign_held(held::Request& request, std::size_t longest, Caller caller) {
  const bool may_pause =
      primary_->backend->is_daemon() && !caller.may_hold_lock && has_stack_for_a_request();
  Route route{.wait = may_pause ? Wait::pause_or_block : Wait::block};
  const Waiter::Held waiter{waiter_for(route)};
  if (waiter) shut_down_at_exit();
  return held_keys().sign(request, longest, waiter.get());
}

void Offload::describe_set_up(const std::string& sources_of_settings) {
  const BackendChoice choice =
      primary_->backend->is_daemon() ? BackendChoice::daemon : registry::resolve(settings_.backend);
  std::string note = "version: " GBP_VERSION "\nback end: ";
  note.append(choice == BackendChoice::automatic ? "none" : registry::entry_of(choice).name);
  note.append("\nsocket: ").append(settings_.socket);
  note.append("\ndaemon passed over: ").append(primary_->why_not_daemon);
  note.append("\nconfiguration: ").append(support::ConfigFile::default_path());
  accounting_->statistics.gbp_set_note(note + "\n" + sources_of_settings);
}

std::string Offload::statistics() {
  return to_prometheus(std::array{Report::of(accounting_->statistics)});
}

std::string Offload::backend() const {
  const bool uses_secondary = primary_->secondary && !primary_->backend->has_started();
  return (uses_secondary ? *primary_->secondary : *primary_).backend->description();
}

Route Offload::route(std::size_t operation, Caller caller) noexcept try {
  Queries queries{*this, operation};
  return choose_route(facts_[operation], caller, queries);
} catch (const std::bad_alloc&) {
  return Route::after(Status::no_resources);
}

Waiter* Offload::waiter_for(Route& route) {
  if (route.wait != Wait::pause && route.wait != Wait::pause_or_block) return nullptr;
  ASYNC_JOB* const job = ASYNC_get_current_job();
  const bool must_pause = route.wait == Wait::pause;
  if (!must_pause && !(accounting_->may_pause() && Waiter::can_wait(job, wake_mode()))) {
    return nullptr;
  }
  Waiter* const waiter = Waiter::of(job, wake_mode(), descriptor_capacity_);
  if (waiter != nullptr || !must_pause) return waiter;
  if (accounting_->is_first_report(Reason::no_descriptor)) {
    detail::log_line("no spare file descriptor to wake a paused job with; using the CPU");
  }
  route = {Reason::no_descriptor};
  return nullptr;
}

// A request that finds the back end full, or is late on a healthy one, shows load and not a fault.
Route Offload::route_after(std::size_t operation, Tier tier, Status status) const noexcept {
  const bool is_load =
      status == Status::queue_full ||
      (status == Status::timed_out && state_of(*primary_, tier, operation).health() == Status::ok);
  return is_load && settings_.fallback ? Route{Reason::overflow} : Route::after(status);
}

// An error is raised only here, after the last pause, because a thread's jobs share an error queue.
bool Offload::record(std::size_t operation, Route route) {
  Statistics& counters = accounting_->statistics;
  if (route) {
    counters.count(operation, facts_[operation].is_stocked ? Path::stock : Path::backend);
    return true;
  }
  if (route.reason == Reason::starting) report_slow_start();
  if (route.fault != Status::ok) {
    primary_->report(route.fault);
    if (!settings_.fallback) {
      ERR_raise_data(ERR_LIB_PROV, ERR_R_OPERATION_FAIL, "gbp: %s",
                     explain(*primary_->backend, route.fault).c_str());
      return false;
    }
  }
  counters.count(operation, route.reason);
  return true;
}

std::int64_t Offload::poll(void* offload) noexcept {
  const auto& self = *static_cast<const Offload*>(offload);
  polled_by_this_thread = &self;
  Time due = Time::max();
  for (const auto& operation : self.primary_->operations) {
    if (operation) due = std::min(due, operation->advance());
  }
  if (const auto* const held = self.held_keys_.find()) due = std::min(due, (*held)->advance());
  if (due == Time::max()) return -1;
  const Time now = Time::clock::now();
  return (std::max(due, now + shortest_poll_delay) - now).count();
}

WakeMode Offload::wake_mode() const noexcept {
  if (!primary_->backend->is_daemon()) return WakeMode::by_worker;
  return polled_by_this_thread == this ? WakeMode::by_event_loop : WakeMode::by_timer;
}

// A stock saves little on each request, and a server's child may end after a few thousand. So
// unless the settings name the card, it is opened for a stock alone only once the process has spent
// as much on such requests as opening it costs.
bool Offload::is_worth_a_card(std::size_t operation) {
  if (!facts_[operation].is_stocked || settings_.backend != BackendChoice::automatic ||
      primary_->backend->kind() != BackendKind::card || primary_->backend->has_answered()) {
    return true;
  }
  const auto cost = Operations::facts.at(operation).cpu_cost.count();
  return (process_.get().microseconds_for_stock += cost) >= cost_of_opening.count();
}

bool Offload::is_warmed_up() {
  ProcessState& process = process_.get();
  if (process.warmed_up.load(std::memory_order_acquire)) return true;
  if (process.uses.fetch_add(1, std::memory_order_relaxed) < uses_before_opening ||
      Time::clock::now() < process.first_use + time_before_opening) {
    return false;
  }
  // One thread does this, as its test for memory briefly takes the addresses that another's would
  // look for. The others use the CPU and do not wait, as one may hold the dynamic loader's lock.
  const std::unique_lock lock{process.warming_up, std::try_to_lock};
  if (!lock || process.warmed_up) return process.warmed_up;
  if (settings_.fallback && !primary_->backend->is_daemon() && !has_memory_for_threads()) {
    process.lacks_memory = true;
  } else {
    shut_down_at_exit();
  }
  process.warmed_up = true;
  return true;
}

void Offload::report_slow_start() {
  // Connecting to gbpd makes progress only as requests come, and has a time limit of its own.
  if (primary_->backend->has_answered() || primary_->backend->is_daemon()) return;
  const Time now = Time::clock::now();
  Time asked = Time::max();
  if (!process_.get().start_asked_for.compare_exchange_strong(asked, now) &&
      now - asked > slow_start && accounting_->is_first_report(Reason::starting)) {
    detail::log_line("the device is slow to start; using the CPU meanwhile");
  }
}

// Must be called before a back end's threads start. Only the first call in a process has an effect.
void Offload::shut_down_at_exit() {
  ProcessState& process = process_.get();
  auto& is_arranged = process.shuts_down_at_exit;
  if (is_arranged.load(std::memory_order_relaxed) || is_arranged.exchange(true)) return;
  ExitList::add(this, [this, &process] {
    process.exiting = true;
    shut_down();
  });
  if (!primary_->backend->is_daemon()) primary_->last_thread_watch.get();
}

}  // namespace gbp::provider
