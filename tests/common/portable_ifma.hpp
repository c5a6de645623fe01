#pragma once

#include <cstdint>

namespace gbp::test {

// A portable twin of the two instructions that the multi-buffer back end's own arithmetic uses.
struct PortableIfma {
  using Vector [[gnu::vector_size(64)]] = std::uint64_t;
  static inline bool overflowed = false;  // the instructions would drop an operand's top bits

  static void add(Vector& sum, const Vector& a, const Vector& b, unsigned shift) {
    for (int lane = 0; lane < 8; ++lane) {
      overflowed |= (a[lane] | b[lane]) >> 52 != 0;
      sum[lane] += static_cast<std::uint64_t>(__uint128_t{a[lane]} * b[lane] >> shift) << 12 >> 12;
    }
  }
  static void add_low(Vector& sum, const Vector& a, const Vector& b) { add(sum, a, b, 0); }
  static void add_high(Vector& sum, const Vector& a, const Vector& b) { add(sum, a, b, 52); }
};

}  // namespace gbp::test
