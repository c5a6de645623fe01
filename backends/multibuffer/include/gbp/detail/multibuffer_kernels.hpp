// What libgbp_multibuffer exports.
#pragma once

#include <cstdint>

#include "gbp/detail/cpu/cpu_kernel.hpp"
#include "gbp/ops/detail/builtin.hpp"

namespace gbp::detail::multibuffer {

inline constexpr std::uint32_t width = 8;

using Kernels =
    KernelsOf<x25519::Keygen, x25519::Derive, p256::Keygen, p256::Derive,
              p256::SignPrecomputedUnsafeIfCloned, p256::SignOnline, p256::Verify, p384::Keygen,
              p384::Derive, p384::SignPrecomputedUnsafeIfCloned, p384::SignOnline, p384::Verify,
              ed25519::Keygen, ed25519::Sign, ed25519::Verify, rsa::Private<2048>,
              rsa::Private<3072>, rsa::Private<4096>, rsa::Public<2048>, rsa::Public<3072>,
              rsa::Public<4096>>;

GBP_EXPORT bool cpu_can_run() noexcept;

// Runs items `first` up to `last` of a batch, as run_on_cpu does. K is one of Kernels. Requires
// cpu_can_run().
template <class K>
GBP_EXPORT void run(const Batch& batch, std::uint32_t first, std::uint32_t last, Shape shape,
                    LaneEmulation lanes) noexcept;

}  // namespace gbp::detail::multibuffer
