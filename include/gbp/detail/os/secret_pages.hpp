#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <new>
#include <utility>

namespace gbp::detail {

inline constexpr std::size_t cache_line = 64;

inline std::size_t page_size() noexcept {
  return static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
}

// `unit` must be a power of two.
constexpr std::size_t round_up(std::size_t size, std::size_t unit) {
  return (size + unit - 1) & ~(unit - 1);
}

// Zero-filled private memory that core dumps leave out and that a forked child sees as zeros.
class SecretPages {
 public:
  SecretPages() = default;

  // Throws std::bad_alloc.
  explicit SecretPages(std::size_t size)
      : size_{round_up(size == 0 ? 1 : size, page_size())},
        data_{::mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)} {
    if (data_ == MAP_FAILED) throw std::bad_alloc{};
    ::madvise(data_, size_, MADV_DONTDUMP);
    wiped_on_fork_ = ::madvise(data_, size_, MADV_WIPEONFORK) == 0;
  }

  SecretPages(SecretPages&& other) noexcept { *this = std::move(other); }
  SecretPages& operator=(SecretPages&& other) noexcept {
    std::swap(size_, other.size_);
    std::swap(data_, other.data_);
    std::swap(wiped_on_fork_, other.wiped_on_fork_);
    return *this;
  }
  SecretPages(const SecretPages&) = delete;
  SecretPages& operator=(const SecretPages&) = delete;
  ~SecretPages() {
    if (data_ != nullptr) ::munmap(data_, size_);
  }

  // Keeps the memory out of swap. Ask a LockedMemoryBudget first.
  [[nodiscard]] bool lock() const noexcept { return ::mlock(data_, size_) == 0; }

  // Returns the pages to the system, unless they are locked. They then read as zeros.
  void discard() const noexcept { ::madvise(data_, size_, MADV_DONTNEED); }

  // Frees the memory, but keeps its addresses from being used again. This is for memory that a
  // driver may still have registered.
  void retire() noexcept {
    constexpr int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE;
    // NOLINTNEXTLINE(bugprone-unused-return-value): if it fails, the memory stays too
    static_cast<void>(::mmap(std::exchange(data_, nullptr), size_, PROT_NONE, flags, -1, 0));
  }

  [[nodiscard]] std::byte* data() const noexcept { return static_cast<std::byte*>(data_); }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  // False on kernels before 4.14 and in some sandboxes.
  [[nodiscard]] bool wiped_on_fork() const noexcept { return wiped_on_fork_; }

 private:
  std::size_t size_ = 0;
  void* data_ = nullptr;
  bool wiped_on_fork_ = false;
};

}  // namespace gbp::detail
