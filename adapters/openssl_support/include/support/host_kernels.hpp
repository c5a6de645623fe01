// The built-in kernels' CPU forms take minutes to compile. A file that includes this before it uses
// a dispatcher leaves them to the library gbp_host_kernels.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <tuple>

#include "gbp/host.hpp"
#include "gbp/ops/detail/builtin.hpp"

namespace gbp::support {

inline constexpr std::size_t shipped_kernels = detail::ShippedOperations::names.size();

// Past the end, the last one again.
template <std::size_t Index>
using ShippedKernel =
    detail::KernelOf<std::tuple_element_t<std::min(Index, shipped_kernels - 1),
                                          detail::ShippedOperations::Apply<std::tuple>>>;

}  // namespace gbp::support

// No pack expands into declarations, so these count through the list. One may be repeated.
static_assert(gbp::support::shipped_kernels <= 128);
// clang-format off
#define GBP_ONE(i) \
  extern template void gbp::detail::run_on_cpu<gbp::support::ShippedKernel<(i)>>( \
      const gbp::detail::Batch&, std::uint32_t, std::uint32_t, gbp::Shape, gbp::detail::LaneEmulation) noexcept
#define GBP_4(i) GBP_ONE(i); GBP_ONE((i) + 1); GBP_ONE((i) + 2); GBP_ONE((i) + 3)
#define GBP_16(i) GBP_4(i); GBP_4((i) + 4); GBP_4((i) + 8); GBP_4((i) + 12)
GBP_16(0); GBP_16(16); GBP_16(32); GBP_16(48); GBP_16(64); GBP_16(80); GBP_16(96); GBP_16(112);
// clang-format on
#undef GBP_ONE
#undef GBP_4
#undef GBP_16
