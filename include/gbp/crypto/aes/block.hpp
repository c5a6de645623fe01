// AES's blocks: the orders in which it keeps their bits, and moving them to and from a message.
// Each change of order is its own inverse.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "gbp/crypto/util/gate.hpp"
#include "gbp/crypto/util/memory.hpp"

namespace gbp::detail::fips197 {

inline constexpr u32 block_size = 16;

// As in memory: word c is column c, and its byte r is row r.
using Block = std::array<u32, 4>;

// One block, sliced. Byte c of each word is column c. In word j its low nibble has bit j of the
// four rows, and its high nibble bit j + 4.
struct alignas(16) Sliced {
  std::array<u32, 4> words;
};

GBP_HD Block operator^(const Block& a, const Block& b) {
  return {a[0] ^ b[0], a[1] ^ b[1], a[2] ^ b[2], a[3] ^ b[3]};
}

// Each byte becomes all ones or all zeros, as its bit number `bit` is.
GBP_HD u32 broadcast_bit(u32 bytes, std::size_t bit) {
#ifdef GBP_PTX
  u32 masks = 0;
  asm("prmt.b32 %0, %1, 0, 0xba98;" : "=r"(masks) : "r"(bytes << (7 - bit)));
  return masks;
#else
  return (bytes >> bit & 0x01010101) * 0xff;
#endif
}

// Takes both words as pairs of fields of `Width` bits, and trades each high field of `a` for the
// low one of `b`.
template <u32 Width>
GBP_HD void trade(u32& a, u32& b) {
  const u32 old = a;
#ifdef GBP_PTX
  if constexpr (Width >= 8) {
    a = __byte_perm(old, b, Width == 8 ? 0x6240 : 0x5410);
    b = __byte_perm(old, b, Width == 8 ? 0x7351 : 0x7632);
    return;
  }
#endif
  constexpr u32 low_fields = ~0U / ((1U << Width) + 1);
  a = blend<low_fields>(old, b << Width);
  b = blend<low_fields>(old >> Width, b);
}

// Transposes each N by N square of `Width`-bit fields that lies across the N words.
template <u32 Width, std::size_t N, u32 Distance = 1>
GBP_HD std::array<u32, N> transpose(std::array<u32, N> words) {
  if constexpr (Distance == N) {
    return words;
  } else {
    GBP_UNROLL_EVERYWHERE
    for (std::size_t i = 0; i < N; ++i) {
      if ((i & Distance) == 0) trade<Width * Distance>(words[i], words[i | Distance]);
    }
    return transpose<Width, N, 2 * Distance>(words);
  }
}

GBP_HD Sliced slice(const Block& block) { return {transpose<1>(transpose<8>(block))}; }
GBP_HD Block unslice(const Sliced& sliced) { return transpose<8>(transpose<1>(sliced.words)); }

// The block's bytes in the opposite order, which makes a big-endian number four limbs.
GBP_HD Block reversed(const Block& block) {
  Block limbs{};
  GBP_UNROLL_EVERYWHERE
  for (std::size_t i = 0; i < 4; ++i) {
    const u32 word = block[3 - i];
#ifdef GBP_PTX
    limbs[i] = __byte_perm(word, 0, 0x0123);
#else
    limbs[i] = word << 24 | (word & 0xff00) << 8 | (word >> 8 & 0xff00) | word >> 24;
#endif
  }
  return limbs;
}

// ---- Moving blocks to and from a message, which may start anywhere and end inside a block.
// Missing bytes are read as zeros, and not written.

using Input = std::span<const u8>;
using Output = std::span<u8>;

// Requires a size that leaves room to round up in 32 bits.
GBP_HD u32 blocks_in(Input bytes) {
  return (static_cast<u32>(bytes.size()) + block_size - 1) / block_size;
}

GBP_HD_CALLED Block load_block(Input bytes, u32 offset) {
  return load_words<4>(bytes_from(bytes, offset));
}
GBP_HD_CALLED void store_block(Output bytes, u32 offset, Block block) {
  store_words(bytes_from(bytes, offset), block);
}

GBP_HD bool is_aligned_up_to(Input bytes, u32 end) {
  return end <= static_cast<u32>(bytes.size()) &&
         reinterpret_cast<std::uintptr_t>(bytes.data()) % block_size == 0;
}

// N blocks, `Stride` bytes apart. The offset and the stride are multiples of a block.
template <std::size_t N, u32 Stride = block_size>
GBP_HD std::array<Block, N> load_blocks(Input bytes, u32 offset) {
  std::array<Block, N> blocks{};
  if (is_aligned_up_to(bytes, offset + u32{N - 1} * Stride + block_size)) {
    GBP_UNROLL
    for (std::size_t i = 0; i < N; ++i) {
      blocks[i] = load_word<Chunk>(bytes.data() + offset + i * Stride).words;
    }
  } else {
    GBP_UNROLL
    for (u32 i = 0; i < N; ++i) blocks[i] = load_block(bytes, offset + i * Stride);
  }
  return blocks;
}

template <std::size_t N, u32 Stride = block_size>
GBP_HD void store_blocks(Output bytes, u32 offset, const std::array<Block, N>& blocks) {
  if (is_aligned_up_to(bytes, offset + u32{N - 1} * Stride + block_size)) {
    GBP_UNROLL
    for (std::size_t i = 0; i < N; ++i) {
      store_word(bytes.data() + offset + i * Stride, Chunk{blocks[i]});
    }
  } else {
    GBP_UNROLL
    for (u32 i = 0; i < N; ++i) store_block(bytes, offset + i * Stride, blocks[i]);
  }
}

}  // namespace gbp::detail::fips197
