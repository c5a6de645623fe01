#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "gbp/detail/counter_page.hpp"
#include "gbp/detail/counter_reader.hpp"
#include "gbp/detail/process.hpp"

namespace gbp {

// What served a request.
enum class Path : std::uint8_t { backend, stock, cpu };

// How often each operation took each path, in this process alone: a forked child starts from zero.
// `gbp stats` reads the counts from outside.
class Statistics {
 public:
  struct Total {
    std::string operation;
    Path path = Path::backend;
    std::uint64_t count = 0;
    int pid = 0;  // zero for a process's view of itself
  };

  // The names, of lower-case letters, digits and underscores, must outlive this object.
  explicit Statistics(std::span<const std::string_view> operations) : operations_{operations} {
    page_.get(operations_);
  }

  // Any thread. `operation` indexes the names.
  void count(std::size_t operation, Path path) {
    page_.get(operations_).add(operation, static_cast<std::size_t>(path));
  }

  [[nodiscard]] std::vector<Total> totals() {
    std::vector<Total> found;
    for (std::size_t i = 0; i < operations_.size(); ++i)
      add(found, page_.get(operations_).row(i), 0);
    return found;
  }

  // The sum of all that a running process publishes. Needs the right to list /proc/PID/fd.
  [[nodiscard]] static std::vector<Total> totals_of(int pid, std::error_code& error) {
    std::vector<Total> found;
    for (auto& row : detail::read_counters(pid, error)) add(found, row, pid);
    return found;
  }

  // In Prometheus's text format.
  [[nodiscard]] static std::string format(std::span<const Total> totals) {
    constexpr std::array<std::string_view, detail::CounterFormat::paths> paths{"backend", "stock",
                                                                               "cpu"};
    std::string text =
        "# HELP gbp_operations_total Operations served, by the path that served them.\n"
        "# TYPE gbp_operations_total counter\n";
    for (const Total& total : totals) {
      text.append("gbp_operations_total{op=\"").append(total.operation).append("\",path=\"");
      text.append(paths[static_cast<std::size_t>(total.path)]);
      if (total.pid != 0) text.append("\",pid=\"").append(std::to_string(total.pid));
      text.append("\"} ").append(std::to_string(total.count)).append("\n");
    }
    return text;
  }

 private:
  static void add(std::vector<Total>& totals, detail::CounterFormat::Row& row, int pid) {
    const std::string operation = row.operation.data();
    for (const Path path : {Path::backend, Path::stock, Path::cpu}) {
      auto total = std::ranges::find_if(totals, [&](const Total& other) {
        return other.operation == operation && other.path == path;
      });
      if (total == totals.end()) total = totals.insert(total, {operation, path, 0, pid});
      total->count += detail::CounterPage::total(row, static_cast<std::size_t>(path));
    }
  }

  std::span<const std::string_view> operations_;
  detail::PerProcess<detail::CounterPage> page_;
};

}  // namespace gbp
