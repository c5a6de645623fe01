#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string_view>

namespace gbp::detail {

// A byte array from lower-case hexadecimal digits. A wrong length or digit does not compile.
template <class Array>
consteval Array from_hex(std::string_view digits) {
  Array bytes{};
  if (digits.size() != 2 * bytes.size()) throw std::invalid_argument{"wrong length"};
  for (std::size_t i = 0; i < digits.size(); ++i) {
    const std::size_t value = std::string_view{"0123456789abcdef"}.find(digits[i]);
    if (value == std::string_view::npos) throw std::invalid_argument{"not a digit"};
    bytes[i / 2] |= static_cast<std::uint8_t>(i % 2 == 0 ? value << 4 : value);
  }
  return bytes;
}

}  // namespace gbp::detail
