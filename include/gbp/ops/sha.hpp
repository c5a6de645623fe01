// SHA-1 and SHA-2 (FIPS 180-4) on the calling thread, for the digests that signatures cover.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "gbp/ops/detail/sha_message.hpp"
#include "gbp/result.hpp"

namespace gbp::sha {

// SHA-1 has known collisions, and is here for old protocols.
enum class Hash : std::uint8_t { sha1, sha224, sha256, sha384, sha512, sha512_224, sha512_256 };

// In bytes, or zero for a value that names no hash.
constexpr std::size_t size_of(Hash hash) noexcept {
  switch (hash) {
    case Hash::sha1: return 20;
    case Hash::sha224:
    case Hash::sha512_224: return 28;
    case Hash::sha256:
    case Hash::sha512_256: return 32;
    case Hash::sha384: return 48;
    case Hash::sha512: return 64;
  }
  return 0;
}

// A hash's output, which knows the hash that made it.
class Digest {
 public:
  // Holds nothing: a request with it is `invalid_input`.
  Digest() = default;

  static Digest of(Hash hash, std::span<const std::uint8_t> message) noexcept {
    using namespace detail;
    using namespace detail::sha2;
    Digest digest{hash};
    const auto from = [&](const auto& state) {
      hash_from(state, message, std::span{digest.bytes_}.first(digest.size_));
    };
    switch (hash) {
      case Hash::sha1: from(sha1::initial_state()); break;
      case Hash::sha224: from(halves_of(initial_state_384(), 0)); break;
      case Hash::sha256: from(halves_of(initial_state(), 32)); break;
      case Hash::sha384: from(initial_state_384()); break;
      case Hash::sha512: from(initial_state()); break;
      case Hash::sha512_224: from(initial_state_named("SHA-512/224")); break;
      case Hash::sha512_256: from(initial_state_named("SHA-512/256")); break;
    }
    return digest;
  }

  // One that was computed elsewhere. `invalid_input` if it has the wrong size.
  static Result<Digest> from_bytes(Hash hash, std::span<const std::uint8_t> bytes) noexcept {
    Digest digest{hash};
    if (bytes.empty() || bytes.size() != digest.size_) return Status::invalid_input;
    std::ranges::copy(bytes, digest.bytes_.begin());
    return digest;
  }

  [[nodiscard]] Hash hash() const noexcept { return hash_; }
  [[nodiscard]] std::span<const std::uint8_t> bytes() const noexcept {
    return std::span{bytes_}.first(size_);
  }

 private:
  explicit Digest(Hash hash) noexcept
      : hash_{hash}, size_{static_cast<std::uint8_t>(size_of(hash))} {}

  Hash hash_{};
  std::uint8_t size_ = 0;
  std::array<std::uint8_t, 64> bytes_{};
};

}  // namespace gbp::sha
