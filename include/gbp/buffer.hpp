#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "gbp/base/ct.hpp"
#include "gbp/bytes.hpp"
#include "gbp/detail/os/destroyed_once.hpp"

namespace gbp {

// A request's own copy of bytes of any length, which is wiped when it ends. Boost's small_vector
// would leave them behind.
class Buffer {
 public:
  // Up to this many need no allocation. It holds what a TLS handshake signs.
  static constexpr std::size_t inline_size = 160;

  Buffer() = default;

  // From whatever a BytesView is made of. Throws std::bad_alloc.
  template <detail::HoldsBytes Source>
  // NOLINTNEXTLINE(google-explicit-constructor): a request is written in braces
  Buffer(const Source& source) {
    const BytesView bytes = source;
    if (bytes.size() > inline_size) {
      long_.get().assign(bytes.begin(), bytes.end());
    } else {
      std::ranges::copy(bytes, short_.begin());
      short_size_ = bytes.size();
    }
  }

  Buffer(const Buffer&) = default;
  Buffer(Buffer&&) noexcept = default;
  Buffer& operator=(const Buffer& other) {
    if (this != &other) *this = Buffer{other};
    return *this;
  }
  Buffer& operator=(Buffer&& other) noexcept {
    if (this != &other) {
      wipe_long();
      long_.get() = std::exchange(other.long_.get(), {});
      short_ = other.short_;
      short_size_ = other.short_size_;
    }
    return *this;
  }
  ~Buffer() {
    detail::ct::wipe(short_);
    wipe_long();
  }

  [[nodiscard]] std::span<const std::uint8_t> bytes() const noexcept {
    return long_.get().empty() ? std::span{short_}.first(short_size_) : std::span{long_.get()};
  }

 private:
  void wipe_long() noexcept { detail::ct::wipe(long_.get().data(), long_.get().size()); }

  detail::DestroyedOnce<std::vector<std::uint8_t>> long_;
  std::size_t short_size_ = 0;
  std::array<std::uint8_t, inline_size> short_{};
};

}  // namespace gbp
