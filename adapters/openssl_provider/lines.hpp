// Each operation's way to the back end.
#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <new>
#include <utility>

#include "alarm.hpp"
#include "backend.hpp"
#include "exit_list.hpp"
#include "gbp/detail/log.hpp"
#include "gbp/router.hpp"
#include "ledger.hpp"
#include "support/host_kernels.hpp"
#include "tuning.hpp"

namespace gbp::provider {

// The back end, and what its operations share.
struct Plant {
  Plant(const Settings& settings, std::shared_ptr<Ledger> shared)
      : ledger{std::move(shared)},
        backend{settings, &ExitList::driver_may_have_started},
        fallback{settings.fallback} {}

  // Says each cause once.
  void report(Status fault) const noexcept try {
    if (fault == Status::shut_down || !ledger->is_news(reason_for(fault))) return;
    detail::log_line(backend.explain(fault),
                     fallback ? "; using the CPU" : "; failing, as fallback = no");
  } catch (const std::bad_alloc&) {
    detail::log_line(describe(fault));
  }

  const std::shared_ptr<Ledger> ledger;
  ChosenBackend backend;
  const bool fallback;
  const unsigned cores = detail::usable_cores();
};

// Counts an operation's batches, and logs its faults as they are found: nobody may be waiting.
class Monitor final : public Statistics::Feed {
 public:
  Monitor(Plant& plant, std::size_t operation) noexcept
      : Feed{plant.ledger->statistics, operation}, plant_{plant} {}

  void judged(Status health) noexcept override {
    Feed::judged(health);
    if (health != Status::ok) plant_.report(health);
  }

 private:
  Plant& plant_;
};

template <class Op>
struct Line {
  Line(Plant& plant, const Settings& settings)
      : enabled{settings.offloads(Op::name)},
        monitor{plant, Operations::index_of<Op>()},
        dispatcher{plant.backend,
                   options_for<Op>(settings, plant.cores, plant.backend.is_daemon(), monitor)},
        router{dispatcher, cost_on_cpu(Op::name)} {}

  const bool enabled;
  Monitor monitor;
  Dispatcher<Op, ChosenBackend> dispatcher;
  Router<Op, ChosenBackend> router;
  Alarm alarm;
};

template <class... Op>
struct Lines : Line<Op>... {
  Lines(Plant& plant, const Settings& settings) : Line<Op>{plant, settings}... {}

  // Ends all work on the back end; later operations find it failed. False if any is stuck, and then
  // none may be destroyed: freeing anything on a card waits for all that runs there.
  bool shut_down(std::chrono::steady_clock::time_point limit) noexcept {
    bool idle = true;
    ((idle = Line<Op>::dispatcher.shut_down(limit) && idle), ...);
    return idle;
  }
};

}  // namespace gbp::provider
