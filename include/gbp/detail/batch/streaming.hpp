// Copies that bypass the CPU's caches.
//
// An ordinary store first reads its cache line from memory. A whole-span call of large records is
// limited by memory, and writes far more than a cache holds, so those reads are wasted. On a Xeon,
// ML-KEM's encapsulations from host memory are 1.4 times as fast without them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "gbp/detail/os/secret_pages.hpp"

namespace gbp::detail {

// The fewest bytes that are worth streaming.
inline constexpr std::size_t shortest_streamed = 1024;

// A record that is worth streaming, and small enough for a copy of it on the stack.
template <class T>
concept Streamable = std::is_trivially_copyable_v<T> && alignof(T) >= 16 &&
                     sizeof(T) >= shortest_streamed && sizeof(T) <= 8192;

// Call end_streaming() before another thread or a device reads the copy.
//
// `upcoming` is what the caller will soon read. It is prefetched a line at a time between the
// stores, so that memory is read and written at once. It goes only to the second-level cache, which
// can have more lines on their way than the first.
template <Streamable T>
void stream_copy(T& to, const T& from, std::span<const std::byte> upcoming = {}) noexcept {
  std::size_t prefetched = 0;
  const auto prefetch_line = [&] {
    __builtin_prefetch(&upcoming[prefetched], 0, 2);
    prefetched += cache_line;
  };
#ifdef __SSE2__
  // NOLINTBEGIN(portability-simd-intrinsics): C++ has no such store
  for (std::size_t i = 0; i < sizeof(T) / sizeof(__m128i); ++i) {
    if (i % (cache_line / sizeof(__m128i)) == 0 && prefetched < upcoming.size()) prefetch_line();
    _mm_stream_si128(reinterpret_cast<__m128i*>(&to) + i,
                     _mm_load_si128(reinterpret_cast<const __m128i*>(&from) + i));
  }
  // NOLINTEND(portability-simd-intrinsics)
#else
  to = from;
#endif
  while (prefetched < upcoming.size()) prefetch_line();
}

// The same for bytes at any address. Only whole cache lines bypass the cache. With a null `from`,
// it writes zeros.
inline void stream_bytes(std::span<std::uint8_t> to, const std::uint8_t* from) noexcept {
  const auto store = [&](std::size_t first, std::size_t end) {
    if (from == nullptr) {
      std::ranges::fill(to.subspan(first, end - first), 0);
    } else {
      std::copy(from + first, from + end, to.data() + first);
    }
  };
  std::size_t done = 0;
#ifdef __SSE2__
  done = std::min((0 - reinterpret_cast<std::uintptr_t>(to.data())) % cache_line, to.size());
  store(0, done);
  // NOLINTBEGIN(portability-simd-intrinsics): C++ has no such store
  for (const std::size_t end = to.size() - (to.size() - done) % cache_line; done != end;
       done += sizeof(__m128i)) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(&to[done]),
                     from == nullptr
                         ? _mm_setzero_si128()
                         : _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done)));
  }
  // NOLINTEND(portability-simd-intrinsics)
#endif
  store(done, to.size());
}

inline void end_streaming() noexcept {
#ifdef __SSE2__
  _mm_sfence();
#endif
}

}  // namespace gbp::detail
