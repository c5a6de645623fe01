#include "stats_table.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <fstream>
#include <iomanip>
#include <numeric>
#include <sstream>

namespace gbp::cli {
namespace {

using Operation = Report::Operation;

// A process writes its own counters, so one may have gone down.
std::uint64_t increase(std::uint64_t now, std::uint64_t then) { return now - std::min(now, then); }

template <std::size_t N>
void subtract(std::array<std::uint64_t, N>& counts, const std::array<std::uint64_t, N>& earlier) {
  std::ranges::transform(counts, earlier, counts.begin(), &increase);
}

void subtract(Report::Histogram& histogram, const Report::Histogram& earlier) {
  subtract(histogram.counts, earlier.counts);
  histogram.sum = increase(histogram.sum, earlier.sum);
}

Operation since(Operation now, const Report& earlier) {
  const auto then = std::ranges::find(earlier.operations, now.name, &Operation::name);
  if (then == earlier.operations.end()) return now;
  subtract(now.by_path, then->by_path);
  subtract(now.by_reason, then->by_reason);
  subtract(now.batch_items, then->batch_items);
  subtract(now.batch_microseconds, then->batch_microseconds);
  return now;
}

std::string decimal(double value, int places) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(places) << value;
  return text.str();
}

std::string mean(const Report::Histogram& histogram, double unit, int places) {
  const auto count = std::accumulate(histogram.counts.begin(), histogram.counts.end(), 0.0);
  return count == 0 ? "-" : decimal(static_cast<double>(histogram.sum) / count / unit, places);
}

std::string commonest_reason(const Operation& operation) {
  const auto* const most = std::ranges::max_element(operation.by_reason);
  return *most == 0 ? "-"
                    : std::string{name_of(static_cast<Reason>(most - operation.by_reason.data()))};
}

std::string health(const Report& report, const Operation& operation) {
  if (operation.health == Status::pending) return "unopened";
  const Reason fault = report.fault_of(operation);
  return fault == Reason::none ? "ok" : std::string{name_of(fault)};
}

// A process chooses its own name, so control characters are replaced before it reaches a terminal.
std::string name_of_process(int pid) {
  std::string name;
  std::getline(std::ifstream{"/proc/" + std::to_string(pid) + "/comm"}, name);
  std::ranges::replace_if(name, [](char c) { return c < ' ' || c > '~'; }, '?');
  return name;
}

void write_row(std::ostream& out, const std::array<std::string, 9>& cells) {
  out << std::left << std::setw(22) << cells[0] << std::right;
  for (std::size_t i = 1; i < 4; ++i) out << ' ' << std::setw(10) << cells.at(i);
  for (std::size_t i = 4; i < 7; ++i) out << ' ' << std::setw(8) << cells.at(i);
  out << "  " << std::left << std::setw(16) << cells[7] << cells[8] << '\n';
}

}  // namespace

std::string table_of(std::span<const Report> reports, std::span<const Report> before,
                     double seconds, const std::string& unit) {
  std::ostringstream out;
  const Report none;
  for (const Report& report : reports) {
    const auto found = std::ranges::find(before, report.pid, &Report::pid);
    const Report& earlier = found == before.end() ? none : *found;
    out << name_of_process(report.pid) << ", process " << report.pid << ", "
        << report.abandoned_jobs << " abandoned jobs\n";
    write_row(out, {"operation", "backend" + unit, "stock" + unit, "cpu" + unit, "batch",
                    "batch ms", "in stock", "device", "why on the CPU"});
    for (const Operation& total : report.operations) {
      if (total.by_path == Operation{}.by_path && total.health == Status::pending) continue;
      const Operation shown = since(total, earlier);
      const auto count = [&](Path path) {
        return decimal(static_cast<double>(shown.count(path)) / seconds, 0);
      };
      write_row(out, {shown.name, count(Path::backend), count(Path::stock), count(Path::cpu),
                      mean(shown.batch_items, 1, 1), mean(shown.batch_microseconds, 1000, 2),
                      shown.stock ? std::to_string(*shown.stock) : "-", health(report, shown),
                      commonest_reason(shown)});
    }
    if (report.held_signatures != 0) {
      const std::uint64_t made = increase(report.held_signatures, earlier.held_signatures);
      out << "signatures with held keys" << unit << ": "
          << decimal(static_cast<double>(made) / seconds, 0) << '\n';
    }
    out << '\n';
  }
  return out.str();
}

}  // namespace gbp::cli
