#include <sys/stat.h>
#include <unistd.h>

#include <charconv>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <map>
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

// Any user can start any number of processes that publish counters. So each user's may take only so
// much memory here, which leaves room for the others', and so may all of them together.
class MemoryBudget {
 public:
  bool admits(const Report& report) {
    struct stat owner{};
    ::stat(("/proc/" + std::to_string(report.pid)).c_str(), &owner);
    const std::size_t size = report.operations.capacity() * sizeof(Report::Operation) +
                             to_prometheus({&report, 1}).size();
    std::size_t& of_user = by_user_[owner.st_uid];
    if (of_user + size > for_each_user || total_ + size > for_all) return false;
    of_user += size;
    total_ += size;
    return true;
  }

 private:
  static constexpr std::size_t for_each_user = std::size_t{32} << 20;  // 700 that use the provider
  static constexpr std::size_t for_all = 4 * for_each_user;

  std::map<uid_t, std::size_t> by_user_;
  std::size_t total_ = 0;
};

struct Readings {
  std::vector<Report> reports;
  std::string complaints;
  bool missed = false;  // a process or daemon that was named, or one for which there was no room
};

Readings read(const std::vector<int>& pids) {
  const bool named = !pids.empty();
  Readings found;
  MemoryBudget budget;
  std::size_t left_out = 0;
  for (const int pid : named ? std::set(pids.begin(), pids.end()) : all_processes()) {
    std::error_code error;
    Report report = Report::of(pid, error);
    if (!report.operations.empty() && !budget.admits(report)) {
      ++left_out;
    } else if (!report.operations.empty()) {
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
  if (left_out != 0) {
    found.missed = true;
    found.complaints += "gbp: left out " + std::to_string(left_out) +
                        " processes, as there are too many counters; name fewer at a time\n";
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
