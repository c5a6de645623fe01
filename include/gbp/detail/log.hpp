#pragma once

#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <string_view>

namespace gbp::detail {

// Writes "gbp: " and the parts to standard error as one line, without locking or allocating.
template <class... Parts>
void log_line(const Parts&... parts) noexcept {
  const auto piece = [](std::string_view text) {
    return iovec{const_cast<char*>(text.data()), text.size()};  // writev only reads
  };
  const std::array pieces{piece("gbp: "), piece(parts)..., piece("\n")};
  [[maybe_unused]] const auto written =
      ::writev(STDERR_FILENO, pieces.data(), static_cast<int>(pieces.size()));
}

// For a misuse that would otherwise hang or corrupt memory.
[[noreturn]] inline void die(std::string_view why) noexcept {
  log_line(why);
  std::abort();
}

}  // namespace gbp::detail
