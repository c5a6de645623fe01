// 256-bit integers as eight little-endian limbs. Everything here is constant time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "gbp/base/ct.hpp"
#include "gbp/base/record.hpp"
#include "gbp/crypto/util/carry.hpp"

namespace gbp::detail {

using U256 = std::array<u32, 8>;

// The same in 64-bit words, in which the host keeps a value that it has just computed. Reading that
// back in pieces of another size would wait for the stores to finish.
using Quad = std::array<u64, 4>;

template <class T>
GBP_HD Quad to_quad(const T& thirty_two_bytes) {
  return __builtin_bit_cast(Quad, thirty_two_bytes);
}
GBP_HD U256 to_limbs(const Quad& words) { return __builtin_bit_cast(U256, words); }

struct U512 {
  U256 low;
  U256 high;
};

template <class Tag>
GBP_HD U256 to_limbs(const Bytes<32, Tag>& bytes) {
  return __builtin_bit_cast(U256, bytes);
}

template <class Bytes32>
GBP_HD Bytes32 to_bytes(const U256& limbs) {
  return __builtin_bit_cast(Bytes32, limbs);
}

// The first 32 bytes are `low`.
template <class Tag>
GBP_HD U512 to_limbs(const Bytes<64, Tag>& bytes) {
  return __builtin_bit_cast(U512, bytes);
}

template <class Bytes64>
GBP_HD Bytes64 to_bytes(const U512& limbs) {
  return __builtin_bit_cast(Bytes64, limbs);
}

GBP_HD u64 reverse_bytes(u64 word) {
#ifdef GBP_PTX
  return u64{__byte_perm(static_cast<u32>(word), 0, 0x0123)} << 32 |
         __byte_perm(static_cast<u32>(word >> 32), 0, 0x0123);
#else
  // nvcc takes __builtin_bswap64 without a word, and computes something else.
  word = (word & 0x00ff00ff00ff00ff) << 8 | (word >> 8 & 0x00ff00ff00ff00ff);
  word = (word & 0x0000ffff0000ffff) << 16 | (word >> 16 & 0x0000ffff0000ffff);
  return word << 32 | word >> 32;
#endif
}

// The same 32 bytes in the opposite order, for standards that write numbers big-endian.
GBP_HD Quad reverse_bytes(const Quad& a) {
  return {reverse_bytes(a[3]), reverse_bytes(a[2]), reverse_bytes(a[1]), reverse_bytes(a[0])};
}
GBP_HD U256 reverse_bytes(const U256& a) { return to_limbs(reverse_bytes(to_quad(a))); }

GBP_HD ct::Mask is_zero(const Quad& a) {
  const u64 any = a[0] | a[1] | a[2] | a[3];
  return ct::Mask::is_zero(static_cast<u32>(any | any >> 32));
}

// a += b. Returns the carry, 0 or 1.
GBP_HD u32 add_to(U256& a, const U256& b) {
  AddChain chain;
  GBP_UNROLL
  for (std::size_t i = 0; i < 8; ++i) a[i] = chain.add(a[i], b[i]);
  return chain.add(0, 0);
}

// a -= b. Returns the borrow, 0 or all ones.
GBP_HD u32 subtract_from(U256& a, const U256& b) {
  SubtractChain chain;
  GBP_UNROLL
  for (std::size_t i = 0; i < 8; ++i) a[i] = chain.subtract(a[i], b[i]);
  return chain.subtract(0, 0);
}

GBP_HD ct::Mask is_less(U256 a, const U256& b) {
  return ct::Mask::from_top_bit(subtract_from(a, b));
}

GBP_HD ct::Mask are_equal(U256 a, const U256& b) {
  GBP_UNROLL
  for (std::size_t i = 0; i < 8; ++i) a[i] ^= b[i];
  return ct::all_zero(a);
}

// Requires a public 0 <= bits <= 32.
GBP_HD U256 shift_left(const U256& a, int bits) {
  U256 shifted{};
  GBP_UNROLL
  for (std::size_t i = 0; i < 8; ++i) {
    shifted[i] = static_cast<u32>((u64{a[i]} << 32 | (i > 0 ? a[i - 1] : 0)) >> (32 - bits));
  }
  return shifted;
}

// Requires a public 0 <= bits <= 32.
GBP_HD U256 shift_right(const U256& a, int bits) {
  U256 shifted{};
  GBP_UNROLL
  for (std::size_t i = 0; i < 8; ++i) {
    shifted[i] = static_cast<u32>((u64{i < 7 ? a[i + 1] : 0} << 32 | a[i]) >> bits);
  }
  return shifted;
}

// A 512-bit number as the sum of two, both indexed by limb position. A 64-bit partial product goes
// to the one that matches the parity of its position, where it never straddles another: a row of
// products is then a single chain of wide multiply-adds. odd[0] stays zero.
struct Columns {
  std::array<u32, 16> even;
  std::array<u32, 16> odd;
};

// What a row of products lands on.
enum class Ground : std::uint8_t {
  empty,     // nothing so far
  open_end,  // under its last product at most carries, so that none leaves the row
  full,      // the carry goes to `odd`, where two share a register pair as a later row's open end
};

// Adds a[j] * b at position `offset + j`, for j = first, first + 2, ...
GBP_HD void add_row(Columns& sum, std::size_t offset, const U256& a, std::size_t first, u32 b,
                    Ground ground) {
  auto& limbs = (offset + first) % 2 == 0 ? sum.even : sum.odd;
  AddChain chain;
  std::size_t at = offset + first;
  GBP_UNROLL
  for (std::size_t j = first; j < 8; j += 2, at += 2) {
    if (ground == Ground::empty) {
      multiply(limbs[at], limbs[at + 1], a[j], b);
    } else {
      chain.multiply_add(limbs[at], limbs[at + 1], a[j], b);
    }
  }
  if (ground == Ground::full) sum.odd[at] = chain.add(0, 0);
}

// 64 multiplications. In each round, the row that ends with a[6] lands on limbs that the round
// before filled, and the row that ends with a[7] reaches new ones.
GBP_HD Columns multiply_wide(const U256& a, const U256& b) {
  Columns product{};
  GBP_UNROLL
  for (std::size_t i = 0; i < 8; ++i) {
    add_row(product, i, a, 0, b[i], i == 0 ? Ground::empty : Ground::full);
    add_row(product, i, a, 1, b[i], i == 0 ? Ground::empty : Ground::open_end);
  }
  return product;
}

// Requires a sum below 2^512, as that of a product is.
GBP_HD U512 merge(Columns sum) {
  AddChain chain;
  // This never carries. It makes the chain wait for the last row, where the assembler would start
  // it among unfinished rows and run out of carry flags: a sixth more instructions in a P-256
  // ladder.
  chain.add(sum.even[15], sum.odd[15]);
  GBP_UNROLL
  for (std::size_t i = 1; i < 16; ++i) sum.even[i] = chain.add(sum.even[i], sum.odd[i]);
  return __builtin_bit_cast(U512, sum.even);
}

// 36 multiplications: the products above the diagonal once, doubled, and then the diagonal.
GBP_HD U512 square_wide(const U256& a) {
  Columns above{};
  GBP_UNROLL
  for (std::size_t i = 0; i < 7; ++i) {
    if (i < 6) add_row(above, i, a, i + 2 - i % 2, a[i], i == 0 ? Ground::empty : Ground::full);
    add_row(above, i, a, i + 1 + i % 2, a[i], i == 0 ? Ground::empty : Ground::open_end);
  }

  AddChain chain;
  GBP_UNROLL
  for (std::size_t i = 2; i < 16; ++i) above.odd[i] = chain.add(above.odd[i], above.even[i]);

  std::array<u32, 16> square{};
  GBP_UNROLL
  for (std::size_t i = 1; i < 16; ++i) square[i] = above.odd[i] << 1 | above.odd[i - 1] >> 31;

  u32 high = 0;
  multiply(square[0], high, a[0], a[0]);
  AddChain diagonal;
  square[1] = diagonal.add(square[1], high);
  GBP_UNROLL
  for (std::size_t i = 1; i < 8; ++i) {
    diagonal.multiply_add(square[2 * i], square[2 * i + 1], a[i], a[i]);
  }
  return __builtin_bit_cast(U512, square);
}

}  // namespace gbp::detail
