#include <unistd.h>

#include <charconv>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <set>
#include <stdexcept>
#include <system_error>
#include <thread>
#include <utility>

#include "commands.hpp"
#include "daemon_stats.hpp"
#include "gbp/detail/daemon_protocol.hpp"
#include "gbp/prometheus.hpp"
#include "stats_table.hpp"

namespace gbp::cli {
namespace {

std::set<int> all_processes() {
  std::set<int> pids;
  for (const auto& entry : std::filesystem::directory_iterator{"/proc"}) {
    const std::string name = entry.path().filename();
    int pid = 0;
    if (std::from_chars(name.data(), name.data() + name.size(), pid).ec == std::errc{}) {
      pids.insert(pid);
    }
  }
  return pids;
}

std::string why_no_counters(std::error_code error) {
  if (error == std::errc::no_such_file_or_directory) return "no such process";
  return error ? error.message() : "it has no gbp counters";
}

struct Readings {
  std::vector<Report> reports;
  std::string complaints;
  bool missed = false;  // a process or daemon that was named
};

Readings read(const std::vector<int>& pids) {
  const bool named = !pids.empty();
  Readings found;
  for (const int pid : named ? std::set(pids.begin(), pids.end()) : all_processes()) {
    std::error_code error;
    Report report = Report::of(pid, error);
    if (!report.operations.empty()) {
      found.reports.push_back(std::move(report));
    } else if (named) {
      found.missed = true;
      found.complaints +=
          "gbp: process " + std::to_string(pid) + ": " + why_no_counters(error) + "\n";
    }
  }
  if (!named && found.reports.empty()) {
    found.complaints = "gbp: no process that this user may inspect is using gbp\n";
  }
  return found;
}

// Only one that was named has to be there.
std::string ask_daemon(const StatsOptions& options, Readings& found) try {
  if (!options.socket.empty()) {
    if (auto text = daemon_stats(options.socket)) return *text;
    throw std::runtime_error{"no gbpd that admits this user is listening on " + options.socket};
  }
  if (!options.pids.empty()) return {};
  const char* const usual = ::secure_getenv("GBP_SOCKET");
  return daemon_stats(usual != nullptr && *usual != '\0' ? usual : detail::wire::default_socket)
      .value_or("");
} catch (const std::exception& error) {
  found.missed = found.missed || !options.socket.empty();
  found.complaints.append("gbp: ").append(error.what()).append("\n");
  return {};
}

// Ends when all the processes that were named have.
int watch(const StatsOptions& options, Readings before) {
  using Clock = std::chrono::steady_clock;
  const char* const clear_screen = ::isatty(STDOUT_FILENO) == 1 ? "\033[H\033[2J" : "";
  Clock::time_point then = Clock::now();
  for (unsigned shown = 0; options.count == 0 || shown < options.count; ++shown) {
    if (!std::cout || (before.missed && before.reports.empty())) break;
    std::this_thread::sleep_for(std::chrono::duration<double>{options.interval});
    Readings now = read(options.pids);
    const std::chrono::duration<double> elapsed = Clock::now() - then;
    then = Clock::now();
    std::cout << clear_screen << table_of_rates(now.reports, before.reports, elapsed.count())
              << std::flush;
    std::cerr << now.complaints;
    before = std::move(now);
  }
  return before.missed ? 1 : 0;
}

}  // namespace

int stats(const StatsOptions& options) {
  Readings found = read(options.pids);
  const std::string of_daemon = options.table || options.live ? "" : ask_daemon(options, found);
  if (found.missed || of_daemon.empty()) std::cerr << found.complaints;
  if (options.live) return watch(options, std::move(found));
  if (!found.reports.empty()) {
    std::cout << (options.table ? table_of_totals(found.reports) : to_prometheus(found.reports));
  }
  std::cout << of_daemon;
  return found.missed ? 1 : 0;
}

}  // namespace gbp::cli
