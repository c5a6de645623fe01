// Copies that bypass the CPU's caches.
//
// An ordinary store first reads its cache line from memory. A whole-span call of large records is
// limited by memory, and writes far more than a cache holds, so those reads are wasted. On a Xeon,
// ML-KEM's encapsulations from host memory are 1.4 times as fast without them.
#pragma once

#include <cstddef>
#include <type_traits>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace gbp::detail {

// A record that is worth streaming, and small enough for a copy of it on the stack.
template <class T>
concept Streamable =
    std::is_trivially_copyable_v<T> && alignof(T) >= 16 && sizeof(T) >= 1024 && sizeof(T) <= 8192;

// Call end_streaming() before another thread or a device reads the copy.
template <Streamable T>
void stream_copy(T& to, const T& from) noexcept {
#ifdef __SSE2__
  // NOLINTBEGIN(portability-simd-intrinsics): C++ has no such store
  for (std::size_t i = 0; i < sizeof(T) / sizeof(__m128i); ++i) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(&to) + i,
                     _mm_load_si128(reinterpret_cast<const __m128i*>(&from) + i));
  }
  // NOLINTEND(portability-simd-intrinsics)
#else
  to = from;
#endif
}

inline void end_streaming() noexcept {
#ifdef __SSE2__
  _mm_sfence();
#endif
}

}  // namespace gbp::detail
