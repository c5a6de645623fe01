#include "service/metrics.hpp"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include "gbp/prometheus.hpp"

namespace gbp::daemon {
namespace {

using Text = detail::PrometheusText;

struct Totals {
  std::uint64_t items = 0;
  std::uint64_t batches = 0;
  std::uint64_t nanoseconds = 0;
  std::uint64_t wrong_results = 0;
  Status health = Status::pending;
};

// The totals of each operation that a client has used. Dispatchers that share a name are added up.
std::map<std::string_view, Totals> totals_of(std::span<BackendUser* const> users) {
  std::map<std::string_view, Totals> by_name;
  for (const BackendUser* const service : users) {
    if (service->health == Status::pending) continue;
    Totals& totals = by_name[service->name];
    totals.items += service->items;
    totals.batches += service->batches;
    totals.nanoseconds += service->nanoseconds;
    totals.wrong_results += service->wrong_results;
    totals.health = std::max(totals.health, service->health.load());  // a fault outranks `ok`
  }
  return by_name;
}

}  // namespace

std::string client_metrics(const ClientCounters& counters) {
  Text text{{}};
  text.begin("gbpd_clients", "gauge", "Processes that have a session.");
  text.line({}, Text::plain(counters.sessions));

  text.begin("gbpd_refusals_total", "counter", "Connections and greetings that were turned away.");
  using enum wire::Verdict;
  for (const auto& [verdict, name] : {std::pair{malformed, "malformed"},
                                      {wrong_version, "wrong_version"},
                                      {not_admitted, "not_admitted"},
                                      {full, "full"},
                                      {no_resources, "no_resources"}}) {
    text.line(Text::label("reason", name),
              Text::plain(counters.verdicts.at(static_cast<std::size_t>(verdict))));
  }

  text.begin("gbpd_expelled_clients_total", "counter", "Clients that broke the protocol.");
  text.line({}, Text::plain(counters.expelled));
  text.begin("gbpd_evicted_clients_total", "counter", "Clients that gave way to another user's.");
  text.line({}, Text::plain(counters.evicted));
  return text.take();
}

std::string backend_metrics(std::span<BackendUser* const> users) {
  Text text{{}};
  const auto operations = totals_of(users);
  const auto for_each = [&](auto value_of) {
    for (const auto& [name, totals] : operations)
      text.line(Text::label("op", name), value_of(totals));
  };
  text.begin("gbpd_operations_total", "counter", "Items that a batch ran.");
  for_each([](const Totals& totals) { return Text::plain(totals.items); });
  text.begin("gbpd_batch_latency_seconds", "summary", "Time from a batch's launch to its result.");
  for (const auto& [name, totals] : operations) {
    text.line(Text::label("op", name), Text::millionths(totals.nanoseconds / 1000), "_sum");
    text.line(Text::label("op", name), Text::plain(totals.batches), "_count");
  }
  text.begin("gbpd_wrong_results_total", "counter", "Results that failed their check.");
  for_each([](const Totals& totals) { return Text::plain(totals.wrong_results); });

  text.begin("gbpd_device_healthy", "gauge", "Whether the back end serves, or else its fault.");
  for (const auto& [name, totals] : operations) {
    if (totals.health == Status::unsupported) continue;  // a missing kernel is no fault
    text.line(Text::label("op", name) + Text::label("fault", name_of(reason_for(totals.health))),
              totals.health == Status::ok ? "1" : "0");
  }
  return text.take();
}

}  // namespace gbp::daemon
