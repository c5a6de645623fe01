// A closed-loop load on OpenSSL's EVP interface, for measuring rates.
#pragma once

#include <chrono>
#include <functional>

#include "support/library.hpp"

namespace gbp::support {

// Does one operation, and says whether its result was right.
using Step = std::function<bool()>;
// Makes the state that one loop reuses. Called on the loop's thread, before the clock starts.
using MakeStep = std::function<Step()>;

// How many threads load the whole machine. At least one.
unsigned all_cores() noexcept;

struct Load {
  unsigned threads = 1;
  unsigned jobs = 0;  // asynchronous jobs on each thread; zero for one plain loop
  std::chrono::duration<double> duration{1};
  bool by_descriptor = false;  // how jobs are woken; otherwise by callback
};

struct Measurement {
  double operations = 0;
  double seconds = 0;  // by the wall clock, until the last operation ended

  [[nodiscard]] double rate() const { return operations / seconds; }
};

// Throws std::runtime_error if a step fails.
Measurement measure(const Load& load, const MakeStep& make_step);

}  // namespace gbp::support
