// AVX-512's two instructions for 52-bit products. Only for files that are compiled for them.
#pragma once

#include <immintrin.h>

#include <cstdint>

namespace gbp::detail::multibuffer {

struct Ifma {
  using Vector [[gnu::vector_size(64)]] = std::uint64_t;

  static __m512i raw(const Vector& lanes) { return __builtin_bit_cast(__m512i, lanes); }
  static void add_low(Vector& sum, const Vector& a, const Vector& b) {
    sum = __builtin_bit_cast(Vector, _mm512_madd52lo_epu64(raw(sum), raw(a), raw(b)));
  }
  static void add_high(Vector& sum, const Vector& a, const Vector& b) {
    sum = __builtin_bit_cast(Vector, _mm512_madd52hi_epu64(raw(sum), raw(a), raw(b)));
  }
};

}  // namespace gbp::detail::multibuffer
