// The product of two small matrices of bytes, which is one instruction of a tensor core.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "gbp/base/lanes.hpp"
#include "gbp/crypto/util/carry.hpp"

namespace gbp::detail {

// A wave multiplies 16 rows of unsigned bytes by 8 columns of signed ones. Both are 16 * Depth
// bytes long, and are spread over the wave as NVIDIA's PTX manual lays down for mma.m16n8k16 and
// k32. Its lanes form 8 quads, and in quad g the lane at place t holds, for each d below Depth:
//
//   rows[d][r]    bytes 16d + 4t to 16d + 4t + 3 of row g + 8r
//   columns[d]    the same bytes of column g
//   sums[r][c]    the sum for row g + 8r and column 2t + c
using RowWords = std::array<u32, 2>;
using TileSums = std::array<std::array<i32, 2>, 2>;

template <std::size_t Depth>
struct TileFactors {
  std::array<RowWords, Depth> rows;
  std::array<u32, Depth> columns;
};

// Adds the product to the sums. The portable twin is for tests on the host.
template <class Wave, std::size_t Depth>
GBP_HD void add_tile_product([[maybe_unused]] Wave wave, PerLane<Wave, TileSums>& sums,
                             const PerLane<Wave, TileFactors<Depth>>& factors) {
  static_assert(Wave::width == 32 && (Depth == 1 || Depth == 2));
#ifdef GBP_PTX
  auto& [top, bottom] = sums[0];
  const auto& [a, b] = factors[0];
  if constexpr (Depth == 2) {
    asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.s8.s32"
        " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+r"(top[0]), "+r"(top[1]), "+r"(bottom[0]), "+r"(bottom[1])
        : "r"(a[0][0]), "r"(a[0][1]), "r"(a[1][0]), "r"(a[1][1]), "r"(b[0]), "r"(b[1]));
  } else {
    asm("mma.sync.aligned.m16n8k16.row.col.s32.u8.s8.s32"
        " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+r"(top[0]), "+r"(top[1]), "+r"(bottom[0]), "+r"(bottom[1])
        : "r"(a[0][0]), "r"(a[0][1]), "r"(b[0]));
  }
#else
  constexpr std::size_t length = 16 * Depth;
  std::array<std::array<std::uint8_t, length>, 16> rows{};
  std::array<std::array<std::int8_t, length>, 8> columns{};
  for (int lane = 0; lane < Wave::width; ++lane) {
    const auto quad = static_cast<std::size_t>(lane / 4);
    for (std::size_t d = 0; d < Depth; ++d) {
      const std::size_t at = 16 * d + 4 * static_cast<std::size_t>(lane % 4);
      __builtin_memcpy(&rows[quad][at], &factors[lane].rows[d][0], 4);
      __builtin_memcpy(&rows[quad + 8][at], &factors[lane].rows[d][1], 4);
      __builtin_memcpy(&columns[quad][at], &factors[lane].columns[d], 4);
    }
  }
  wave.each([&](int lane) {
    for (std::size_t cell = 0; cell < 4; ++cell) {
      const auto& row = rows[static_cast<std::size_t>(lane / 4) + cell / 2 * 8];
      const auto& column = columns[static_cast<std::size_t>(lane % 4) * 2 + cell % 2];
      i32 sum = 0;
      for (std::size_t i = 0; i < length; ++i) sum += row[i] * column[i];
      sums[lane][cell / 2][cell % 2] += sum;
    }
  });
#endif
}

}  // namespace gbp::detail
