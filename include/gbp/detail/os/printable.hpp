#pragma once

#include <algorithm>
#include <string>

namespace gbp::detail {

constexpr bool is_control_character(unsigned char c) noexcept { return c < ' ' || c == 0x7f; }

// Replaces control characters, so that text from outside cannot forge a line of a log or control a
// terminal.
inline std::string printable(std::string text) {
  std::ranges::replace_if(text, &is_control_character, '?');
  return text;
}

}  // namespace gbp::detail
