// The KernelFormat of each kernel that gbpd runs, made from its operation's facts and records.
#pragma once

#include <array>
#include <cstdint>

#include "gbp/detail/daemon_protocol.hpp"
#include "gbp/ops/detail/builtin.hpp"

namespace gbp::detail::wire {

template <class Op>
inline constexpr KernelFormat format_of = [] {
  std::uint32_t key_size = 0;
  if constexpr (requires { Op::gbp_record_layout; }) key_size = Op::gbp_record_layout.key_bytes;
  return KernelFormat{Op::facts.wire.id, Op::facts.wire.layout_version, sizeof(InOf<Op>),
                      sizeof(OutOf<Op>), key_size};
}();

template <class... Op>
struct FormatTable : KernelsOf<Op...> {
  static constexpr std::array<KernelFormat, sizeof...(Op)> formats{format_of<Op>...};
};
using ServedKernels = ShippedOperations::Apply<FormatTable>;

}  // namespace gbp::detail::wire
