// ML-KEM's transform as a 128 x 128 matrix product on tensor cores, after Wan et al., "A Novel
// High-Performance Implementation of CRYSTALS-Kyber with AI Accelerator" (ESORICS 2022). It is here
// for comparison with the library's butterflies, and wipes no shared memory.
//
// A warp transforms four polynomials at once. Their even and odd coefficients are the eight columns
// of the right-hand side, and both sides are cut into signed bytes.
#pragma once

#include <array>
#include <cstdint>

#include "gbp/crypto/lattice/mlkem/ring.hpp"
#include "gbp/gpu_kernel.cuh"

namespace gbp::bench::tensor {

using detail::Chunk;
using detail::i32;
using detail::u32;
using detail::fips203::q;

using Warp = detail::WaveGroup<32, detail::CudaWave>;
using Poly = detail::fips203::Poly<Warp>;
using Four = std::array<Poly, 4>;

// x is 256 * high + low, where low is x's last byte, taken as signed.
GBP_HD i32 high_part(i32 x) { return (x + 128) >> 8; }

// The left-hand side, as the fragments of mma.m16n8k32. Rows and columns are ordered so that a lane
// finds consecutive coefficients in its share of the right-hand side and of the product.
struct Matrix {
  struct Tile {
    std::array<Chunk, 32> low, high;  // by lane
  };
  std::array<std::array<Tile, 4>, 8> tiles;

  // From entry(row, column), in [0, q).
  void build(auto entry) {
    *this = {};
    for (u32 row = 0; row < 128; ++row) {
      for (u32 column = 0; column < 128; ++column) {
        const i32 value = (entry(row, column) + q / 2) % q - q / 2;
        Tile& tile = tiles[row % 16 / 2][column % 32 / 8];
        const u32 lane = row / 16 * 4 + column / 32;
        const u32 word = column % 8 / 4 * 2 + row % 2;
        tile.low[lane].words[word] |= static_cast<u32>(value & 0xff) << (column % 4 * 8);
        tile.high[lane].words[word] |= static_cast<u32>(high_part(value) & 0xff)
                                       << (column % 4 * 8);
      }
    }
  }
};

struct Matrices {
  Matrix forward;
  Matrix inverse;  // with the division by 128

  void build() {
    std::array<i32, 256> powers{1};
    for (u32 i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 17 % q;
    const auto exponent = [](u32 i, u32 j) {
      u32 reversed = 0;
      for (u32 bit = 0; bit < 7; ++bit) reversed |= (i >> bit & 1) << (6 - bit);
      return (2 * reversed + 1) * j;
    };
    forward.build([&](u32 i, u32 j) { return powers[exponent(i, j) % 256]; });
    inverse.build([&](u32 j, u32 i) { return powers[-exponent(i, j) % 256] * (q - q / 128) % q; });
  }
};

__device__ inline void multiply_add(std::array<i32, 4>& sum, const Chunk& a, u32 b0, u32 b1) {
  asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+r"(sum[0]), "+r"(sum[1]), "+r"(sum[2]), "+r"(sum[3])
      : "r"(a.words[0]), "r"(a.words[1]), "r"(a.words[2]), "r"(a.words[3]), "r"(b0), "r"(b1));
}

// Where a warp changes between a run of each polynomial and the instruction's fragments. A chunk of
// padding keeps the lanes on different banks.
__device__ inline Chunk* meeting_place() {
  __shared__ Chunk places[detail::threads_per_block / 32][4 * 33];
  return places[threadIdx.x / 32];
}

// A lane's 32 bytes of one column, which are the last of each byte_of(coefficient).
__device__ inline std::array<Chunk, 2> to_fragments(const Four& f, auto byte_of) {
  const u32 lane = threadIdx.x % 32;
  Chunk* const place = meeting_place();
  __syncwarp();
  GBP_UNROLL
  for (u32 column = 0; column < 8; ++column) {
    const auto byte = [&](u32 i) { return byte_of(f[column / 2].own[2 * i + column % 2]); };
    place[9 * column + lane / 4].words[lane % 4] = __byte_perm(
        __byte_perm(byte(0), byte(1), 0x40), __byte_perm(byte(2), byte(3), 0x40), 0x5410);
  }
  __syncwarp();
  const Chunk* const own = place + lane / 4 * 9 + lane % 4 * 2;
  return {own[0], own[1]};
}

// The matrix times each polynomial, in [0, q). Requires |x| < 4 if `Small`, and else |x| < 2q.
template <bool Small>
__device__ inline Four transform(const Matrix& matrix, const Four& f) {
  using namespace detail::fips203;
  const u32 lane = threadIdx.x % 32;
  const auto low = to_fragments(f, [](i32 x) { return x; });
  std::array<Chunk, 2> high{};
  if constexpr (!Small) high = to_fragments(f, [](i32 x) { return high_part(x); });
  __syncwarp();

  Chunk* const place = meeting_place();
  GBP_UNROLL
  for (u32 quarter = 0; quarter < 4; ++quarter) {
    Chunk octet{};
    GBP_UNROLL
    for (u32 half = 0; half < 2; ++half) {
      std::array<std::array<i32, 4>, 3> sums{};  // by powers of 256
      GBP_UNROLL
      for (u32 step = 0; step < 4; ++step) {
        const Matrix::Tile& tile = matrix.tiles[2 * quarter + half][step];
        const auto add = [&](u32 power, const Chunk a, const std::array<Chunk, 2>& b) {
          const auto& words = b[step / 2].words;
          multiply_add(sums[power], a, words[step % 2 * 2], words[step % 2 * 2 + 1]);
        };
        add(0, tile.low[lane], low);
        add(1, tile.high[lane], low);
        if constexpr (!Small) add(1, tile.low[lane], high);
        if constexpr (!Small) add(2, tile.high[lane], high);
      }
      GBP_UNROLL
      for (u32 i = 0; i < 4; ++i) {
        const i32 sum = sums[0][i] + 256 * sums[1][i] + 65536 % q * sums[2][i];
        octet.words[2 * half + i / 2] += canonical(Small ? sum : reduce(sum)) << (i % 2 * 16);
      }
    }
    place[lane % 4 * 33 + lane / 4 * 4 + quarter] = octet;
  }
  __syncwarp();

  Four products;
  GBP_UNROLL
  for (u32 i = 0; i < 4; ++i) {
    products[i] = decode<16>(Warp{lane}, reinterpret_cast<const std::uint8_t*>(place + 33 * i));
  }
  return products;
}

}  // namespace gbp::bench::tensor
