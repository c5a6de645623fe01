// Recognises the X25519 public keys of small order without multiplying.
#pragma once

#include <algorithm>
#include <array>

#include "gbp/ops/detail/kat/hex.hpp"
#include "gbp/ops/x25519.hpp"

namespace gbp::provider {

inline constexpr std::array small_order_keys{
    // These are 0, 1 and -1, and the first two plus p.
    detail::from_hex<x25519::PublicKey>(
        "0000000000000000000000000000000000000000000000000000000000000000"),
    detail::from_hex<x25519::PublicKey>(
        "0100000000000000000000000000000000000000000000000000000000000000"),
    detail::from_hex<x25519::PublicKey>(
        "ecffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f"),
    detail::from_hex<x25519::PublicKey>(
        "edffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f"),
    detail::from_hex<x25519::PublicKey>(
        "eeffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f"),
    // These have order 8.
    detail::from_hex<x25519::PublicKey>(
        "e0eb7a7c3b41b8ae1656e3faf19fc46ada098deb9c32b1fd866205165f49b800"),
    detail::from_hex<x25519::PublicKey>(
        "5f9c95bca3508c24b1d0b1559c83ef5b04445cc4581c8e86d8224eddd09f1157"),
};

// Whether X25519 with this public key gives zero, whatever the private key (RFC 7748, section 7).
inline bool has_small_order_vartime(x25519::PublicKey u) noexcept {
  u.back() &= 0x7fU;  // X25519 ignores the top bit
  return std::ranges::find(small_order_keys, u) != small_order_keys.end();
}

}  // namespace gbp::provider
