// How an RSA signature pads its digest (RFC 8017, section 8): the two encodings of rsa_padding.hpp,
// with the library's own hashes.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <variant>

#include "gbp/crypto/random/chacha20.hpp"
#include "gbp/ops/detail/rsa_padding.hpp"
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

namespace gbp::detail::pkcs1 {

struct LibraryHasher {
  sha::Hash hash;

  [[nodiscard]] std::size_t size() const noexcept { return sha::size_of(hash); }
  void operator()(Octets message, std::span<std::uint8_t> digest) const noexcept {
    const auto made = sha::Digest::of(hash, message);
    std::ranges::copy(made.bytes(), digest.begin());
  }
};

// Requires a digest that is not empty.
inline bool pad_v1_5(std::span<std::uint8_t> block, const sha::Digest& digest) noexcept {
  const DigestInfoPrefix& prefix = digest_info_prefixes[static_cast<std::size_t>(digest.hash())];
  return pad_v1_5(block, prefix.bytes(), digest.bytes());
}

// Whether the digest and the padding both name hashes that exist.
inline bool has_valid_hashes(const sha::Digest& digest, const rsa::Padding& padding) noexcept {
  const auto* pss = std::get_if<rsa::Pss>(&padding);
  return !digest.bytes().empty() &&
         (pss == nullptr || sha::size_of(pss->mask_hash.value_or(digest.hash())) != 0);
}

inline bool encode(std::span<std::uint8_t> block, const sha::Digest& digest,
                   const rsa::Padding& padding, Packer& packer) noexcept {
  if (!has_valid_hashes(digest, padding)) return false;
  const auto* pss = std::get_if<rsa::Pss>(&padding);
  if (pss == nullptr) return pad_v1_5(block, digest);

  const std::size_t size = pss->salt_size.value_or(digest.bytes().size());
  std::array<U512, longest_block / sizeof(U512)> salt{};
  if (size > sizeof salt) return false;
  Draw draw{};
  packer.draw(draw);
  for (u32 i = 0; i * sizeof(U512) < size; ++i) salt[i] = expand(draw, i);
  return pad_pss(block, digest.bytes(), {reinterpret_cast<const std::uint8_t*>(&salt), size},
                 LibraryHasher{digest.hash()},
                 LibraryHasher{pss->mask_hash.value_or(digest.hash())});
}

// Whether `block` encodes the digest. Requires has_valid_hashes(). A PKCS #1 v1.5 block is compared
// with the one correct encoding and is never parsed, since lax parsers have allowed forgeries.
inline bool is_encoding_of(std::span<std::uint8_t> block, const sha::Digest& digest,
                           const rsa::Padding& padding) noexcept {
  const auto* pss = std::get_if<rsa::Pss>(&padding);
  if (pss == nullptr) {
    std::array<std::uint8_t, longest_block> buffer{};
    const auto expected = std::span{buffer}.first(block.size());
    return pad_v1_5(expected, digest) && std::ranges::equal(expected, block);
  }
  const std::size_t size = pss->salt_size.value_or(digest.bytes().size());
  return is_pss_of(
      block, digest.bytes(), size == rsa::Pss::any_salt ? std::nullopt : std::optional{size},
      LibraryHasher{digest.hash()}, LibraryHasher{pss->mask_hash.value_or(digest.hash())});
}

}  // namespace gbp::detail::pkcs1
