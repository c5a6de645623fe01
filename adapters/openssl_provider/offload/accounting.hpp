#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>
#include <string_view>

#include "async/leak_budget.hpp"
#include "gbp/detail/os/process.hpp"
#include "gbp/statistics.hpp"

namespace gbp::provider {

// Keeps a provider's counters, remembers which messages it has logged, and limits pausing while too
// many paused jobs are being abandoned. A wait context may keep it after the provider has gone.
class Accounting {
 public:
  // The names of the operations must outlive this object.
  Accounting(std::span<const std::string_view> operations, std::uint64_t max_abandoned)
      : statistics{operations}, max_abandoned_{max_abandoned} {}

  Statistics statistics;

  // Returns true once in each process for each cause, so that each is logged only once.
  [[nodiscard]] bool is_first_report(Reason cause);

  // Call this before a job first pauses. Throws std::bad_alloc.
  void prepare() { process(); }

  // Abandoning a paused job's request touches its dispatcher's memory, so it is done under this
  // lock. Requires prepare().
  [[nodiscard]] std::unique_lock<std::mutex> lock_for_abandoning() noexcept;
  // Call this once every request has ended, and before the dispatchers are destroyed.
  void wait_for_abandonments() noexcept;

  // Call this when the wait context of a paused job has been freed.
  void job_abandoned() noexcept;
  // Returns false while too many jobs have been abandoned. The counters then say so.
  [[nodiscard]] bool may_pause() noexcept;

  // Call this as a job pauses. If it returns true, the pause counts against the limit until
  // end_counted_pause(). Requires prepare().
  [[nodiscard]] bool begin_pause() noexcept;
  void end_counted_pause() noexcept;

 private:
  // A forked child starts with a fresh one of these.
  struct ProcessState {
    explicit ProcessState(std::uint64_t max_abandoned) noexcept : budget{max_abandoned} {}

    LeakBudget budget;
    std::atomic<std::uint64_t> counted_pauses{0};
    std::atomic<std::uint32_t> reported{0};  // It has a bit for each Reason.
    std::mutex abandoning{};
  };

  ProcessState& process() { return process_.get(max_abandoned_); }
  void report_limit(const LeakBudget& budget, LeakBudget::Clock::time_point now) noexcept;

  const std::uint64_t max_abandoned_;
  detail::PerProcess<ProcessState> process_;
};

}  // namespace gbp::provider
