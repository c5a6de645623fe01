#include "offload/backend_state.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>

#include "gbp/detail/os/log.hpp"

namespace gbp::provider {
namespace {

// The memory that all full stocks of one kind take: `zero` for keys, and `partial` for nonces.
template <class... Op>
struct FullStocks {
  static constexpr std::size_t bytes(Dependency kind) noexcept {
    return (... +
            (Op::dependency == kind ? Op::facts.tuning.stock * sizeof(detail::OutOf<Op>) : 0));
  }
};

// All stocks shrink in proportion if the setting stock_memory cannot hold them.
std::uint32_t stock_within(const Settings& settings, std::uint32_t full) noexcept {
  using All = Operations::Apply<FullStocks>;
  const std::size_t wanted = All::bytes(Dependency::zero) +
                             (settings.precomputes_nonces() ? All::bytes(Dependency::partial) : 0);
  const std::size_t allowed = settings.precompute ? std::min(settings.stock_memory, wanted) : 0;
  const auto stock = static_cast<std::uint32_t>(full * allowed / wanted);
  return settings.backend == BackendChoice::host ? std::min(stock, 64U) : stock;
}

Options options_for(const detail::Tuning& tuning, const Settings& settings, BackendKind kind,
                    unsigned cores) noexcept {
  Options options;
  options.max_batch = tuning.max_batch;
  options.arena_bytes = tuning.arena_bytes;
  options.stock = stock_within(settings, tuning.stock);
  options.least_stock = 32;  // A new process may need few keys, and pays for all that are made.
  options.streams = 6;
  options.workers = std::clamp(cores / 2, 1U, 8U);  // The server needs the other cores.
  options.cpu_after_fork = false;                   // OpenSSL's own code is the faster CPU path.
  options.deadline = settings.deadline_in_force();
  // The daemon does the batching, so a request should not have to wait for a free channel here.
  if (kind == BackendKind::daemon) {
    options.own_threads = false;
    options.max_batch /= 4;
    options.streams = 16;
  }
  // A core takes as long over one item as over eight, so few streams let requests gather. With one
  // core a batch also holds up the worker, so it is kept to some milliseconds.
  if (kind == BackendKind::cpu) {
    options.streams = 2;
    options.spin = false;
    options.max_batch = std::min(options.max_batch, tuning.cpu_batch_per_core * cores);
  }
  return options;
}

}  // namespace

OperationState::OperationState(BackendState& state, std::size_t operation)
    : Feed{state.accounting->statistics, operation},
      Polled{Operations::facts.at(operation).cpu_cost},
      state_{state} {}

// The counters show only the primary back end's health, which a healthy secondary must not hide.
void OperationState::judged(Status health) noexcept {
  if (state_.tier == Tier::primary) Feed::judged(health);
  if (health != Status::ok && health != Status::pending) state_.report(health);
}

std::unique_ptr<BackendState> BackendState::make(const Settings& settings,
                                                 const std::shared_ptr<Accounting>& accounting) {
  std::string why_not_daemon;
  auto state = std::make_unique<BackendState>(settings, accounting, Tier::primary,
                                              make_primary(settings, why_not_daemon));
  state->why_not_daemon = why_not_daemon;
  if (Daemon* const daemon = state->backend->daemon()) {
    daemon->gbp_counters = [accounting] { return accounting->statistics.gbp_file(); };
  }
  // Only a card gets a secondary back end, because with gbpd the provider starts no thread. Without
  // a fallback, a card's fault has to be an error.
  if (state->backend->kind() != BackendKind::card || !settings.fallback) return state;
  if (auto second = make_secondary(settings)) {
    state->secondary =
        std::make_unique<BackendState>(settings, accounting, Tier::secondary, std::move(second));
  }
  return state;
}

BackendState::BackendState(const Settings& settings, std::shared_ptr<Accounting> shared,
                           Tier own_tier, std::unique_ptr<DynamicBackend> chosen)
    : accounting{std::move(shared)},
      tier{own_tier},
      has_fallback{settings.fallback},
      backend{std::move(chosen)} {
  const unsigned cores = detail::usable_cores();
  for (std::size_t i = 0; i < operations.size(); ++i) {
    const detail::Facts& facts = Operations::facts.at(i);
    if (!settings.offloads(facts.families)) continue;
    operations.at(i) =
        OperationState::make(*this, i, options_for(facts.tuning, settings, backend->kind(), cores));
  }
}

void BackendState::report(Status fault) const noexcept try {
  if (fault == Status::shut_down || !accounting->is_first_report(reason_for(fault))) return;
  const bool goes_on = has_fallback || fault == Status::unsupported;
  detail::log_line(explain(*backend, fault),
                   goes_on ? "; using the CPU" : "; failing, as fallback = no");
} catch (const std::bad_alloc&) {
  detail::log_line(describe(fault));
}

bool BackendState::shut_down(std::chrono::steady_clock::time_point limit) noexcept {
  bool is_idle = true;
  for (const BackendState* const state : {secondary.get(), this}) {
    if (state == nullptr) continue;
    for (const auto& operation : state->operations) {
      if (operation && !operation->shut_down(limit)) is_idle = false;
    }
  }
  return is_idle;
}

}  // namespace gbp::provider
