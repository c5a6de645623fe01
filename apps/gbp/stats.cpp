// `gbp stats`: reads the counters that processes publish, and gbpd's, and prints them.

#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <iostream>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <stdexcept>
#include <string_view>
#include <system_error>
#include <thread>
#include <utility>

#include "commands.hpp"
#include "gbp/detail/daemon_control_socket.hpp"
#include "gbp/prometheus.hpp"
#include "processes.hpp"
#include "stats_table.hpp"

namespace gbp::cli {
namespace {

namespace wire = detail::wire;

// Bounds the memory that reports take, for each user and in all. Any user can start any number of
// processes that publish counters, and must not crowd out the others' or exhaust our memory.
class MemoryBudget {
 public:
  bool admits(const Report& report, std::size_t text_size) {
    struct stat owner{};
    ::stat(("/proc/" + std::to_string(report.pid)).c_str(), &owner);
    const std::size_t size = report.operations.capacity() * sizeof(Report::Operation) + text_size;
    std::size_t& of_user = by_user_[owner.st_uid];
    if (of_user + size > for_each_user || total_ + size > for_all) return false;
    of_user += size;
    total_ += size;
    return true;
  }

 private:
  // Room for about 700 processes that use the provider.
  static constexpr std::size_t for_each_user = std::size_t{32} << 20;
  static constexpr std::size_t for_all = 4 * for_each_user;

  std::map<uid_t, std::size_t> by_user_;
  std::size_t total_ = 0;
};

// Adds one report's Prometheus text to that of others. The format wants all the lines of a metric
// together, so `metrics` has a string for each, which begins with its HELP and TYPE lines.
void merge_text(std::string_view text, std::vector<std::string>& metrics) {
  for (std::size_t i = 0; !text.empty(); ++i) {
    const std::string_view metric = text.substr(0, text.find("# HELP ", 1));
    text.remove_prefix(metric.size());
    if (i == metrics.size()) {
      metrics.emplace_back(metric);
    } else {
      metrics[i] += metric.substr(metric.find('\n', metric.find("# TYPE ")) + 1);
    }
  }
}

struct Readings {
  std::vector<Report> reports;
  std::vector<std::string> metrics;  // the reports as Prometheus text, unless a table is wanted
  std::string errors;
  bool missed = false;      // a named process or daemon did not answer, or a report did not fit
  bool is_partial = false;  // there are processes that this user may not read
};

// The named processes and their descendants, or else all. Each maps to the named ones that it
// counts for.
std::map<int, std::set<int>> processes_to_read(const std::vector<int>& named) {
  std::map<int, std::set<int>> chosen;
  if (named.empty()) {
    for (const int pid : all_processes()) chosen[pid];
    return chosen;
  }
  const ProcessTree tree;
  for (const int pid : named) {
    for (const int member : tree.family_of(pid)) chosen[member].insert(pid);
  }
  return chosen;
}

// Names each of the named processes that has no counters in its whole family, and each process
// that may not be read.
void explain_gaps(const std::vector<int>& named, const std::set<int>& answered,
                  const std::map<int, std::error_code>& failures, Readings& found) {
  std::size_t forbidden = 0;
  for (const auto& [pid, error] : failures) {
    const bool is_forbidden = error == std::errc::permission_denied;
    forbidden += is_forbidden ? 1 : 0;
    const bool is_silent = std::ranges::count(named, pid) != 0 && !answered.contains(pid);
    if (!is_silent && (named.empty() || !is_forbidden)) continue;
    found.missed = true;
    found.errors +=
        "gbp: process " + std::to_string(pid) + ": " +
        (error ? explain_unreadable(error)
               : "it has no gbp counters: it has not loaded gbp, or has not used it yet") +
        "\n";
  }
  if (!named.empty()) return;
  if (found.reports.empty())
    found.errors = "gbp: no process that this user may inspect is using gbp\n";
  if (forbidden != 0 && ::geteuid() != 0) {
    found.errors +=
        "gbp: this user may not read " + std::to_string(forbidden) + " processes; try as root\n";
    found.is_partial = true;
  }
}

Readings read(const StatsOptions& options) {
  Readings found;
  MemoryBudget budget;
  std::size_t left_out = 0;
  std::set<int> answered;
  std::map<int, std::error_code> failures;
  for (const auto& [pid, owners] : processes_to_read(options.pids)) {
    std::error_code error;
    Report report = Report::of(pid, error);
    if (report.operations.empty()) {
      failures[pid] = error;
      continue;
    }
    answered.insert(owners.begin(), owners.end());
    const std::string text = options.table || options.live ? "" : to_prometheus({&report, 1});
    if (!budget.admits(report, text.size())) {
      ++left_out;
      continue;
    }
    merge_text(text, found.metrics);
    found.reports.push_back(std::move(report));
  }
  explain_gaps(options.pids, answered, failures, found);
  if (left_out != 0) {
    found.missed = true;
    found.errors += "gbp: left out " + std::to_string(left_out) +
                    " processes, as there are too many counters; name fewer at a time\n";
  }
  return found;
}

// gbpd's own counters, as Prometheus text; or nothing, if no daemon listens there or this user may
// not connect. Throws std::runtime_error if one refuses or does not answer.
std::optional<std::string> daemon_stats(const std::string& socket) {
  const auto address = wire::Address::in_files(wire::full_path(socket));
  const detail::Descriptor control = address ? address->connect() : detail::Descriptor{};
  if (!control) return std::nullopt;

  const detail::PrivateDescriptor ours =
      wire::greet(control.get(), {.purpose = wire::Purpose::statistics});
  const auto next_message = [&](auto room, int flags = 0) {
    if (ours && !wire::wait_for_message(ours.get(), std::chrono::seconds{2})) {
      throw std::runtime_error{"gbpd does not answer"};
    }
    wire::Received received = wire::receive(ours.get(), std::as_writable_bytes(room), flags);
    if (received.hung_up) throw std::runtime_error{wire::refusal_in(control.get())};
    return received;
  };

  wire::Reply reply;
  const wire::Received received = next_message(std::span{&reply, 1});
  if (const wire::ErrorText why = wire::error_in(reply, received); *why != '\0') {
    throw std::runtime_error{why};
  }
  // The text has no fixed size, so peek at the message to learn it.
  std::string text(next_message(std::span<char>{}, MSG_PEEK).size, '\0');
  next_message(std::span{text});
  return text;
}

// gbpd's metrics, or nothing. Its absence is an error only if --socket named it.
std::string ask_daemon(const StatsOptions& options, Readings& found) try {
  if (!options.socket.empty()) {
    if (auto text = daemon_stats(options.socket)) return *text;
    throw std::runtime_error{"no gbpd that admits this user is listening on " + options.socket};
  }
  if (!options.pids.empty()) return {};
  const char* const usual = ::secure_getenv("GBP_SOCKET");
  return daemon_stats(usual != nullptr && *usual != '\0' ? usual : wire::default_socket)
      .value_or("");
} catch (const std::exception& error) {
  found.missed = found.missed || !options.socket.empty();
  found.errors.append("gbp: ").append(error.what()).append("\n");
  return {};
}

// Prints a table of rates at each interval, until the count is reached or every named process has
// ended.
int watch(const StatsOptions& options, Readings before) {
  using Clock = std::chrono::steady_clock;
  const char* const clear_screen = ::isatty(STDOUT_FILENO) == 1 ? "\033[H\033[2J" : "";
  Clock::time_point then = Clock::now();
  for (unsigned shown = 0; options.count == 0 || shown < options.count; ++shown) {
    if (!std::cout || (before.missed && before.reports.empty())) break;
    std::this_thread::sleep_for(std::chrono::duration<double>{options.interval});
    Readings now = read(options);
    const std::chrono::duration<double> elapsed = Clock::now() - then;
    then = Clock::now();
    std::cout << clear_screen << table_of(now.reports, before.reports, elapsed.count(), "/s")
              << std::flush;
    std::cerr << now.errors;
    before = std::move(now);
  }
  return before.missed ? 1 : 0;
}

}  // namespace

int stats(const StatsOptions& options) {
  Readings found = read(options);
  const std::string of_daemon = options.table || options.live ? "" : ask_daemon(options, found);
  if (found.missed || found.is_partial || of_daemon.empty()) std::cerr << found.errors;
  if (options.live) return watch(options, std::move(found));
  if (options.table) std::cout << table_of(found.reports);
  for (const std::string& metric : found.metrics) std::cout << metric;
  std::cout << of_daemon;
  return found.missed ? 1 : 0;
}

}  // namespace gbp::cli
