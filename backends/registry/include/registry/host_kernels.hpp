// Numbers the built-in kernels, and declares that their CPU forms are compiled elsewhere.
//
// Every dispatcher names its kernel's CPU form, and together those take minutes to compile. A file
// that includes this before it uses a dispatcher leaves them to the library gbp_host_kernels.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <tuple>

#include "gbp/host.hpp"
#include "gbp/ops/detail/builtin.hpp"

namespace gbp::registry {

// A kernel's position in the list of shipped operations. It has a meaning only within one build.
using KernelId = std::size_t;

inline constexpr std::size_t kernel_count = detail::ShippedOperations::names.size();

template <class K>
inline constexpr KernelId kernel_id =
    detail::ShippedOperations::Apply<detail::KernelsOf>::index_of<K>();

// An id past the end gives the last kernel again.
template <KernelId Id>
using KernelWithId =
    detail::KernelOf<std::tuple_element_t<std::min(Id, kernel_count - 1),
                                          detail::ShippedOperations::Apply<std::tuple>>>;

}  // namespace gbp::registry

// A parameter pack cannot expand into declarations, so these macros count through the list. It is
// harmless that they declare the last kernel many times.
static_assert(gbp::registry::kernel_count <= 128);
// clang-format off
#define GBP_ONE(i) \
  extern template void gbp::detail::run_on_cpu<gbp::registry::KernelWithId<(i)>>( \
      const gbp::detail::Batch&, std::uint32_t, std::uint32_t, gbp::Shape, gbp::detail::LaneEmulation) noexcept
#define GBP_4(i) GBP_ONE(i); GBP_ONE((i) + 1); GBP_ONE((i) + 2); GBP_ONE((i) + 3)
#define GBP_16(i) GBP_4(i); GBP_4((i) + 4); GBP_4((i) + 8); GBP_4((i) + 12)
GBP_16(0); GBP_16(16); GBP_16(32); GBP_16(48); GBP_16(64); GBP_16(80); GBP_16(96); GBP_16(112);
// clang-format on
#undef GBP_ONE
#undef GBP_4
#undef GBP_16
