#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "async/leak_budget.hpp"
#include "gbp/detail/os/process.hpp"
#include "gbp/statistics.hpp"

namespace gbp::provider {

// A provider's counters and log. A wait context may keep it after the provider has gone.
class Accounting {
 public:
  explicit Accounting(std::uint64_t max_abandoned);

  Statistics statistics;

  // True once in each process for each cause.
  [[nodiscard]] bool is_first_report(Reason cause);

  // Call before a job first pauses. Throws std::bad_alloc.
  void prepare() { process(); }

  // Held while a paused job's request is abandoned, which touches its dispatcher's memory. Requires
  // prepare().
  [[nodiscard]] std::unique_lock<std::mutex> lock_for_abandoning() noexcept;
  // Call once every request has ended, and before the dispatchers are destroyed.
  void wait_for_abandonments() noexcept;

  // A paused job's wait context has been freed.
  void job_abandoned() noexcept;
  // False if too many have been, for now. The counters then say so.
  [[nodiscard]] bool may_pause() noexcept;

  // Call as a job pauses; it requires prepare(). If it is true, the pause counts against a limit
  // until end_counted_pause().
  [[nodiscard]] bool begin_pause() noexcept;
  void end_counted_pause() noexcept;

 private:
  // What a forked child starts afresh.
  struct ProcessState {
    explicit ProcessState(std::uint64_t max_abandoned) noexcept : budget{max_abandoned} {}

    LeakBudget budget;
    std::atomic<std::uint64_t> counted_pauses{0};
    std::atomic<std::uint32_t> reported{0};  // a bit for each Reason
    std::mutex abandoning{};
  };

  ProcessState& process() { return process_.get(max_abandoned_); }
  void report_limit(const LeakBudget& budget, LeakBudget::Clock::time_point now) noexcept;

  const std::uint64_t max_abandoned_;
  detail::PerProcess<ProcessState> process_;
};

}  // namespace gbp::provider
