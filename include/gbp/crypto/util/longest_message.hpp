#pragma once

#include <cstddef>

namespace gbp {

// The most bytes that a hash, a MAC, a cipher or ML-DSA takes as one message. More are `too_large`.
inline constexpr std::size_t longest_message = std::size_t{16} << 20;

}  // namespace gbp
