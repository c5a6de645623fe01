// Three-input logic gates on whole words, for bitsliced circuits. An NVIDIA card computes any of
// them in one LOP3 instruction. They are written out because nvcc regroups a circuit of plain
// operators into more instructions.
#pragma once

#include "gbp/crypto/util/carry.hpp"

namespace gbp::detail {

// A formula in these is its own truth table, as in gate<a ^ (b & ~c)>(x, y, z).
namespace gate_inputs {
inline constexpr u32 a = 0xf0;
inline constexpr u32 b = 0xcc;
inline constexpr u32 c = 0xaa;
}  // namespace gate_inputs

// A gate of two words, whose truth table has four bits, in algebraic normal form.
template <u32 Table>
GBP_HD u32 gate(u32 y, u32 z) {
  constexpr u32 by_y = Table ^ Table >> 2;
  constexpr auto all = [](u32 bits) { return 0U - (bits & 1); };
  return all(Table) ^ (z & all(Table ^ Table >> 1)) ^
         (y & (all(by_y) ^ (z & all(by_y ^ by_y >> 1))));
}

template <u32 Table>
GBP_HD u32 gate(u32 x, u32 y, u32 z) {
#ifdef GBP_PTX
  u32 result = 0;
  asm("lop3.b32 %0, %1, %2, %3, %4;" : "=r"(result) : "r"(x), "r"(y), "r"(z), "n"(Table & 0xff));
  return result;
#else
  return gate<(Table & 0xf)>(y, z) ^ (x & gate<((Table ^ Table >> 4) & 0xf)>(y, z));
#endif
}

GBP_HD u32 xor3(u32 x, u32 y, u32 z) {
  using namespace gate_inputs;
  return gate<(a ^ b ^ c)>(x, y, z);
}

// The mask's bits from one word, and the rest from the other.
template <u32 Mask>
GBP_HD u32 blend(u32 if_set, u32 if_clear) {
  using namespace gate_inputs;
  return gate<((a & c) | (b & ~c))>(if_set, if_clear, Mask);
}

}  // namespace gbp::detail
