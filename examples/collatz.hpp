// An operation of your own: what callers send and get, and the kernel in between.
#pragma once

#include <gbp/concepts.hpp>
#include <string_view>

#include "collatz_kernel.hpp"

struct Collatz {
  static constexpr std::string_view name = "collatz";
  static constexpr gbp::Dependency dependency = gbp::Dependency::full;  // nothing to precompute
  using Kernel = CollatzKernel;
  using Request = Kernel::In;
  using Response = Kernel::Out;

  // Optional. A channel must pass this before it serves.
  struct SelfTest {
    static void pack(Request& start, gbp::Packer& /*packer*/) { start = 27; }
    static bool check(Response steps, gbp::Unpacker /*unpacker*/) { return steps == 111; }
    static void pack_bad(Request& start, gbp::Packer& /*packer*/) { start = 0; }
    // For the conformance suite alone.
    static void vary(Request& start, gbp::Packer& /*packer*/, unsigned n) { start += n; }
  };
};
static_assert(gbp::Operation<Collatz>);
