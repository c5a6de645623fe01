#pragma once

#include <atomic>
#include <memory>

#include "gbp/detail/os/process.hpp"

namespace gbp::detail {

// The one Table in host memory, built on first use. Throws std::bad_alloc.
template <class Table>
const Table& built_table() {
  static constinit std::atomic<Table*> table{nullptr};
  return publish_once(table, [] {
    auto built = std::make_unique<Table>();
    built->build();
    return built;
  });
}

}  // namespace gbp::detail
