#pragma once

#include <algorithm>
#include <cstddef>

#include "gbp/bytes.hpp"

namespace gbp::detail {

// What ECDSA signs of a hash of any length, on a curve of N bytes: its first N bytes, or all of a
// shorter one with zeros in front (FIPS 186-5, section 6.4.1).
template <std::size_t N>
Bytes<N, EcdsaDigest> to_ecdsa_digest(BytesView hash) noexcept {
  Bytes<N, EcdsaDigest> digest{};
  std::ranges::copy_backward(hash.first(std::min(hash.size(), N)), digest.end());
  return digest;
}

}  // namespace gbp::detail
