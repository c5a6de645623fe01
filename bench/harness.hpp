#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "support/load.hpp"

namespace gbp::bench {

using support::Measurement;

// One iteration of a benchmark. It times its own critical part, and throws if an output is wrong.
using Trial = std::function<Measurement()>;

inline bool any_failed = false;

inline void verify(bool right, const char* what) {
  if (!right) throw std::runtime_error{what};
}

template <class Body>
double seconds_of(const Body& body) {
  const auto start = std::chrono::steady_clock::now();
  body();
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

// Turns an exception into the benchmark's error, and the program's exit status.
template <class Repetition>
auto reporting_failure(Repetition repetition) {
  return [repetition = std::move(repetition)](benchmark::State& state) {
    try {
      repetition(state);
    } catch (const std::exception& error) {
      any_failed = true;
      state.SkipWithError(error.what());
    }
  };
}

// Registers a benchmark. Each repetition calls `prepare` for a fresh Trial, and discards its first
// run.
inline void add(const std::string& name, int iterations, std::function<Trial()> prepare) {
  const auto repetition = [prepare = std::move(prepare)](benchmark::State& state) {
    const Trial trial = prepare();
    trial();
    double items = 0;
    while (state.KeepRunning()) {
      const Measurement measured = trial();
      state.SetIterationTime(measured.seconds);
      items += measured.operations;
    }
    state.SetItemsProcessed(static_cast<std::int64_t>(items));
  };
  benchmark::RegisterBenchmark(name.c_str(), reporting_failure(repetition))
      ->Iterations(iterations)
      ->UseManualTime()
      ->Unit(benchmark::kMillisecond);
}

using Counters = std::map<std::string, double>;

// Registers a benchmark whose findings are counters, and not its time.
inline void add_counted(const std::string& name, std::function<Counters()> measure) {
  const auto repetition = [measure = std::move(measure)](benchmark::State& state) {
    while (state.KeepRunning()) {
      for (const auto& [counter, value] : measure()) state.counters[counter] = value;
    }
  };
  benchmark::RegisterBenchmark(name.c_str(), reporting_failure(repetition))
      ->Iterations(1)
      ->UseRealTime()
      ->Unit(benchmark::kMillisecond);
}

// The provider's count of operations that have left the CPU, and of all.
struct Offloaded {
  double away = 0;
  double all = 0;

  static Offloaded by(const support::Library& library, std::string_view operation) {
    const auto away = library.count(operation, "backend") + library.count(operation, "stock");
    return {static_cast<double>(away), static_cast<double>(away + library.count(operation, "cpu"))};
  }
  [[nodiscard]] double share_since(const Offloaded& earlier) const {
    return (away - earlier.away) / std::max(all - earlier.all, 1.0);
  }
};

}  // namespace gbp::bench
