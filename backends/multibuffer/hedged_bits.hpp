#pragma once

#include <array>

#include "gbp/crypto/ec/nist/ecdsa.hpp"

namespace gbp::detail::multibuffer {

// nistp256::hedged_bits of each. One at a time, that is a tenth of a signature. Requires AVX-512.
std::array<U512, 8> hedged_bits_of_eight(
    const std::array<const nistp256::SignKernel::In*, 8>& inputs) noexcept;

}  // namespace gbp::detail::multibuffer
