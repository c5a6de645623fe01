#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "offload/offload.hpp"

namespace gbp::provider {

// Tells from a message, which may come in pieces, whether its signer may be holding a lock.
//
// A server that makes a certificate during a handshake, as HAProxy's generate-certificates does,
// signs it while it holds its cache's lock. Certificates, requests, revocation lists and OCSP
// responses are each signed as exactly one DER SEQUENCE. What a handshake itself signs is one only
// by chance, which costs no more than a signature on the CPU.
class SignedMessage {
 public:
  SignedMessage() = default;
  explicit SignedMessage(std::span<const std::uint8_t> whole) noexcept { add(whole); }

  void add(std::span<const std::uint8_t> piece) noexcept {
    if (size_ < start_.size()) {
      const std::span room = std::span{start_}.subspan(size_);
      std::copy_n(piece.begin(), std::min(piece.size(), room.size()), room.begin());
    }
    size_ += piece.size();
  }

  [[nodiscard]] Caller caller() const noexcept { return {.may_hold_lock = is_one_sequence()}; }

 private:
  // By X.690, 8.1.2 and 8.1.3, a tag comes first. The next byte is the length, or says how many
  // bytes the length has.
  [[nodiscard]] bool is_one_sequence() const noexcept {
    constexpr std::uint8_t sequence = 0x30;
    constexpr std::uint8_t long_form = 0x80;
    if (start_[0] != sequence) return false;
    if (start_[1] < long_form) return size_ == 2U + start_[1];
    const std::size_t header = 2U + (start_[1] - long_form);
    if (header > start_.size() || header > size_) return false;
    std::uint64_t length = 0;
    for (std::size_t i = 2; i < header; ++i) length = length << 8 | start_[i];
    return size_ - header == length;
  }

  std::array<std::uint8_t, 2 + sizeof(std::uint64_t)> start_{};
  std::size_t size_ = 0;
};

}  // namespace gbp::provider
