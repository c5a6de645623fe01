#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "gbp/detail/metrics/counter_reader.hpp"
#include "gbp/statistics.hpp"

namespace gbp {

// A copy of one process's Statistics. Operations of one name are added up. Its arrays may grow
// in a later release.
struct Report {
  // counts[i] is of the values up to 2^i that are in no earlier bucket; the last has all the rest.
  struct Histogram {
    std::array<std::uint64_t, detail::CounterFormat::buckets> counts{};
    std::uint64_t sum = 0;
  };

  struct Operation {
    std::string name;
    std::array<std::uint64_t, 3> by_path{};
    std::array<std::uint64_t, reason_names.size()> by_reason{};  // of the path `cpu`
    Histogram batch_items{};
    Histogram batch_microseconds{};        // from launch to result
    std::optional<std::uint64_t> stock{};  // nothing before the first refill
    Status health = Status::pending;

    [[nodiscard]] std::uint64_t count(Path path) const noexcept {
      return by_path[static_cast<std::size_t>(path)];
    }
    [[nodiscard]] std::uint64_t count(Reason why) const noexcept {
      return by_reason[static_cast<std::size_t>(why)];
    }
  };

  int pid = 0;  // zero for a process's view of itself
  std::uint64_t abandoned_jobs = 0;
  std::vector<Operation> operations{};
  bool pausing_is_limited = false;    // see Statistics::limit_pausing_until
  std::uint64_t held_signatures = 0;  // that gbpd has made for the process, with keys of its own

  [[nodiscard]] static Report of(Statistics& statistics) {
    Report report;
    const detail::CounterPage& page = statistics.page();
    report.add(page.header());
    for (std::size_t i = 0; i < statistics.operations_.size(); ++i) {
      add(page.row(i), report.operation(statistics.operations_[i]));
    }
    return report;
  }

  // All that a running process publishes, which may be no operations. Needs the right to list
  // /proc/PID/fd.
  [[nodiscard]] static Report of(int pid, std::error_code& error) {
    Report report{pid};
    detail::read_counters(pid, error, [&](detail::CounterCopy& page) {
      if (report.operations.size() < detail::most_counter_rows) report.add(page);
    });
    return report;
  }

  // For gbp's own code: the page of counters in a file that its process has handed over.
  [[nodiscard]] static Report gbp_of_file(int file) {
    Report report;
    if (auto page = detail::read_counter_page(file, std::nullopt)) report.add(*page);
    return report;
  }

  // `none` if the operation's requests reach the back end, and otherwise what keeps them from it.
  [[nodiscard]] Reason fault_of(const Operation& operation) const noexcept {
    const bool is_held_back =
        pausing_is_limited && operation.health == Status::ok && !operation.stock;
    return is_held_back ? Reason::abandoned_jobs : reason_for(operation.health);
  }

 private:
  void add(detail::CounterCopy& page) {
    add(page.header);
    for (std::size_t i = 0; i < page.rows.size(); ++i)
      add(page.rows[i], operation(page.names[i].data()));
  }

  void add(detail::CounterFormat::Header& header) noexcept {
    abandoned_jobs += detail::word(header.abandoned_jobs).load();
    held_signatures += detail::word(header.held_signatures).load();
    pausing_is_limited = pausing_is_limited || detail::word(header.pausing_limited_until).load() >
                                                   Statistics::nanoseconds(detail::Clock::now());
  }

  Operation& operation(std::string_view name) {
    const auto found = std::ranges::find(operations, name, &Operation::name);
    return found != operations.end() ? *found
                                     : operations.emplace_back(Operation{std::string{name}});
  }

  static void add(detail::CounterFormat::Row& row, Operation& to) {
    const std::uint64_t from_stock = detail::total_from_stock(row);
    to.by_path[static_cast<std::size_t>(Path::backend)] += detail::total_from_backend(row);
    for (auto& stripe : row.stripe) {
      for (std::size_t reason = 0; reason < stripe.cpu.size(); ++reason) {
        const std::uint64_t count = detail::word(stripe.cpu[reason]).load();
        to.by_path[static_cast<std::size_t>(Path::cpu)] += count;
        to.by_reason[reason < to.by_reason.size() ? reason : 0] += count;
      }
    }
    to.by_path[static_cast<std::size_t>(Path::stock)] += from_stock;
    if (const std::uint64_t stocked = detail::word(row.stocked).load(); stocked != 0) {
      to.stock = to.stock.value_or(0) + stocked - std::min(stocked, from_stock);
    }
    add(row.batch_items, to.batch_items);
    add(row.batch_microseconds, to.batch_microseconds);
    // A fault outranks `ok`, and that outranks `pending`.
    to.health = std::max(to.health, static_cast<Status>(detail::word(row.health).load() & 0xffU));
  }

  static void add(detail::CounterFormat::Histogram& histogram, Histogram& to) noexcept {
    for (std::size_t i = 0; i < to.counts.size(); ++i) {
      to.counts[i] += detail::word(histogram.counts[i]).load();
    }
    to.sum += detail::word(histogram.sum).load();
  }
};

}  // namespace gbp
