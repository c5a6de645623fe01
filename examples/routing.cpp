// Lets a router choose, request by request, between a back end and the program's own code.

#include <poll.h>

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <gbp/dispatcher.hpp>
#include <gbp/host.hpp>
#include <gbp/router.hpp>
#include <iostream>

#include "collatz.hpp"

using namespace std::chrono_literals;

int main() try {
  constexpr Collatz::Request count = 100000;
  Collatz::Request answered = 0;  // no lock: every callback runs on this thread
  Collatz::Request offloaded = 0;
  std::uint64_t total_steps = 0;
  const auto answer = [&](Collatz::Response steps) {
    ++answered;
    total_steps += steps;
  };
  const auto compute = [&](Collatz::Request start) {
    Collatz::Response steps = 0;
    if (CollatzKernel::run(start, steps) != gbp::Status::ok) std::abort();
    answer(steps);
  };

  gbp::Host backend;
  gbp::Dispatcher<Collatz, gbp::Host> collatz{backend, {.deadline = 500ms}};
  gbp::Router router{collatz, 1us};  // about what compute() takes
  gbp::CompletionQueue completions;

  for (Collatz::Request start = 1; start <= count; ++start) {
    const auto on_done = [&, start](const gbp::Result<Collatz::Response>& steps) {
      if (!steps) {
        compute(start);  // The back end failed, or was late.
        return;
      }
      ++offloaded;
      answer(*steps);
    };
    if (router.choose() != gbp::Reason::none || !router.submit(start, completions, on_done)) {
      compute(start);
    }
    completions.drain();
  }

  while (answered < count) {
    pollfd wanted{completions.fd(), POLLIN, 0};
    ::poll(&wanted, 1, -1);
    completions.drain();
  }
  std::cout << count << " numbers take " << total_steps << " steps; " << offloaded
            << " went to the back end.\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
