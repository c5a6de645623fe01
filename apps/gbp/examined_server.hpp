// What `gbp doctor PID` can see of a running server from outside.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "gbp/report.hpp"
#include "held/signing.hpp"
#include "processes.hpp"

namespace gbp::cli {

// One operation's counts in all of a server's processes.
struct Tally {
  std::uint64_t offloaded = 0;
  std::uint64_t all = 0;
  std::array<std::uint64_t, reason_names.size()> by_reason{};
  Reason fault = Reason::none;

  [[nodiscard]] Reason commonest_reason() const {
    return static_cast<Reason>(std::ranges::max_element(by_reason) - by_reason.begin());
  }
};

// A server's master and its workers.
struct ExaminedServer {
  // Throws std::runtime_error if the process may not be read.
  explicit ExaminedServer(int master) : pid{master}, family{ProcessTree{}.family_of(master)} {
    std::error_code error;
    program = std::filesystem::read_symlink(proc_folder(pid) / "exe", error).filename();
    if (error) {
      throw std::runtime_error{"process " + std::to_string(pid) + ": " + explain_unreadable(error)};
    }
    for (const int member : family) {
      mappings += text_of(proc_folder(member) / "maps");
      add(Report::of(member, error));
      detail::read_counters(member, error, [&](const detail::CounterCopy& page) {
        if (note.empty()) note = page.note.data();
        has_counters = true;
        if (page.header.held_failure != 0) {
          held_failure = &held::text_of(static_cast<held::Outcome>(page.header.held_failure));
        }
      });
    }
  }

  void add(const Report& report) {
    held_signatures += report.held_signatures;
    for (const Report::Operation& operation : report.operations) {
      const std::uint64_t away = operation.count(Path::backend) + operation.count(Path::stock);
      if (away + operation.count(Path::cpu) == 0) continue;
      Tally& tally = tallies[operation.name];
      tally.offloaded += away;
      tally.all += away + operation.count(Path::cpu);
      for (std::size_t i = 0; i < reason_names.size(); ++i)
        tally.by_reason.at(i) += operation.by_reason.at(i);
      if (operation.health != Status::pending && operation.health != Status::unsupported) {
        tally.fault = std::max(tally.fault, report.fault_of(operation));
      }
    }
  }

  // The values that the provider has published under a name.
  [[nodiscard]] std::vector<std::string> noted(const std::string& name) const {
    std::vector<std::string> values;
    std::istringstream lines{note};
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with(name + ": ")) values.push_back(line.substr(name.size() + 2));
    }
    return values;
  }
  [[nodiscard]] std::string first_noted(const std::string& name) const {
    const auto values = noted(name);
    return values.empty() ? "" : values.front();
  }

  // The requests of all operations whose names end in one of these ways.
  [[nodiscard]] std::uint64_t count(std::initializer_list<std::string_view> endings) const {
    std::uint64_t sum = 0;
    for (const auto& [name, tally] : tallies) {
      for (const std::string_view ending : endings) sum += name.ends_with(ending) ? tally.all : 0;
    }
    return sum;
  }

  [[nodiscard]] bool is(std::string_view name) const { return program.starts_with(name); }

  [[nodiscard]] bool uses_held_keys() const {
    return held_signatures != 0 || held_failure != nullptr;
  }

  const int pid;
  const std::vector<int> family;
  std::string program;
  std::string mappings;
  std::string note;
  bool has_counters = false;
  std::uint64_t held_signatures = 0;
  const held::OutcomeText* held_failure = nullptr;  // of a worker whose latest signature failed
  std::map<std::string, Tally> tallies;
};

}  // namespace gbp::cli
