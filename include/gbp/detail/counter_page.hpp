// Counters in a sealed memory file, which another process finds through /proc/PID/fd. It needs no
// file system and no thread, and it vanishes with its process.
#pragma once

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <string_view>

#include "gbp/detail/secret_pages.hpp"

namespace gbp::detail {

// A page is a Header, and then a Row for each operation.
struct CounterFormat {
  static constexpr const char* file_name = "gbp-statistics";
  static constexpr std::uint64_t magic = 0x01'74'61'74'73'70'62'67;  // "gbpstat", then the version
  static constexpr std::size_t paths = 3;
  static constexpr std::size_t stripes = 16;  // cores count apart, so as not to share a cache line

  struct alignas(cache_line) Header {
    std::uint64_t magic;
    std::int64_t pid;  // as its process knows it; a child inherits the descriptor, not the counts
  };
  struct alignas(cache_line) Stripe {
    std::array<std::uint64_t, paths> counts;
  };
  struct Row {
    std::array<char, cache_line> operation;  // padded with zeros
    std::array<Stripe, stripes> stripe;
  };
};

class CounterPage {
 public:
  // Counts in private memory if it cannot have a file. Throws std::bad_alloc.
  explicit CounterPage(std::span<const std::string_view> operations)
      : size_{sizeof(CounterFormat::Header) + operations.size() * sizeof(CounterFormat::Row)} {
    if (!map_file()) map(MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (page_ == MAP_FAILED) throw std::bad_alloc{};
    ::madvise(page_, size_, MADV_DONTFORK);
    for (std::size_t i = 0; i < operations.size(); ++i) {
      operations[i].copy(row(i).operation.data(), row(i).operation.size() - 1);
    }
    *static_cast<CounterFormat::Header*>(page_) = {CounterFormat::magic, ::getpid()};
  }
  CounterPage(const CounterPage&) = delete;
  CounterPage& operator=(const CounterPage&) = delete;
  ~CounterPage() {
    ::munmap(page_, size_);
    // A daemon may have closed every descriptor, and reused this one's number.
    struct stat now{};
    if (file_ >= 0 && ::fstat(file_, &now) == 0 && now.st_dev == identity_.st_dev &&
        now.st_ino == identity_.st_ino) {
      ::close(file_);
    }
  }

  void add(std::size_t operation, std::size_t path) const noexcept {
    const auto stripe = static_cast<unsigned>(::sched_getcpu()) % CounterFormat::stripes;
    std::atomic_ref{row(operation).stripe[stripe].counts[path]}.fetch_add(
        1, std::memory_order_relaxed);
  }

  [[nodiscard]] CounterFormat::Row& row(std::size_t operation) const noexcept {
    auto* header = static_cast<CounterFormat::Header*>(page_);
    return reinterpret_cast<CounterFormat::Row*>(header + 1)[operation];
  }

  [[nodiscard]] static std::uint64_t total(CounterFormat::Row& row, std::size_t path) noexcept {
    std::uint64_t sum = 0;
    for (auto& stripe : row.stripe) {
      sum += std::atomic_ref{stripe.counts[path]}.load(std::memory_order_relaxed);
    }
    return sum;
  }

 private:
  void map(int flags, int file) noexcept {
    page_ = ::mmap(nullptr, size_, PROT_READ | PROT_WRITE, flags, file, 0);
  }

  bool map_file() noexcept {
    const int file = ::memfd_create(CounterFormat::file_name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (file < 0) return false;
    if (::ftruncate(file, static_cast<off_t>(size_)) == 0 && ::fstat(file, &identity_) == 0) {
      map(MAP_SHARED, file);
    }
    if (page_ == MAP_FAILED) {
      ::close(file);
      return false;
    }
    // From here on only our mapping can write. Two calls, as kernels before 5.1 refuse the second.
    ::fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW);
    ::fcntl(file, F_ADD_SEALS, F_SEAL_FUTURE_WRITE | F_SEAL_SEAL);
    file_ = file;
    return true;
  }

  std::size_t size_;
  void* page_ = MAP_FAILED;
  int file_ = -1;
  struct stat identity_{};
};

}  // namespace gbp::detail
