// Each operation's way to the back end.
#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <new>
#include <utility>

#include "async/alarm.hpp"
#include "devices/backend.hpp"
#include "gbp/detail/log.hpp"
#include "gbp/router.hpp"
#include "offload/ledger.hpp"
#include "offload/tuning.hpp"
#include "process/exit_list.hpp"
#include "support/host_kernels.hpp"

namespace gbp::provider {

// A back end, and what its operations share.
struct Plant {
  Plant(const Settings& settings, std::shared_ptr<Ledger> shared, std::unique_ptr<Device> device)
      : ledger{std::move(shared)},
        backend{settings, std::move(device), &ExitList::driver_may_have_started},
        fallback{settings.fallback} {}

  // Says each cause once.
  void report(Status fault) const noexcept try {
    if (fault == Status::shut_down || !ledger->is_news(reason_for(fault))) return;
    const bool goes_on = fallback || fault == Status::unsupported;
    detail::log_line(backend.explain(fault),
                     goes_on ? "; using the CPU" : "; failing, as fallback = no");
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
  // A reserve's health must not hide the card's.
  Monitor(Plant& plant, std::size_t operation, bool is_reserve)
      : Feed{plant.ledger->statistics, operation}, plant_{plant}, is_reserve_{is_reserve} {}

  void judged(Status health) noexcept override {
    if (!is_reserve_) Feed::judged(health);
    if (health != Status::ok) plant_.report(health);
  }

 private:
  Plant& plant_;
  const bool is_reserve_;
};

// One operation on one back end.
template <class Op>
struct Track {
  Track(Plant& plant, const Settings& settings, bool is_reserve)
      : monitor{plant, Operations::index_of<Op>(), is_reserve},
        dispatcher{plant.backend,
                   options_for<Op>(settings, plant.cores, plant.backend.place(), monitor)},
        router{dispatcher, cost_on_cpu(Op::name), least_window(Op::name, plant.backend.place())} {}

  Monitor monitor;
  Dispatcher<Op, ChosenBackend> dispatcher;
  Router<Op, ChosenBackend> router;
  Alarm alarm{cost_on_cpu(Op::name)};
};

template <class Op>
struct Line {
  Line(Plant& plant, Plant* second, const Settings& settings)
      : closed{why_closed(plant, settings)}, main{plant, settings, false} {
    if (second != nullptr && why_closed(*second, settings) == Reason::none) {
      reserve = std::make_unique<Track<Op>>(*second, settings, true);
    }
  }

  static Reason why_closed(const Plant& plant, const Settings& settings) {
    if (!settings.offloads(Op::name)) return Reason::disabled;
    return plant.backend.serves(Operations::index_of<Op>()) ? Reason::none : Reason::unsupported;
  }

  bool shut_down(std::chrono::steady_clock::time_point limit) noexcept {
    const bool reserve_is_idle = !reserve || reserve->dispatcher.shut_down(limit);
    return main.dispatcher.shut_down(limit) && reserve_is_idle;
  }

  const Reason closed;
  Track<Op> main;
  std::unique_ptr<Track<Op>> reserve;
};

template <class... Op>
struct Lines : Line<Op>... {
  Lines(Plant& plant, Plant* second, const Settings& settings)
      : Line<Op>{plant, second, settings}... {}

  // Ends all work on the back end; later operations find it failed. False if any is stuck, and then
  // none may be destroyed: freeing anything on a card waits for all that runs there.
  bool shut_down(std::chrono::steady_clock::time_point limit) noexcept {
    bool idle = true;
    ((idle = Line<Op>::shut_down(limit) && idle), ...);
    return idle;
  }
};

}  // namespace gbp::provider
