#pragma once

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "gbp/detail/daemon_protocol.hpp"

namespace gbp::detail::wire {

// A mapping of a session's memory, which core dumps leave out and a forked child does not inherit.
class SharedMemory {
 public:
  SharedMemory() = default;

  // Maps the first `most` bytes of the file. The result is empty if that fails, or if the file is
  // too small for a ControlBlock.
  explicit SharedMemory(int file, std::size_t most = SIZE_MAX) noexcept {
    struct stat about{};
    if (::fstat(file, &about) != 0 || std::cmp_less(about.st_size, sizeof(ControlBlock))) return;
    file_size_ = static_cast<std::size_t>(about.st_size);
    const std::size_t size = std::min(file_size_, most);
    adopt(::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0), size);
  }

  // Maps other pages of the same file, or gives an empty result. Requires that this mapping begins
  // at the start of the file.
  //
  // A client maps only the parts that it uses, because the whole file would count against its limit
  // on address space, and would be faulted in if it locks its memory. It cannot keep the descriptor
  // for this, since a child would inherit it. But mremap with an old size of zero maps the same
  // file again.
  [[nodiscard]] SharedMemory part(std::size_t offset, std::size_t size) const noexcept {
    SharedMemory made;
    made.adopt(::mremap(bytes_.data(), 0, offset + size, MREMAP_MAYMOVE), offset + size);
    if (made) {
      ::munmap(made.bytes_.data(), offset);
      made.bytes_ = made.bytes_.subspan(offset);
    }
    return made;
  }

  SharedMemory(SharedMemory&& other) noexcept
      : bytes_{std::exchange(other.bytes_, {})}, file_size_{other.file_size_} {}
  SharedMemory& operator=(SharedMemory&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    std::swap(file_size_, other.file_size_);
    return *this;
  }
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory() {
    if (*this) ::munmap(bytes_.data(), bytes_.size());
  }

  explicit operator bool() const noexcept { return !bytes_.empty(); }
  [[nodiscard]] std::span<std::byte> bytes() const noexcept { return bytes_; }
  [[nodiscard]] ControlBlock& block() const noexcept {
    return *reinterpret_cast<ControlBlock*>(bytes_.data());
  }
  [[nodiscard]] std::size_t file_size() const noexcept { return file_size_; }

 private:
  void adopt(void* data, std::size_t size) noexcept {
    if (data == MAP_FAILED) return;
    if (::madvise(data, size, MADV_DONTFORK) != 0) {
      ::munmap(data, size);
      return;
    }
    ::madvise(data, size, MADV_DONTDUMP);
    bytes_ = {static_cast<std::byte*>(data), size};
  }

  std::span<std::byte> bytes_;
  std::size_t file_size_ = 0;
};

}  // namespace gbp::detail::wire
