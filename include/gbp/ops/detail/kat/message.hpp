// What the known answers of hashes and MACs have in common.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <span>

namespace gbp::detail {

// Longer than any block.
inline constexpr auto counting_bytes = [] {
  std::array<std::uint8_t, 200> bytes{};
  std::iota(bytes.begin(), bytes.end(), std::uint8_t{0});
  return bytes;
}();

inline bool begins_with(std::span<const std::uint8_t> bytes,
                        std::span<const std::uint8_t> start) noexcept {
  return bytes.size() >= start.size() && std::ranges::equal(bytes.first(start.size()), start);
}

}  // namespace gbp::detail
