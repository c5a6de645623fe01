// Whether time and memory grow in proportion, at ten times a usual count.
#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "dispatch_trials.hpp"
#include "memory_watch.hpp"

namespace gbp::bench {

// What a new dispatcher takes while drive(rig) computes the workload and says how many items that
// was. Neither the requests nor the responses count as its memory.
template <class Op>
Counters cost_of(Machine& machine, const Workload<Op>& work, const Options& options, auto drive) {
  Rig<Op> rig{machine, work, options};
  const MemoryWatch memory{machine.has_card};
  double items = 0;
  double wall = 0;
  double cpu = 0;
  const auto pass = [&] {
    std::size_t count = 0;
    cpu -= cpu_seconds();
    wall += seconds_of([&] { count = drive(rig); });
    cpu += cpu_seconds();
    items += static_cast<double>(count);
    rig.verify_and_clear(0, count);
  };
  // Opening channels is not timed, and larger ones take longer.
  do pass();
  while (machine.has_card && wall < 1);
  items = wall = cpu = 0;
  while (wall < 0.5) pass();

  Counters found{{"item_us", 1e6 * wall / items},
                 {"item_cpu_us", 1e6 * cpu / items},
                 {"peak_MiB", memory.peak() / mebibyte}};
  if (machine.has_card) found["card_MiB"] = memory.on_card() / mebibyte;
  return found;
}

template <class Op>
Counters cost_in_bulk(Machine& machine, const Workload<Op>& work, const Options& options = {}) {
  return cost_of(machine, work, options, [](Rig<Op>& rig) {
    rig.run_together(0, rig.responses.size());
    return rig.responses.size();
  });
}

// Registers scale/NAME/BACKEND/times:1 and times:10.
inline void add_scale(const Machine& machine, const std::string& name, std::size_t usual,
                      const std::function<Counters(std::size_t count)>& cost_at) {
  for (const std::size_t times : {1U, 10U}) {
    add_counted("scale/" + name + "/" + machine.backend_name() + "/times:" + std::to_string(times),
                [cost_at, count = times * usual] {
                  Counters found = cost_at(count);
                  found["count"] = static_cast<double>(count);
                  return found;
                });
  }
}

}  // namespace gbp::bench
