// Moving blocks to and from a message, which may start anywhere and end inside a block. Missing
// bytes are read as zeros, and not written.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "gbp/crypto/aes/bits.hpp"
#include "gbp/crypto/util/unaligned.hpp"

namespace gbp::detail::fips197 {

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
