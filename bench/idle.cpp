// What a process that has used the provider heavily costs once the load is gone.

#include <chrono>
#include <ctime>
#include <fstream>
#include <sstream>
#include <string>
#include <thread>

#include "gbp/options.hpp"
#include "harness.hpp"
#include "machine.hpp"
#include "support/steps.hpp"

namespace gbp::bench {
namespace {

// Upper bounds on pinned memory, in MiB.
struct Footprint {
  double own = 0;     // all wipe-on-fork mappings: staging, which is pinned, and slots and stock
  double driver = 0;  // the resident part of the driver's shared mappings
};

Footprint read_footprint() {
  Footprint total;
  std::ifstream maps{"/proc/self/smaps"};
  bool drivers = false;
  double size = 0;
  for (std::string line; std::getline(maps, line);) {
    std::istringstream fields{line};
    std::string key;
    double kibibytes = 0;
    fields >> key >> kibibytes;
    if (!key.ends_with(':')) {
      drivers = line.find("/dev/nvidia") != std::string::npos ||
                line.find("/dev/zero") != std::string::npos;
    }
    if (key == "Size:") size = kibibytes / 1024;
    if (key == "Rss:" && drivers) total.driver += kibibytes / 1024;
    if (key == "VmFlags:" && line.find(" wf") != std::string::npos) total.own += size;
  }
  return total;
}

}  // namespace

void add_idle(const Machine& machine) {
  const auto repetition = [&machine](benchmark::State& state) {
    const support::Library library{{{"GBP_BACKEND", machine.backend_name()}}};
    const support::Load load{support::all_cores(), machine.has_card ? 1024U : 16U,
                             std::chrono::milliseconds{200}};
    for (const support::Steps& steps : support::all_steps())
      support::measure(load, steps.in(library));
    std::this_thread::sleep_for(Options{}.linger + std::chrono::milliseconds{500});

    const std::clock_t before = std::clock();
    const double seconds = seconds_of([&] {
      while (state.KeepRunning()) std::this_thread::sleep_for(std::chrono::seconds{1});
    });
    const double percent =
        100 * static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC / seconds;
    const Footprint footprint = read_footprint();
    state.counters["core_percent"] = percent;
    state.counters["own_MiB"] = footprint.own;
    state.counters["driver_MiB"] = footprint.driver;
    verify(percent < 1, "an idle process uses 1% of a core or more");
    verify(footprint.own < 64, "an idle process holds 64 MiB or more");
  };
  benchmark::RegisterBenchmark(("idle/provider/" + machine.backend_name()).c_str(),
                               reporting_failure(repetition))
      ->Iterations(1)
      ->UseRealTime()
      ->Unit(benchmark::kMillisecond);
}

}  // namespace gbp::bench
