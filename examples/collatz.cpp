// Batches an operation of your own, which has nothing to do with cryptography.

#include <algorithm>
#include <gbp/dispatcher.hpp>
#include <iostream>
#include <numeric>
#include <vector>

#include "collatz.hpp"

#ifdef WITH_CUDA
#include <gbp/cuda.hpp>
using Backend = gbp::Cuda;
#else
#include <gbp/host.hpp>
using Backend = gbp::Host;
#endif

int main() try {
  Backend backend;
  gbp::Dispatcher<Collatz, Backend> collatz{backend};

  // Single calls, from any number of threads, are gathered into batches.
  const auto steps_of_27 = *collatz.call(27U);
  std::cout << "27 takes " << steps_of_27 << " steps.\n";
  std::cout << "0 is " << describe(collatz.call(0U).status()) << ".\n";

  // So is a whole span.
  std::vector<Collatz::Request> starts(100000);
  std::iota(starts.begin(), starts.end(), 1);
  std::vector<Collatz::Response> steps(starts.size());
  std::vector<gbp::Status> statuses(starts.size());
  if (const gbp::Status status = collatz.run(starts, steps, statuses); status != gbp::Status::ok) {
    throw gbp::Error{status};
  }
  const auto longest = std::ranges::max_element(steps);
  std::cout << "Up to 100000, " << 1 + (longest - steps.begin()) << " takes " << *longest
            << " steps, the most.\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
