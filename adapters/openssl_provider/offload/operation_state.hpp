// The dispatcher and the router that each operation has, on the primary back end and on a secondary
// one if there is any.
#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <new>
#include <utility>

#include "async/poll_delay.hpp"
#include "devices/backend.hpp"
#include "gbp/detail/os/log.hpp"
#include "gbp/router.hpp"
#include "offload/accounting.hpp"
#include "offload/tuning.hpp"
#include "process/exit_list.hpp"
#include "support/host_kernels.hpp"

namespace gbp::provider {

// A back end, and what its operations share.
struct BackendState {
  BackendState(const Settings& settings, std::shared_ptr<Accounting> shared,
               std::unique_ptr<Device> device)
      : accounting{std::move(shared)},
        backend{settings, std::move(device), &ExitList::driver_may_have_started},
        fallback{settings.fallback} {}

  // Logs a fault, unless one with the same reason has been logged.
  void report(Status fault) const noexcept try {
    if (fault == Status::shut_down || !accounting->is_first_report(reason_for(fault))) return;
    const bool goes_on = fallback || fault == Status::unsupported;
    detail::log_line(backend.explain(fault),
                     goes_on ? "; using the CPU" : "; failing, as fallback = no");
  } catch (const std::bad_alloc&) {
    detail::log_line(describe(fault));
  }

  const std::shared_ptr<Accounting> accounting;
  ChosenBackend backend;
  const bool fallback;
  const unsigned cores = detail::usable_cores();
};

// Counts an operation's batches. It also logs faults, because one that is found in the background
// has no waiting request to report it.
class Monitor final : public Statistics::Feed {
 public:
  // A secondary back end's health must not hide the card's.
  Monitor(BackendState& state, std::size_t operation, bool is_secondary)
      : Feed{state.accounting->statistics, operation}, state_{state}, is_secondary_{is_secondary} {}

  void judged(Status health) noexcept override {
    if (!is_secondary_) Feed::judged(health);
    if (health != Status::ok) state_.report(health);
  }

 private:
  BackendState& state_;
  const bool is_secondary_;
};

// One operation on one back end.
template <class Op>
struct OperationPath {
  OperationPath(BackendState& state, const Settings& settings, bool is_secondary)
      : monitor{state, Operations::index_of<Op>(), is_secondary},
        dispatcher{state.backend,
                   options_for<Op>(settings, state.cores, state.backend.kind(), monitor)},
        router{dispatcher, cost_on_cpu(Op::name), least_window(Op::name, state.backend.kind())} {}

  Monitor monitor;
  Dispatcher<Op, ChosenBackend> dispatcher;
  Router<Op, ChosenBackend> router;
  PollDelay poll_delay{cost_on_cpu(Op::name)};
};

template <class Op>
struct OperationState {
  OperationState(BackendState& state, BackendState* second, const Settings& settings)
      : closed{why_closed(state, settings)}, primary{state, settings, false} {
    if (second != nullptr && why_closed(*second, settings) == Reason::none) {
      secondary = std::make_unique<OperationPath<Op>>(*second, settings, true);
    }
  }

  static Reason why_closed(const BackendState& state, const Settings& settings) {
    if (!settings.offloads(Op::name)) return Reason::disabled;
    return state.backend.serves(Operations::index_of<Op>()) ? Reason::none : Reason::unsupported;
  }

  bool shut_down(std::chrono::steady_clock::time_point limit) noexcept {
    const bool secondary_is_idle = !secondary || secondary->dispatcher.shut_down(limit);
    return primary.dispatcher.shut_down(limit) && secondary_is_idle;
  }

  const Reason closed;
  OperationPath<Op> primary;
  std::unique_ptr<OperationPath<Op>> secondary;
};

template <class... Op>
struct OperationStates : OperationState<Op>... {
  OperationStates(BackendState& state, BackendState* second, const Settings& settings)
      : OperationState<Op>{state, second, settings}... {}

  // Ends all work on the back end; later operations find it failed. False if any is stuck, and then
  // none may be destroyed: freeing anything on a card waits for all that runs there.
  bool shut_down(std::chrono::steady_clock::time_point limit) noexcept {
    bool idle = true;
    ((idle = OperationState<Op>::shut_down(limit) && idle), ...);
    return idle;
  }
};

}  // namespace gbp::provider
