#pragma once

#include <pthread.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "testing.hpp"

namespace gbp::test {

// Whether the deepest thing that work() does on its stack is a wipe, but for the call that makes
// it.
template <class Work>
bool wipes_all_its_stack(Work work) {
  static constexpr std::uint8_t paint = 0xa5;
  std::vector<std::uint8_t> stack(1U << 21, paint);
  work();  // the dynamic linker uses stack too, the first time
  const auto start = [](void* given) -> void* {
    (*static_cast<Work*>(given))();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_t thread{};
  ::pthread_attr_init(&attributes);
  ::pthread_attr_setstack(&attributes, stack.data(), stack.size());
  REQUIRE(::pthread_create(&thread, &attributes, start, &work) == 0);
  ::pthread_join(thread, nullptr);
  ::pthread_attr_destroy(&attributes);

  const auto deepest = std::ranges::find_if(stack, [](std::uint8_t byte) { return byte != paint; });
  return std::all_of(deepest + 512, deepest + 4096, [](std::uint8_t byte) { return byte == 0; });
}

}  // namespace gbp::test
