// How the gbp command tells the provider that standard error is meant for messages.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdio>

namespace gbp::support {

// An environment variable that holds standard_error_id(), as systemd's JOURNAL_STREAM does.
inline constexpr const char* standard_error_variable = "GBP_RUN_STDERR";

// The device and the inode of descriptor 2, with a colon between them. Empty if it is closed.
inline std::array<char, 48> standard_error_id() noexcept {
  std::array<char, 48> text{};
  if (struct stat about{}; ::fstat(STDERR_FILENO, &about) == 0) {
    static_cast<void>(std::snprintf(text.data(), text.size(), "%ju:%ju",
                                    std::uintmax_t{about.st_dev}, std::uintmax_t{about.st_ino}));
  }
  return text;
}

}  // namespace gbp::support
