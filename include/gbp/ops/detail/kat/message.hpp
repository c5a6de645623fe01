// What the self-tests of hashes and MACs have in common.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <span>

namespace gbp::detail {

// The bytes 0, 1, 2 and so on. There are more of them than any hash has in a block.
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
