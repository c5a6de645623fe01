// A kernel of your own: one source, for the CPU and the GPU.
#pragma once

#include <cstdint>
#include <gbp/kernel.hpp>

// How many steps of n -> n/2 or 3n + 1 bring a number to 1.
struct CollatzKernel {
  using In = std::uint64_t;
  using Out = std::uint32_t;

  GBP_HD static gbp::Status run(const In& start, Out& steps) {
    steps = 0;
    for (In n = start; n != 1; ++steps) {
      // A bad item fails alone; its neighbours in the batch are unaffected.
      if (n == 0 || (n % 2 == 1 && n > (UINT64_MAX - 1) / 3)) return gbp::Status::invalid_input;
      n = n % 2 == 0 ? n / 2 : 3 * n + 1;
    }
    return gbp::Status::ok;
  }
};
