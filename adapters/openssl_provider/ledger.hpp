#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "gbp/detail/process.hpp"
#include "gbp/statistics.hpp"

namespace gbp::provider {

// A provider's counters and log. A wait context may keep it after the provider has gone.
class Ledger {
 public:
  explicit Ledger(std::uint64_t max_abandoned);

  Statistics statistics;

  // True once in each process for each cause.
  [[nodiscard]] bool is_news(Reason cause);

  // Call before a job first pauses. Throws std::bad_alloc.
  void prepare() { process_.get(); }

  // Held while a paused job's request is abandoned, which touches its dispatcher's memory. Requires
  // prepare().
  [[nodiscard]] std::unique_lock<std::mutex> lock_for_abandoning() noexcept;
  // Call once every request has ended, and before the dispatchers are destroyed.
  void wait_for_abandonments() noexcept;

  // A paused job's wait context has been freed.
  void job_abandoned() noexcept;
  [[nodiscard]] bool may_pause() const noexcept;

 private:
  // What a forked child starts afresh.
  struct ProcessState {
    std::atomic<std::uint32_t> reported{0};  // a bit for each Reason
    std::atomic<bool> over_budget{false};
    std::mutex abandoning{};
  };

  const std::uint64_t max_abandoned_;
  detail::PerProcess<ProcessState> process_;
};

}  // namespace gbp::provider
