#pragma once

#include <algorithm>
#include <cstddef>

#include "gbp/detail/secret_pages.hpp"

namespace gbp::detail {

// Starts moving the front of an object, last written on another core, into this one's cache.
template <class T>
void prefetch_for_writing(const T& object) noexcept {
  constexpr std::size_t front = std::min(sizeof(T), 4 * cache_line);
  for (std::size_t offset = 0; offset < front; offset += cache_line) {
    __builtin_prefetch(reinterpret_cast<const char*>(&object) + offset, 1);
  }
}

}  // namespace gbp::detail
