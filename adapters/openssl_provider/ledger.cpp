#include "ledger.hpp"

#include <new>

#include "device.hpp"
#include "gbp/detail/log.hpp"

namespace gbp::provider {

Ledger::Ledger(std::uint64_t max_abandoned)
    : statistics{Operations::names}, max_abandoned_{max_abandoned} {}

bool Ledger::is_news(Reason cause) {
  static_assert(reason_names.size() <= 32);
  const std::uint32_t bit = 1U << static_cast<unsigned>(cause);
  auto& reported = process_.get().reported;
  return (reported.load(std::memory_order_relaxed) & bit) == 0 &&
         (reported.fetch_or(bit) & bit) == 0;
}

std::unique_lock<std::mutex> Ledger::lock_for_abandoning() noexcept {
  return std::unique_lock{process_.find()->abandoning};
}

void Ledger::wait_for_abandonments() noexcept {
  if (ProcessState* state = process_.find()) const std::lock_guard lock{state->abandoning};
}

void Ledger::job_abandoned() noexcept try {
  if (statistics.count_abandoned_job() <= max_abandoned_) return;
  process_.get().over_budget = true;
  if (is_news(Reason::abandoned_jobs)) {
    detail::log_line(
        "more paused jobs were abandoned than max_abandoned allows, and OpenSSL leaks ",
        "each; pausing no more");
  }
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the next one tries again
}

bool Ledger::may_pause() const noexcept {
  const ProcessState* state = process_.find();
  return state == nullptr || !state->over_budget.load(std::memory_order_relaxed);
}

}  // namespace gbp::provider
