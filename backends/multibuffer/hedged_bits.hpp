// The randomness of eight ECDSA nonces at once, in the lanes of one vector.
#pragma once

#include <array>

#include "gbp/crypto/ec/nist/ecdsa.hpp"
#include "gbp/crypto/ec/nist/p256.hpp"

namespace gbp::detail::multibuffer {

// nist::hedged_bits of each input. Computed one at a time, they would take a tenth of a signature's
// time. Requires AVX-512.
std::array<U512, 8> hedged_bits_of_eight(
    const std::array<const nist::SignInput<nist::P256>*, 8>& inputs) noexcept;

}  // namespace gbp::detail::multibuffer
