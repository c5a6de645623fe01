#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <future>
#include <vector>

#include "support/load.hpp"

namespace gbp::support {

// Calls body(library, index) for each index below `count`, on all cores, each of which has a
// library with the default provider alone. Rethrows what a call throws.
inline void on_all_cores(std::size_t count,
                         const std::function<void(const Library&, std::size_t)>& body) {
  std::atomic<std::size_t> next{0};
  std::vector<std::future<void>> threads(all_cores());
  for (auto& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      const Library reference;
      for (std::size_t i = next++; i < count; i = next++) body(reference, i);
    });
  }
  for (auto& thread : threads) thread.get();
}

}  // namespace gbp::support
