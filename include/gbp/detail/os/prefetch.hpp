#pragma once

#include <algorithm>
#include <cstddef>

#include "gbp/detail/os/secret_pages.hpp"

namespace gbp::detail {

// The base of a callback with a `prefetch()`. See Slot::prefetch_callback_target.
struct Prefetches {};

// How many objects ahead a loop prefetches. Large objects use a short distance: with ML-KEM's
// records, that takes a tenth less time on a Xeon.
template <class T>
inline constexpr std::size_t prefetch_distance = sizeof(T) <= 16 * cache_line ? 8 : 2;
inline constexpr std::size_t longest_prefetch = 21 * cache_line;

// Starts moving the front of an object, last written on another core, into this one's cache.
inline void prefetch_for_writing(const void* object, std::size_t size) noexcept {
  for (std::size_t offset = 0; offset < std::min(size, longest_prefetch); offset += cache_line) {
    const char* line = static_cast<const char*>(object) + offset;
#if defined(__x86_64__)
    asm volatile("prefetchw %0" : : "m"(*line));  // without -mprfchw, the builtin fetches it shared
#else
    __builtin_prefetch(line, 1);
#endif
  }
}

template <class T>
void prefetch_for_writing(const T& object) noexcept {
  prefetch_for_writing(static_cast<const void*>(&object), sizeof(T));
}

// The same for an object that will only be read.
template <class T>
void prefetch_for_reading(const T& object) noexcept {
  for (std::size_t offset = 0; offset < std::min(sizeof(T), longest_prefetch);
       offset += cache_line) {
    __builtin_prefetch(reinterpret_cast<const char*>(&object) + offset);
  }
}

}  // namespace gbp::detail
