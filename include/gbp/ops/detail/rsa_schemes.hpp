// How an RSA signature pads its digest (RFC 8017, section 8).
#pragma once

#include <cstddef>
#include <optional>
#include <variant>

#include "gbp/ops/sha.hpp"

namespace gbp::rsa {

// RSASSA-PKCS1-v1_5.
struct Pkcs1 {};

// RSASSA-PSS with MGF1. The defaults are TLS 1.3's.
struct Pss {
  // A `salt_size` for verification that accepts a salt of any length.
  static constexpr std::size_t any_salt = ~std::size_t{0};

  std::optional<std::size_t> salt_size{};  // or else the digest's size
  std::optional<sha::Hash> mask_hash{};    // or else the digest's hash
};

using Padding = std::variant<Pkcs1, Pss>;

}  // namespace gbp::rsa
