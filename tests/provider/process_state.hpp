// Helpers that inspect what gbp leaves in the test's own process.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <span>
#include <sstream>
#include <string>
#include <vector>

#include "gbp/detail/os/descriptor.hpp"

namespace gbp::test {

inline std::ptrdiff_t entries_in(const char* folder) {
  return std::distance(std::filesystem::directory_iterator{folder}, {});
}
inline std::ptrdiff_t open_descriptors() { return entries_in("/proc/self/fd"); }

struct Mapping {
  off_t first = 0;
  off_t last = 0;
};

// Slots, staging and stock lie in the memory that a fork wipes.
inline std::vector<Mapping> secret_mappings() {
  std::vector<Mapping> found;
  Mapping latest;
  std::ifstream maps{"/proc/self/smaps"};
  for (std::string line; std::getline(maps, line);) {
    char dash = 0;
    if (line.find('-') < line.find(' ')) {
      std::istringstream{line} >> std::hex >> latest.first >> dash >> latest.last;
    }
    if (line.starts_with("VmFlags:") && line.find(" wf") != std::string::npos)
      found.push_back(latest);
  }
  return found;
}

inline off_t secret_memory() {
  off_t bytes = 0;
  for (const Mapping& mapping : secret_mappings()) bytes += mapping.last - mapping.first;
  return bytes;
}

// It reads through the kernel, as workers may be writing.
inline bool secret_memory_holds(std::span<const std::uint8_t> secret) {
  const detail::Descriptor memory{::open("/proc/self/mem", O_RDONLY | O_CLOEXEC)};
  return std::ranges::any_of(secret_mappings(), [&](const Mapping& mapping) {
    std::vector<std::uint8_t> copy(static_cast<std::size_t>(mapping.last - mapping.first));
    return ::pread(memory.get(), copy.data(), copy.size(), mapping.first) > 0 &&
           ::memmem(copy.data(), copy.size(), secret.data(), secret.size()) != nullptr;
  });
}

// Takes what is written to standard error while it lives, and passes it on at the end.
class CapturedLog {
 public:
  CapturedLog() { ::dup2(file_.get(), STDERR_FILENO); }
  CapturedLog(const CapturedLog&) = delete;
  CapturedLog& operator=(const CapturedLog&) = delete;
  ~CapturedLog() {
    ::dup2(original_.get(), STDERR_FILENO);
    std::cerr << everything();
  }

  // gbp's lines, without a sanitizer's remarks on OpenSSL's stacks.
  [[nodiscard]] std::string text() const {
    std::string ours;
    std::istringstream lines{everything()};
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with("gbp: ")) ours.append(line).append("\n");
    }
    return ours;
  }

 private:
  [[nodiscard]] std::string everything() const {
    std::string text(4096, '\0');
    text.resize(static_cast<std::size_t>(::pread(file_.get(), text.data(), text.size(), 0)));
    return text;
  }

  detail::Descriptor original_{::dup(STDERR_FILENO)};
  detail::Descriptor file_{::memfd_create("log", 0)};
};

}  // namespace gbp::test
