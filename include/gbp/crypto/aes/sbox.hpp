// The AES S-box as a circuit, for 32 bytes at once.
#pragma once

#include <array>
#include <cstddef>

#include "gbp/crypto/util/gate.hpp"

namespace gbp::detail::fips197 {

// Word b holds bit b of each of 32 bytes.
using Planes = std::array<u32, 8>;

// FIPS 197, 5.1.1. Each line has at most three inputs, and so is one instruction on an NVIDIA card.
//
// It began as the 115 gates of Boyar and Peralta ("A new combinational logic minimization technique
// with applications to cryptology", 2010), of which nvcc makes about 90 instructions. A random
// search that rewires one gate at a time brought that to 66. A test tries all 256 bytes.
GBP_HD Planes substitute(const Planes& bytes) {
  using namespace gate_inputs;
  const auto [x0, x1, x2, x3, x4, x5, x6, x7] = bytes;
  const u32 t0 = x4 ^ ~x7;
  const u32 t1 = x4 ^ x2;
  const u32 t2 = x1 ^ ~x7;
  const u32 t3 = gate<(a ^ b ^ c)>(t0, x1, x3);
  const u32 t4 = t1 ^ t2;
  const u32 t5 = t1 ^ t0;
  const u32 t6 = gate<(a ^ b ^ c)>(t3, x6, x5);
  const u32 t7 = gate<(a ^ b ^ c)>(t4, x1, x5);
  const u32 t8 = t3 ^ x0;
  const u32 t9 = t6 ^ t7;
  const u32 t10 = gate<(a ^ b ^ c)>(t6, x7, t8);
  const u32 t11 = t3 ^ t7;
  const u32 t12 = t9 ^ x0;
  const u32 t13 = t0 ^ (t9 | t0);
  const u32 t14 = t10 ^ t0;
  const u32 t15 = gate<(a ^ (b & ~c))>(t13, t1, t7);
  const u32 t16 = gate<(a ^ b ^ (c | a))>(t3, t12, t4);
  const u32 t17 = t14 ^ ~t4;
  const u32 t18 = gate<((a | b) ^ ~c)>(t6, t5, t13);
  const u32 t19 = gate<(a ^ b ^ c)>(t16, t15, t0);
  const u32 t20 = gate<(a ^ b ^ (c & a))>(t11, t18, t2);
  const u32 t21 = gate<(a ^ b ^ (c | b))>(t15, t12, t2);
  const u32 t22 = gate<(a ^ b ^ c)>(t18, t5, t16);
  const u32 t23 = gate<(a ^ (b | ~c))>(t19, t8, t17);
  const u32 t24 = gate<(a ^ (b | c))>(t20, t12, t10);
  const u32 t25 = gate<(a ^ b ^ (c | a))>(t10, t21, x7);
  const u32 t26 = gate<(a ^ b ^ (c | a))>(t25, t24, t23);
  const u32 t27 = gate<(a ^ b ^ c)>(t26, t11, t22);
  const u32 t28 = gate<(~a ^ (b & c))>(t27, t14, x0);
  const u32 t29 = gate<(a ^ (b | (a ^ ~c)))>(t23, t26, t28);
  const u32 t30 = gate<((a | b) ^ (c & (a ^ b)))>(t24, t28, t25);
  const u32 t31 = t29 ^ t30;
  const u32 t32 = gate<(a ^ (b & c))>(t25, t28, t31);
  const u32 t33 = t31 | t0;
  const u32 t34 = gate<(a ^ (b | (c & a)))>(t24, t32, t23);
  const u32 t35 = gate<(a ^ b ^ c)>(t28, t32, t23);
  const u32 t36 = t34 ^ t30;
  const u32 t37 = t35 ^ t31;
  const u32 t38 = t36 ^ t37;
  const u32 t39 = t11 & ~t38;
  const u32 t40 = t29 ^ ~t38;
  const u32 t41 = gate<((a | b) ^ ~c)>(t3, t36, t39);
  const u32 t42 = gate<(a ^ (b & ~c))>(t39, t9, t35);
  const u32 t43 = gate<(a ^ (a | (b ^ c)))>(t40, x7, t10);
  const u32 t44 = gate<(a ^ (b & c))>(t41, x0, t30);
  const u32 t45 = gate<(a ^ (b & c))>(t43, t37, t1);
  const u32 t46 = gate<(a ^ b ^ (c | a))>(t6, t42, t37);
  const u32 t47 = gate<(a ^ b ^ (c | a))>(t29, t44, t12);
  const u32 t48 = gate<(a ^ b ^ c)>(t44, t42, t39);
  const u32 t49 = gate<((a | b) ^ ~c)>(t7, t31, t48);
  const u32 t50 = gate<(a ^ b ^ c)>(t33, t49, t45);
  const u32 t51 = gate<(~a ^ (b | c))>(t50, t38, t2);
  const u32 t52 = gate<(a ^ b ^ c)>(t51, t47, t43);
  const u32 t53 = gate<(a ^ (b | ~c))>(t51, t29, t10);
  const u32 s1 = gate<(a ^ (b & ~c))>(t52, x1, t40);
  const u32 t54 = gate<(~a ^ (b | c))>(t53, t34, t17);
  const u32 t55 = gate<(a ^ b ^ c)>(t46, t53, t45);
  const u32 s0 = gate<(a ^ b ^ c)>(t49, s1, t43);
  const u32 s2 = gate<(a ^ b ^ (c | b))>(t54, t14, t30);
  const u32 t56 = gate<(a ^ b ^ c)>(t54, t55, t33);
  const u32 s5 = gate<(a ^ (b | c))>(t55, t5, t35);
  const u32 s7 = gate<(a ^ (b | c))>(t56, t4, t36);
  const u32 t57 = gate<(a ^ b ^ c)>(s7, t46, t41);
  const u32 s4 = gate<(~a ^ (b | c))>(t57, t34, t8);
  const u32 s3 = s4 ^ t47;
  const u32 s6 = gate<(a ^ b ^ ~c)>(t43, t46, s4);
  return {s0, s1, s2, s3, s4, s5, s6, s7};
}

// The inverse of the S-box's affine map.
GBP_HD Planes undo_affine_map(const Planes& bytes) {
  using namespace gate_inputs;
  Planes undone{};
  GBP_UNROLL_EVERYWHERE
  for (std::size_t i = 0; i < 8; ++i) {
    const u32 x = bytes[(i + 2) % 8];
    const u32 y = bytes[(i + 5) % 8];
    const u32 z = bytes[(i + 7) % 8];
    undone[i] = i == 0 || i == 2 ? gate<(~a ^ b ^ c)>(x, y, z) : xor3(x, y, z);
  }
  return undone;
}

// FIPS 197, 5.3.2. Inversion is the S-box without its affine map.
GBP_HD Planes unsubstitute(const Planes& bytes) {
  return undo_affine_map(substitute(undo_affine_map(bytes)));
}

}  // namespace gbp::detail::fips197
