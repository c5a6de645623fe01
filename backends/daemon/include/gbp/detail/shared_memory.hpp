#pragma once

#include <sys/mman.h>
#include <sys/stat.h>

#include <cstddef>
#include <span>
#include <utility>

#include "gbp/detail/daemon_protocol.hpp"

namespace gbp::detail::wire {

// A session's memory, which core dumps leave out and a forked child does not inherit.
class SharedMemory {
 public:
  SharedMemory() = default;

  // All of the file; or nothing, if it cannot be mapped or has no room for a Board.
  explicit SharedMemory(int file) noexcept {
    struct stat about{};
    if (::fstat(file, &about) != 0 || std::cmp_less(about.st_size, sizeof(Board))) return;
    const auto size = static_cast<std::size_t>(about.st_size);
    void* const data = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (data == MAP_FAILED) return;
    if (::madvise(data, size, MADV_DONTFORK) != 0) {
      ::munmap(data, size);
      return;
    }
    ::madvise(data, size, MADV_DONTDUMP);
    bytes_ = {static_cast<std::byte*>(data), size};
  }

  SharedMemory(SharedMemory&& other) noexcept : bytes_{std::exchange(other.bytes_, {})} {}
  SharedMemory& operator=(SharedMemory&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory() {
    if (*this) ::munmap(bytes_.data(), bytes_.size());
  }

  explicit operator bool() const noexcept { return !bytes_.empty(); }
  [[nodiscard]] std::span<std::byte> bytes() const noexcept { return bytes_; }
  [[nodiscard]] Board& board() const noexcept { return *reinterpret_cast<Board*>(bytes_.data()); }

 private:
  std::span<std::byte> bytes_;
};

}  // namespace gbp::detail::wire
