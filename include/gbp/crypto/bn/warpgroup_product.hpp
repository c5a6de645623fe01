// The matrix product of Hopper's tensor cores (sm_90a). Four waves, called a warpgroup, ask for it
// together. Each gives 16 rows from its registers, and all use one matrix in shared memory.
#pragma once

#include <array>
#include <cstddef>

#include "gbp/crypto/bn/tile_product.hpp"

namespace gbp::detail {

inline constexpr u32 waves_in_warpgroup = 4;

// Eight columns of a matrix, which are 16 * Depth bytes long: by d, and then by lane, as
// tile_product.hpp lays out `columns`.
template <std::size_t Depth>
struct alignas(128) SharedColumns : std::array<std::array<u32, 32>, Depth> {
  static_assert(Depth % 2 == 0);
};

#ifdef GBP_PTX
// One instruction: 32 bytes of each row from 16 * depth on, times 8 * Count columns. It names every
// sum's register.
template <std::size_t Count>
GBP_HD void start_slice(std::array<TileSums, Count>& sums, RowWords low, RowWords high,
                        u32 descriptor_low, u32 descriptor_high, u32 depth) {
#define GBP_SUMS(i) \
  "+r"(sums[i][0][0]), "+r"(sums[i][0][1]), "+r"(sums[i][1][0]), "+r"(sums[i][1][1])
#define GBP_TWO_SUMS(i) GBP_SUMS(i), GBP_SUMS(i + 1)
#define GBP_FIRST_112_SUMS                                                             \
  GBP_TWO_SUMS(0), GBP_TWO_SUMS(2), GBP_TWO_SUMS(4), GBP_TWO_SUMS(6), GBP_TWO_SUMS(8), \
      GBP_TWO_SUMS(10), GBP_TWO_SUMS(12)
#define GBP_FIRST_112_NAMES                                                                      \
  "%7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, " \
  "%26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, "   \
  "%44, %45, %46, %47, %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62"
// The inputs are listed as outputs, which gives them the same numbers for every width. The
// descriptor is put together here, or the compiler would keep every one in registers.
#define GBP_WGMMA(width, names, ...)                                                    \
  asm volatile(                                                                         \
      "{ .reg .pred adds; .reg .b32 low; .reg .b64 matrix;"                             \
      " setp.ne.b32 adds, %6, 0; mad.lo.u32 low, %6, 8, %4; mov.b64 matrix, {low, %5};" \
      " wgmma.mma_async.sync.aligned.m64n" #width "k32.s32.u8.s8 {" names               \
      "}, {%0, %1, %2, %3}, matrix, adds; }"                                            \
      : "+r"(low[0]), "+r"(low[1]), "+r"(high[0]), "+r"(high[1]), "+r"(descriptor_low), \
        "+r"(descriptor_high), "+r"(depth), __VA_ARGS__)
  if constexpr (Count == 1) {
    GBP_WGMMA(8, "%7, %8, %9, %10", GBP_SUMS(0));
  } else if constexpr (Count == 14) {
    GBP_WGMMA(112, GBP_FIRST_112_NAMES, GBP_FIRST_112_SUMS);
  } else {
    static_assert(Count == 18);
    GBP_WGMMA(144,
              GBP_FIRST_112_NAMES
              ", %63, %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78",
              GBP_FIRST_112_SUMS, GBP_TWO_SUMS(14), GBP_TWO_SUMS(16));
  }
#undef GBP_WGMMA
#undef GBP_FIRST_112_NAMES
#undef GBP_FIRST_112_SUMS
#undef GBP_TWO_SUMS
#undef GBP_SUMS
}
#endif

// Each lane calls this once it has written its part of a matrix, and before the block's sync().
GBP_HD void publish_shared_columns() {
#ifdef GBP_PTX
  asm volatile("fence.proxy.async;" : : : "memory");
#endif
}

// Begins to multiply the rows by the matrix, for d from `First` up to `End`. That sets the sums if
// `First` is zero, and otherwise adds to them. Neither the sums nor those words of the rows may be
// touched until finish_products(). The portable twin is for tests on the host.
template <u32 First, u32 End, class Wave, std::size_t Depth, std::size_t Count>
GBP_HD void start_product([[maybe_unused]] Wave wave,
                          PerLane<Wave, std::array<TileSums, Count>>& sums,
                          const PerLane<Wave, std::array<RowWords, Depth>>& rows,
                          const std::array<SharedColumns<Depth>, Count>& matrix) {
  static_assert(First % 2 == 0 && End % 2 == 0 && End <= Depth);
#ifdef GBP_PTX
  // A matrix descriptor has three fields, in units of 16 bytes: the address, the distance to the
  // same columns' next 16 bytes, and the distance to the next eight columns.
  const auto address = static_cast<u32>(__cvta_generic_to_shared(&matrix));
  const u32 descriptor_low = address / 16 + (u32{sizeof matrix[0][0] / 16} << 16);
  asm volatile("wgmma.fence.sync.aligned;" : : : "memory");
  GBP_UNROLL
  for (u32 d = First; d < End; d += 2) {
    start_slice(sums[0], rows[0][d], rows[0][d + 1], descriptor_low, sizeof matrix[0] / 16, d);
  }
  asm volatile("wgmma.commit_group.sync.aligned;" : : : "memory");
#else
  for (std::size_t i = 0; i < Count; ++i) {
    auto tile = wave.each([&](int lane) { return First == 0 ? TileSums{} : sums[lane][i]; });
    for (std::size_t d = First; d < End; d += 2) {
      add_tile_product<Wave, 2>(wave, tile, wave.each([&](int lane) {
        const auto at = static_cast<std::size_t>(lane);
        return TileFactors<2>{{rows[lane][d], rows[lane][d + 1]},
                              {matrix[i][d][at], matrix[i][d + 1][at]}};
      }));
    }
    wave.each([&](int lane) { sums[lane][i] = tile[lane]; });
  }
#endif
}

// Waits for the products that the warpgroup has begun, but for the latest `Pending`. The arguments
// are their sums.
template <int Pending>
GBP_HD void finish_products([[maybe_unused]] auto&... sums) {
#ifdef GBP_PTX
  asm volatile("wgmma.wait_group.sync.aligned %0;" : : "n"(Pending) : "memory");
  // The compiler does not know that the sums arrive late, and might read them before the wait.
  const auto read_from_here = [](auto& tiles) {
    GBP_UNROLL
    for (auto& [top, bottom] : tiles) {
      asm volatile("" : "+r"(top[0]), "+r"(top[1]), "+r"(bottom[0]), "+r"(bottom[1]));
    }
  };
  (read_from_here(sums[0]), ...);
#endif
}

}  // namespace gbp::detail
