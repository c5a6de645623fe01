// Unsigned integers of a few hundred bits that one lane holds in registers: conversions, addition,
// shifts, and full products. Everything here is constant time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "gbp/base/ct.hpp"
#include "gbp/base/record.hpp"
#include "gbp/crypto/util/carry.hpp"

namespace gbp::detail {

// N limbs of 32 bits, the lowest first. N is even.
template <std::size_t N>
using UInt = std::array<u32, N>;

// A number of twice that size, such as a product.
template <std::size_t N>
struct DoubleUInt {
  UInt<N> low;
  UInt<N> high;
};

using U256 = UInt<8>;
using U512 = DoubleUInt<8>;

// A UInt<2 * W> as 64-bit words. The host keeps a value that it has just computed in this form,
// because reading it back in pieces of another size would wait for the stores to finish.
template <std::size_t W>
using Words64 = std::array<u64, W>;

template <class T>
GBP_HD auto to_words64(const T& limbs_or_bytes) {
  return __builtin_bit_cast(Words64<sizeof(T) / 8>, limbs_or_bytes);
}
template <std::size_t W>
GBP_HD UInt<2 * W> to_limbs(const Words64<W>& words) {
  return __builtin_bit_cast(UInt<2 * W>, words);
}

// These three convert little-endian strings.
template <class Tag>
GBP_HD U256 to_limbs(const Bytes<32, Tag>& bytes) {
  return __builtin_bit_cast(U256, bytes);
}
template <class Tag>
GBP_HD U512 to_limbs(const Bytes<64, Tag>& bytes) {
  return __builtin_bit_cast(U512, bytes);
}
template <class String, class Number>
GBP_HD String to_bytes(const Number& limbs) {
  return __builtin_bit_cast(String, limbs);
}

GBP_HD u64 reverse_bytes(u64 word) {
#ifdef GBP_PTX
  return u64{__byte_perm(static_cast<u32>(word), 0, 0x0123)} << 32 |
         __byte_perm(static_cast<u32>(word >> 32), 0, 0x0123);
#else
  // nvcc accepts __builtin_bswap64 with no warning, but computes something else.
  word = (word & 0x00ff00ff00ff00ff) << 8 | (word >> 8 & 0x00ff00ff00ff00ff);
  word = (word & 0x0000ffff0000ffff) << 16 | (word >> 16 & 0x0000ffff0000ffff);
  return word << 32 | word >> 32;
#endif
}

// The same bytes in the opposite order, for standards that write numbers big-endian.
template <std::size_t W>
GBP_HD Words64<W> reverse_bytes(const Words64<W>& a) {
  Words64<W> reversed{};
  GBP_UNROLL_EVERYWHERE
  for (std::size_t i = 0; i < W; ++i) reversed[i] = reverse_bytes(a[W - 1 - i]);
  return reversed;
}
template <std::size_t N>
GBP_HD UInt<N> reverse_bytes(const UInt<N>& a) {
  return to_limbs(reverse_bytes(to_words64(a)));
}

template <std::size_t W>
GBP_HD ct::Mask is_zero(const Words64<W>& a) {
  u64 any = 0;
  GBP_UNROLL_EVERYWHERE
  for (std::size_t i = 0; i < W; ++i) any |= a[i];
  return ct::Mask::is_zero(static_cast<u32>(any | any >> 32));
}

// a += b. Returns the carry, 0 or 1.
template <std::size_t N>
GBP_HD u32 add_to(UInt<N>& a, const UInt<N>& b) {
  AddChain chain;
  GBP_UNROLL
  for (std::size_t i = 0; i < N; ++i) a[i] = chain.add(a[i], b[i]);
  return chain.add(0, 0);
}

// a -= b. Returns the borrow, 0 or all ones.
template <std::size_t N>
GBP_HD u32 subtract_from(UInt<N>& a, const UInt<N>& b) {
  SubtractChain chain;
  GBP_UNROLL
  for (std::size_t i = 0; i < N; ++i) a[i] = chain.subtract(a[i], b[i]);
  return chain.subtract(0, 0);
}

template <std::size_t N>
GBP_HD ct::Mask is_less(UInt<N> a, const UInt<N>& b) {
  return ct::Mask::from_top_bit(subtract_from(a, b));
}

template <std::size_t N>
GBP_HD ct::Mask are_equal(UInt<N> a, const UInt<N>& b) {
  GBP_UNROLL
  for (std::size_t i = 0; i < N; ++i) a[i] ^= b[i];
  return ct::all_zero(a);
}

// Both shifts require a public 0 <= bits <= 32.
template <std::size_t N>
GBP_HD UInt<N> shift_left(const UInt<N>& a, int bits) {
  UInt<N> shifted{};
  GBP_UNROLL
  for (std::size_t i = 0; i < N; ++i) {
    shifted[i] = static_cast<u32>((u64{a[i]} << 32 | (i > 0 ? a[i - 1] : 0)) >> (32 - bits));
  }
  return shifted;
}
template <std::size_t N>
GBP_HD UInt<N> shift_right(const UInt<N>& a, int bits) {
  UInt<N> shifted{};
  GBP_UNROLL
  for (std::size_t i = 0; i < N; ++i) {
    shifted[i] = static_cast<u32>((u64{i < N - 1 ? a[i + 1] : 0} << 32 | a[i]) >> bits);
  }
  return shifted;
}

// A product in the making, as the sum of two numbers that are both indexed by limb position. Each
// 64-bit partial product is added to `even` or `odd` by the parity of its position. It then never
// straddles two others, so a row of products is one chain of wide multiply-adds. odd[0] stays zero.
template <std::size_t N>
struct Columns {
  UInt<2 * N> even;
  UInt<2 * N> odd;
};

// How add_row treats the limbs that it writes.
enum class RowMode : std::uint8_t {
  overwrite,  // they hold nothing yet
  add,        // the top two hold at most a carry each, so the row cannot overflow
  // The row may overflow. Its carry always goes to `odd`, where the carries of two rows make up the
  // top register pair of a later `add` row.
  add_and_carry,
};

// Adds a[j] * b at position `offset + j`, for j = first, first + 2, ...
template <std::size_t N>
GBP_HD void add_row(Columns<N>& sum, std::size_t offset, const UInt<N>& a, std::size_t first, u32 b,
                    RowMode mode) {
  auto& limbs = (offset + first) % 2 == 0 ? sum.even : sum.odd;
  AddChain chain;
  std::size_t at = offset + first;
  GBP_UNROLL
  for (std::size_t j = first; j < N; j += 2, at += 2) {
    if (mode == RowMode::overwrite) {
      multiply(limbs[at], limbs[at + 1], a[j], b);
    } else {
      chain.multiply_add(limbs[at], limbs[at + 1], a[j], b);
    }
  }
  if (mode == RowMode::add_and_carry) sum.odd[at] = chain.add(0, 0);
}

// N^2 multiplications. For each limb of b, the row that ends with a[N - 2] is added to limbs that
// earlier rows have filled, and the row that ends with a[N - 1] reaches new ones.
template <std::size_t N>
GBP_HD Columns<N> multiply_wide(const UInt<N>& a, const UInt<N>& b) {
  Columns<N> product{};
  GBP_UNROLL
  for (std::size_t i = 0; i < N; ++i) {
    add_row(product, i, a, 0, b[i], i == 0 ? RowMode::overwrite : RowMode::add_and_carry);
    add_row(product, i, a, 1, b[i], i == 0 ? RowMode::overwrite : RowMode::add);
  }
  return product;
}

// even + odd. Requires that sum to fit 2N limbs, as a product does.
template <std::size_t N>
GBP_HD DoubleUInt<N> merge(Columns<N> sum) {
  AddChain chain;
  // This addition never carries, and is here only to make the chain depend on the last row. Without
  // it ptxas starts the chain among unfinished rows and runs out of carry flags, which adds a sixth
  // to the instructions of a P-256 ladder.
  chain.add(sum.even[2 * N - 1], sum.odd[2 * N - 1]);
  GBP_UNROLL
  for (std::size_t i = 1; i < 2 * N; ++i) sum.even[i] = chain.add(sum.even[i], sum.odd[i]);
  return __builtin_bit_cast(DoubleUInt<N>, sum.even);
}

// N(N + 1)/2 multiplications: the products above the diagonal once, doubled, and then the diagonal.
template <std::size_t N>
GBP_HD DoubleUInt<N> square_wide(const UInt<N>& a) {
  Columns<N> above{};
  GBP_UNROLL
  for (std::size_t i = 0; i < N - 1; ++i) {
    if (i < N - 2) {
      add_row(above, i, a, i + 2 - i % 2, a[i],
              i == 0 ? RowMode::overwrite : RowMode::add_and_carry);
    }
    add_row(above, i, a, i + 1 + i % 2, a[i], i == 0 ? RowMode::overwrite : RowMode::add);
  }

  AddChain chain;
  GBP_UNROLL
  for (std::size_t i = 2; i < 2 * N; ++i) above.odd[i] = chain.add(above.odd[i], above.even[i]);

  UInt<2 * N> square{};
  GBP_UNROLL
  for (std::size_t i = 1; i < 2 * N; ++i) square[i] = above.odd[i] << 1 | above.odd[i - 1] >> 31;

  u32 high = 0;
  multiply(square[0], high, a[0], a[0]);
  AddChain diagonal;
  square[1] = diagonal.add(square[1], high);
  GBP_UNROLL
  for (std::size_t i = 1; i < N; ++i) {
    diagonal.multiply_add(square[2 * i], square[2 * i + 1], a[i], a[i]);
  }
  return __builtin_bit_cast(DoubleUInt<N>, square);
}

// A modulus is a type with `static constexpr UInt<N> value()`. This is its N.
template <class Modulus>
inline constexpr std::size_t limb_count = sizeof(Modulus::value()) / sizeof(u32);

// A number of the same size as the modulus.
template <class Modulus>
using UIntFor = UInt<limb_count<Modulus>>;

}  // namespace gbp::detail
