// Launches every secret kernel, and the planted leaks, with the secrets that its argument names:
// zeros, ones or random. test_card.py runs it under Nsight Compute.

#include <algorithm>
#include <cstddef>
#include <exception>
#include <iostream>
#include <random>
#include <string_view>

#include "gbp/cuda.hpp"
#include "leaks.hpp"
#include "subjects.hpp"

int main(int argc, char** argv) try {
  using namespace gbp::test;
  gbp::Cuda gpu{{.in_place_bytes = 0}};
  if (gpu.start().status() == gbp::Status::no_device) {
    std::cout << gpu.last_error() << '\n';
    return 77;
  }

  const std::string_view pattern = argc == 2 ? argv[1] : "random";
  std::mt19937 random{std::random_device{}()};
  const Secrets secrets{[&](std::span<std::byte> bytes) {
    std::ranges::generate(bytes, [&] { return static_cast<std::byte>(random()); });
    if (pattern != "random")
      std::ranges::fill(bytes, pattern == "ones" ? ~std::byte{} : std::byte{});
  }};
  constexpr std::uint32_t items = 256;
  const auto ignore = [](std::span<const std::byte>) {};
  BuiltinSecretKernels::run(gpu, items, secrets, ignore);
  run_both_shapes<LeakByBranch>(gpu, items, secrets, ignore);
  run_both_shapes<LeakByAddress>(gpu, items, secrets, ignore);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
