#include "offload/accounting.hpp"

#include <algorithm>
#include <chrono>
#include <new>

#include "gbp/detail/os/log.hpp"

namespace gbp::provider {

bool Accounting::is_first_report(Reason cause) {
  static_assert(reason_names.size() <= 32);
  const std::uint32_t bit = 1U << static_cast<unsigned>(cause);
  auto& reported = process().reported;
  return (reported.load(std::memory_order_relaxed) & bit) == 0 &&
         (reported.fetch_or(bit) & bit) == 0;
}

std::unique_lock<std::mutex> Accounting::lock_for_abandoning() noexcept {
  return std::unique_lock{process_.find()->abandoning};
}

void Accounting::wait_for_abandonments() noexcept {
  if (ProcessState* state = process_.find()) const std::lock_guard lock{state->abandoning};
}

void Accounting::job_abandoned() noexcept try {
  const auto now = LeakBudget::Clock::now();
  LeakBudget& budget = process().budget;
  const bool was_empty = budget.charge(now);
  statistics.count_abandoned_job();
  if (was_empty) report_limit(budget, now);
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): only the count is lost
}

bool Accounting::may_pause() noexcept {
  ProcessState* const state = process_.find();
  if (state == nullptr || !state->budget.is_limited()) return true;
  const auto now = LeakBudget::Clock::now();
  if (state->budget.has_room(state->counted_pauses, now)) return true;
  report_limit(state->budget, now);
  return false;
}

bool Accounting::begin_pause() noexcept {
  ProcessState& state = *process_.find();
  const bool counts = state.budget.is_limited();
  if (counts) ++state.counted_pauses;
  return counts;
}

void Accounting::end_counted_pause() noexcept { --process_.find()->counted_pauses; }

// Marks the provider as unhealthy until some seconds after the last job was kept from pausing, so
// that its health does not flicker with each token that the budget regains.
void Accounting::report_limit(const LeakBudget& budget, LeakBudget::Clock::time_point now) noexcept
    try {
  statistics.limit_pausing_until(std::max(now + std::chrono::seconds{10}, budget.next_token()));
  if (is_first_report(Reason::abandoned_jobs)) {
    detail::log_line(
        "more paused jobs were abandoned than max_abandoned allows, and OpenSSL leaks ",
        "each; fewer may pause until that has eased");
  }
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the next one tries again
}

}  // namespace gbp::provider
