#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "support/load.hpp"

namespace gbp::support {

// A Step must be copyable, and OpenSSL's handles are not.
template <class T>
std::shared_ptr<T> share(T owned) {
  return std::make_shared<T>(std::move(owned));
}

// Makes 256 cases with the default provider's help, and deals them out to the loops in turn.
template <class MakeCase, class MakeLoop>
MakeStep deal_out(const MakeCase& make_case, const MakeLoop& make_loop) {
  const Library stock;
  const auto cases = std::make_shared<std::vector<decltype(make_case(stock))>>();
  while (cases->size() < 256) cases->push_back(make_case(stock));
  return [cases, make_loop, next = std::make_shared<std::atomic<std::size_t>>(0)]() -> Step {
    return make_loop((*cases)[next->fetch_add(1) % cases->size()]);
  };
}

}  // namespace gbp::support
