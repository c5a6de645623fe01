// Helpers for writing the steps of a load.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "support/load.hpp"

namespace gbp::support {

// Moves a value into a shared pointer, because a Step must be copyable and OpenSSL's handles are
// not.
template <class T>
std::shared_ptr<T> share(T owned) {
  return std::make_shared<T>(std::move(owned));
}

// Makes 256 test cases with make_case(reference), where `reference` is unmodified OpenSSL. Each
// loop of the load then gets the step that make_loop() makes of the next case in turn.
template <class MakeCase, class MakeLoop>
MakeStep steps_over_cases(const MakeCase& make_case, const MakeLoop& make_loop) {
  const Library reference;
  const auto cases = std::make_shared<std::vector<decltype(make_case(reference))>>();
  while (cases->size() < 256) cases->push_back(make_case(reference));
  return [cases, make_loop, next = std::make_shared<std::atomic<std::size_t>>(0)]() -> Step {
    return make_loop((*cases)[next->fetch_add(1) % cases->size()]);
  };
}

}  // namespace gbp::support
