#pragma once

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "gbp/detail/metrics/counter_page.hpp"
#include "gbp/detail/os/clock.hpp"
#include "gbp/detail/os/process.hpp"
#include "gbp/observer.hpp"
#include "gbp/reason.hpp"

namespace gbp {

// Counters of this process alone: a forked child starts from zero. A Report reads them, from here
// or from outside. Any thread may count; `operation` indexes the names, or is std::out_of_range.
class Statistics {
 public:
  // The names, of lower-case letters, digits and underscores, must outlive this object.
  explicit Statistics(std::span<const std::string_view> operations) : operations_{operations} {
    page();
  }

  void count(std::size_t operation, Path path) {
    auto& stripe = page().stripe(checked(operation));
    switch (path) {
      case Path::backend: add(stripe.backend); break;
      case Path::stock: add(stripe.stock); break;
      case Path::cpu: add(stripe.cpu[0]); break;
    }
  }

  // Counts the path `cpu`, and why.
  void count(std::size_t operation, Reason why) {
    static_assert(reason_names.size() <= detail::CounterFormat::reasons);
    const auto reason = static_cast<std::size_t>(why);
    if (reason >= reason_names.size()) throw std::out_of_range{"gbp: no such reason"};
    add(page().stripe(checked(operation)).cpu[reason]);
  }

  // Counts a paused caller that will never come back for its answer. Returns how many there have
  // been.
  std::uint64_t count_abandoned_job() { return add(page().header().abandoned_jobs) + 1; }

  // Records that until `end`, too many abandoned jobs keep callers from pausing. Operations without
  // a stock then run on the CPU, so they are reported as unhealthy.
  void limit_pausing_until(std::chrono::steady_clock::time_point end) {
    detail::word(page().header().pausing_limited_until).store(nanoseconds(end));
  }

  // For gbp's own code. gbp_file() is the descriptor of this process's counters, or -1. A note is
  // text beside them, and must be set once, before other threads count.
  void gbp_count_held_request(std::uint64_t failure) {
    if (failure == 0) add(page().header().held_signatures);
    detail::word(page().header().held_failure).store(failure, std::memory_order_relaxed);
  }
  [[nodiscard]] int gbp_file() { return page().file(); }
  void gbp_set_note(std::string note) { page().set_note(note_ = std::move(note)); }

  // For a dispatcher's Options::observer. It counts that dispatcher's requests, and records its
  // batches, stock and health. Only what the program computes itself is left for count().
  class Feed : public Observer {
   public:
    Feed(Statistics& statistics, std::size_t operation)
        : statistics_{statistics}, operation_{statistics.checked(operation)} {}

    void landed(std::size_t items, std::chrono::nanoseconds took) noexcept override {
      const auto time = std::chrono::ceil<std::chrono::microseconds>(took).count();
      record(&Row::batch_items, items);
      record(&Row::batch_microseconds, static_cast<std::uint64_t>(time));
    }

    void stocked(std::size_t level) noexcept override {
      update([&](Row& row) {
        detail::word(row.stocked).store(level + detail::total_from_stock(row));
      });
    }

    void judged(Status health) noexcept override {
      update([&](Row& row) { detail::word(row.health).store(static_cast<std::uint64_t>(health)); });
    }

    void answered(Path path, std::size_t requests) noexcept override {
      update([&](Row& row) {
        auto& stripe = detail::CounterPage::stripe_of(row);
        add(path == Path::stock ? stripe.fed_stock : stripe.fed_backend, requests);
      });
    }

   private:
    using Row = detail::CounterFormat::Row;

    void record(detail::CounterFormat::Histogram Row::* which, std::uint64_t value) noexcept {
      const auto bucket = static_cast<std::size_t>(std::bit_width(value - (value != 0 ? 1 : 0)));
      update([&](Row& row) {
        add((row.*which).counts[std::min(bucket, detail::CounterFormat::buckets - 1)]);
        add((row.*which).sum, value);
      });
    }

    void update(auto change) noexcept try {
      change(statistics_.page().row(operation_));
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): a child without a page
    }

    Statistics& statistics_;
    std::size_t operation_;
  };

 private:
  friend struct Report;

  static std::uint64_t add(std::uint64_t& counter, std::uint64_t amount = 1) noexcept {
    return detail::word(counter).fetch_add(amount, std::memory_order_relaxed);
  }

  static std::uint64_t nanoseconds(detail::Clock::time_point time) noexcept {
    return static_cast<std::uint64_t>(std::chrono::nanoseconds{time.time_since_epoch()}.count());
  }

  [[nodiscard]] std::size_t checked(std::size_t operation) const {
    if (operation >= operations_.size()) throw std::out_of_range{"gbp: no such operation"};
    return operation;
  }

  detail::CounterPage& page() { return page_.get(operations_, note_); }

  std::span<const std::string_view> operations_;
  std::string note_;
  detail::PerProcess<detail::CounterPage> page_;
};

}  // namespace gbp
