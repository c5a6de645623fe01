// The rules that choose a request's route, tested without a provider, a job or a back end.

#include <doctest/doctest.h>

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "offload/route.hpp"

namespace gbp::test {
namespace {
namespace of_route_table {

using provider::Caller;
using provider::Route;
using provider::RouteFacts;
using provider::Tier;
using provider::Wait;

// The answers to the queries. By default they are those for a job on a busy, healthy server.
struct Process {
  bool in_job = true;
  bool can_wake = true;
  bool within_budget = true;
  bool warmed_up = true;
  bool has_stack = true;
  bool has_memory = true;
  bool usual_generator = true;
  Status health = Status::ok;
  Reason router = Reason::none;
  Status second_health = Status::ok;
  Reason second_router = Reason::none;
};

// Gives a Process's answers, and notes which were asked for.
class Script final : public provider::RouteQueries {
 public:
  explicit Script(const Process& process) : process_{process} {}

  bool is_in_job() override { return answer("job", process_.in_job); }
  bool can_wake_job() override { return answer("wake", process_.can_wake); }
  bool is_within_leak_budget() override { return answer("budget", process_.within_budget); }
  bool is_warmed_up() override { return answer("warm", process_.warmed_up); }
  void skip_warm_up() override { answer("skip", true); }
  bool has_stack() override { return answer("stack", process_.has_stack); }
  bool has_memory_for_threads() override { return answer("memory", process_.has_memory); }
  bool has_usual_generator() override { return answer("generator", process_.usual_generator); }
  Status prepare(Tier tier) override {
    return tier == Tier::primary ? answer("prepare", process_.health)
                                 : answer("prepare2", process_.second_health);
  }
  Reason ask_router(Tier tier) override {
    return tier == Tier::primary ? answer("router", process_.router)
                                 : answer("router2", process_.second_router);
  }

  std::string asked;

 private:
  template <class T>
  T answer(const char* question, T value) {
    asked.append(asked.empty() ? "" : " ").append(question);
    return value;
  }

  Process process_;
};

struct Row {
  std::string name;
  RouteFacts facts;
  Caller caller;
  Process process;
  Route expected;
  // The queries in their order. Each costs time or has an effect, so none may be added unnoticed.
  std::string asked;
};

void check(const std::vector<Row>& rows) {
  for (const Row& row : rows) {
    CAPTURE(row.name);
    Script script{row.process};
    const Route route = provider::choose_route(row.facts, row.caller, script);
    CHECK(name_of(route.reason) == name_of(row.expected.reason));
    CHECK(route == row.expected);
    CHECK(script.asked == row.asked);
  }
}

constexpr Route routed(Route route) {
  route.seen_by_router = true;
  return route;
}

constexpr Caller locked{.may_hold_lock = true};
constexpr Caller part{.reason_of_whole = Reason::overflow};
constexpr Route paused{.wait = Wait::pause};
constexpr Route paused_for_second{.wait = Wait::pause, .tier = Tier::secondary};
constexpr Route blocked{.wait = Wait::block};
constexpr Route either{.wait = Wait::pause_or_block};
constexpr Route broken{Reason::device_error, Status::device_error};

// clang-format off
TEST_CASE("route: with offload = auto, only a job that can pause goes to the back end") {
  const std::string ready = "job budget warm stack memory";
  check({
    {"busy server", {}, {}, {}, routed(paused), ready + " router wake"},
    {"switched off", {.is_enabled = false, .is_served = false}, {}, {}, {Reason::disabled}, ""},
    {"no kernel", {.is_served = false, .has_secondary = true}, {}, {}, {Reason::unsupported}, ""},
    {"no job", {}, {}, {.in_job = false}, {Reason::cannot_pause}, "job"},
    {"under a lock", {}, locked, {}, {Reason::cannot_pause}, ""},
    {"jobs leak", {}, {}, {.within_budget = false}, {Reason::abandoned_jobs}, "job budget"},
    {"young process", {}, {}, {.warmed_up = false}, {Reason::light_load}, "job budget warm"},
    {"small stack", {}, {}, {.has_stack = false}, {Reason::no_memory}, "job budget warm stack"},
    {"little memory", {}, {}, {.has_memory = false}, {Reason::no_memory, Status::no_resources}, ready},
    {"own generator, not needed", {}, {}, {.usual_generator = false}, routed(paused), ready + " router wake"},
    {"own generator, needed", {.is_randomised = true}, {}, {.usual_generator = false}, {Reason::unsupported}, "job budget warm stack generator"},
    {"usual generator", {.is_randomised = true}, {}, {}, routed(paused), "job budget warm stack generator memory router wake"},
    {"cannot be woken", {}, {}, {.can_wake = false}, routed({Reason::cannot_pause}), ready + " router wake"},
    {"light load", {}, {}, {.router = Reason::light_load}, routed({Reason::light_load}), ready + " router"},
    {"full", {}, {}, {.router = Reason::overflow}, routed({Reason::overflow}), ready + " router"},
    {"starting", {}, {}, {.health = Status::pending, .router = Reason::starting}, routed({Reason::starting}), ready + " router prepare"},
    {"faulty", {}, {}, {.health = Status::device_error, .router = Reason::device_error}, routed(broken), ready + " router prepare"},
    {"just recovered", {}, {}, {.router = Reason::device_error}, routed({Reason::device_error}), ready + " router prepare"},
    {"part of a hybrid", {}, part, {}, {Reason::overflow}, ready},
  });
}

TEST_CASE("route: the stock serves callers that cannot pause") {
  constexpr RouteFacts stocked{.is_stocked = true};
  const std::string ready = "warm stack memory prepare";
  check({
    {"no job", stocked, {}, {.in_job = false, .within_budget = false}, {}, ready},
    {"under a lock", stocked, locked, {}, {}, ready},
    {"part of a hybrid", stocked, part, {}, {}, ready},
    {"young process", stocked, {}, {.warmed_up = false}, {Reason::light_load}, "warm"},
    {"starting", stocked, {}, {.health = Status::pending}, {Reason::starting}, ready},
    {"faulty", stocked, {}, {.health = Status::device_error}, broken, ready},
  });
}

TEST_CASE("route: with offload = always, a thread blocks if its job cannot pause") {
  constexpr RouteFacts forced{.is_forced = true};
  constexpr RouteFacts strict{.is_forced = true, .has_fallback = false};
  const std::string ready = "stack skip prepare";
  check({
    {"job", forced, {}, {.warmed_up = false}, paused, ready + " job budget wake"},
    {"starting", forced, {}, {.health = Status::pending}, paused, ready + " job budget wake"},
    {"no job", forced, {}, {.in_job = false}, blocked, ready + " job"},
    {"under a lock", forced, locked, {}, blocked, ready},
    {"cannot be woken", forced, {}, {.can_wake = false}, blocked, ready + " job budget wake"},
    {"jobs leak", forced, {}, {.within_budget = false}, {Reason::abandoned_jobs}, ready + " job budget"},
    {"faulty", forced, {}, {.health = Status::device_error}, broken, ready},
    {"small stack", forced, {}, {.has_stack = false}, {Reason::no_memory}, "stack"},
    {"own generator", {.is_forced = true, .is_randomised = true}, {}, {.usual_generator = false}, {Reason::unsupported}, "stack generator"},
    {"stocked", {.is_forced = true, .is_stocked = true}, {}, {}, either, ready},
    {"no fallback", strict, {}, {.health = Status::device_error}, either, "stack skip"},
    {"no fallback, under a lock", strict, locked, {}, blocked, "stack skip"},
  });
}

TEST_CASE("route: a secondary back end takes only what the primary is too full or faulty for") {
  constexpr RouteFacts two{.has_secondary = true};
  const std::string ready = "job budget warm stack memory ";
  check({
    {"room", two, {}, {}, routed(paused), ready + "router wake"},
    {"light load", two, {}, {.router = Reason::light_load}, routed({Reason::light_load}), ready + "router"},
    {"starting", two, {}, {.health = Status::pending, .router = Reason::starting}, routed({Reason::starting}), ready + "router prepare"},
    {"full", two, {}, {.router = Reason::overflow}, routed(paused_for_second), ready + "router " + ready + "router2 wake"},
    {"faulty", two, {}, {.health = Status::device_error, .router = Reason::device_error}, routed(paused_for_second), ready + "router prepare " + ready + "router2 wake"},
    {"faulty, and the second full", two, {}, {.health = Status::device_error, .router = Reason::device_error, .second_router = Reason::overflow}, routed(broken), ready + "router prepare " + ready + "router2"},
    {"part of a hybrid", two, part, {}, routed(paused_for_second), ready + ready + "router2 wake"},
    {"stocked", {.has_secondary = true, .is_stocked = true}, {}, {.health = Status::no_device}, {.tier = Tier::secondary}, "warm stack memory prepare warm stack memory prepare2"},
    {"forced", {.has_secondary = true, .is_forced = true}, {}, {.health = Status::no_device}, paused_for_second, "stack skip prepare stack skip prepare2 job budget wake"},
    {"forced, and both faulty", {.has_secondary = true, .is_forced = true}, {}, {.health = Status::device_error, .second_health = Status::no_device}, broken, "stack skip prepare stack skip prepare2"},
  });
}
// clang-format on

TEST_CASE("route: a hybrid's parts inherit only a router's choice about load") {
  const std::array<std::pair<Route, Reason>, 5> rows{{
      {routed({Reason::overflow}), Reason::overflow},
      {routed({Reason::light_load}), Reason::light_load},
      {routed({Reason::unsupported}), Reason::none},
      {routed(broken), Reason::none},
      {{Reason::disabled}, Reason::none},
  }};
  for (const auto& [whole, reason] : rows) {
    CHECK(name_of(Caller::part_of(whole).reason_of_whole) == name_of(reason));
  }
}

}  // namespace of_route_table
}  // namespace
}  // namespace gbp::test
