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
    const char* line = reinterpret_cast<const char*>(&object) + offset;
#if defined(__x86_64__)
    asm volatile("prefetchw %0" : : "m"(*line));  // without -mprfchw, the builtin fetches it shared
#else
    __builtin_prefetch(line, 1);
#endif
  }
}

}  // namespace gbp::detail
