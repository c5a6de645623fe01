#include <gbp/options.hpp>

#include <chrono>

#include "check.hpp"

using std::chrono::milliseconds;

// Other programs give these to dispatchers.
int main() {
  gbp::Observer observer;
  const gbp::Options in_order{1,
                              2,
                              3,
                              4,
                              5,
                              6,
                              milliseconds{7},
                              false,
                              gbp::Shape::latency,
                              false,
                              milliseconds{8},
                              false,
                              &observer};
  const gbp::Options by_name{.max_batch = 1,
                             .max_in_flight = 2,
                             .streams = 3,
                             .workers = 4,
                             .arena_bytes = 5,
                             .stock = 6,
                             .linger = milliseconds{7},
                             .spin = false,
                             .shape = gbp::Shape::latency,
                             .cpu_after_fork = false,
                             .deadline = milliseconds{8},
                             .own_threads = false,
                             .observer = &observer};
  for (const gbp::Options& options : {in_order, by_name}) {
    CHECK(options.max_batch == 1 && options.max_in_flight == 2 && options.streams == 3);
    CHECK(options.workers == 4 && options.arena_bytes == 5 && options.stock == 6);
    CHECK(options.linger == milliseconds{7} && options.deadline == milliseconds{8});
    CHECK(!options.spin && options.shape == gbp::Shape::latency && !options.cpu_after_fork);
    CHECK(!options.own_threads && options.observer == &observer);
  }

  const gbp::Options plain;
  CHECK(plain.max_batch > 0 && plain.max_in_flight > 0 && plain.streams > 0 && plain.stock > 0);
  CHECK(plain.shape == gbp::Shape::automatic && plain.cpu_after_fork && plain.own_threads);
  CHECK(plain.deadline == milliseconds{0} && plain.observer == nullptr);
  return 0;
}
