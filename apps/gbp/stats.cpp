#include <algorithm>
#include <charconv>
#include <filesystem>
#include <iostream>
#include <iterator>
#include <set>
#include <system_error>

#include "commands.hpp"
#include "gbp/statistics.hpp"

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

}  // namespace

int stats(const std::vector<int>& pids) {
  const bool named = !pids.empty();
  std::vector<Statistics::Total> all;
  bool missed = false;
  for (const int pid : named ? std::set(pids.begin(), pids.end()) : all_processes()) {
    std::error_code error;
    std::ranges::move(Statistics::totals_of(pid, error), std::back_inserter(all));
    if (named && (all.empty() || all.back().pid != pid)) {
      missed = true;
      std::cerr << "gbp: process " << pid << ": " << why_no_counters(error) << '\n';
    }
  }
  if (!named && all.empty()) {
    std::cerr << "gbp: no process that this user may inspect is using gbp\n";
  }
  if (!all.empty()) std::cout << Statistics::format(all);
  return missed ? 1 : 0;
}

}  // namespace gbp::cli
