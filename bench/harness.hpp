#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <exception>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/load.hpp"

namespace gbp::bench {

using support::Measurement;

// One iteration of a benchmark. It times its own critical part, and throws if an output is wrong.
using Trial = std::function<Measurement()>;

// A trial that may put off judging its outputs. `conclude` follows its last run, and throws too.
struct Series {
  // NOLINTNEXTLINE(google-explicit-constructor): most trials leave nothing to conclude
  Series(Trial each) : Series{std::move(each), [] {}} {}
  Series(Trial each, std::function<void()> last)
      : trial{std::move(each)}, conclude{std::move(last)} {}

  Trial trial;
  std::function<void()> conclude;
};

inline constexpr double mebibyte = 1 << 20;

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

inline double cpu_seconds(clockid_t clock = CLOCK_PROCESS_CPUTIME_ID) {
  timespec time{};
  verify(::clock_gettime(clock, &time) == 0, "cannot read a CPU clock");
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// Registers a row. An exception becomes its error, and the program's exit status.
inline benchmark::internal::Benchmark* register_row(
    const std::string& name, int iterations, std::function<void(benchmark::State&)> repetition) {
  const auto guarded = [repetition = std::move(repetition)](benchmark::State& state) {
    try {
      repetition(state);
    } catch (const std::exception& error) {
      any_failed = true;
      state.SkipWithError(error.what());
    }
  };
  return benchmark::RegisterBenchmark(name.c_str(), guarded)
      ->Iterations(iterations)
      ->Unit(benchmark::kMillisecond);
}

// Registers a benchmark. Each repetition calls `prepare` for a fresh Trial, and discards its first
// run.
inline void add(const std::string& name, int iterations, std::function<Series()> prepare) {
  register_row(name, iterations, [prepare = std::move(prepare)](benchmark::State& state) {
    const Series series = prepare();
    series.trial();
    double items = 0;
    while (state.KeepRunning()) {
      const Measurement measured = series.trial();
      state.SetIterationTime(measured.seconds);
      items += measured.operations;
    }
    series.conclude();
    state.SetItemsProcessed(static_cast<std::int64_t>(items));
  })->UseManualTime();
}

using Counters = std::map<std::string, double>;

// Registers a benchmark whose findings are counters, and not its time.
inline void add_counted(const std::string& name, std::function<Counters()> measure) {
  register_row(name, 1, [measure = std::move(measure)](benchmark::State& state) {
    while (state.KeepRunning()) {
      for (const auto& [counter, value] : measure()) state.counters[counter] = value;
    }
  })->UseRealTime();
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
