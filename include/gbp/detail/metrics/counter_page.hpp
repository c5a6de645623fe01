// Counters in a sealed memory file, which another process finds through /proc/PID/fd. It needs no
// file system and no thread, and it vanishes with its process.
#pragma once

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <string_view>
#include <utility>

#include "gbp/detail/os/private_descriptor.hpp"
#include "gbp/detail/os/secret_pages.hpp"

namespace gbp::detail {

// A page is a Header, a Name for each operation, a Row for each, and a Note, which those of earlier
// releases lack. The names lie together, so that the rows of unused operations take no memory.
struct CounterFormat {
  static constexpr const char* file_name = "gbp-statistics";
  static constexpr std::uint64_t magic = 0x02'74'61'74'73'70'62'67;  // "gbpstat", then the version
  static constexpr std::size_t stripes = 16;  // cores count apart, so as not to share a cache line
  static constexpr std::size_t reasons = 28;  // room for more, without a new version
  static constexpr std::size_t buckets = 18;

  struct alignas(cache_line) Header {
    std::uint64_t magic;
    std::int64_t pid;  // as its process knows it; a child inherits the descriptor, not the counts
    std::uint64_t operations;
    std::uint64_t abandoned_jobs;
    std::uint64_t pausing_limited_until;  // in nanoseconds of the monotonic clock
    std::uint64_t held_signatures;        // those that gbpd has made with keys of its own
    std::uint64_t held_failure;           // why the latest request for one failed, or zero
  };
  using Name = std::array<char, cache_line>;  // padded with zeros
  using Note = std::array<char, 2048>;        // the same; text for `gbp doctor`

  struct alignas(cache_line) Stripe {
    std::uint64_t backend;
    std::uint64_t stock;
    std::array<std::uint64_t, reasons> cpu;
    // The first two again, as a dispatcher's Feed counts them.
    std::uint64_t fed_backend;
    std::uint64_t fed_stock;
  };
  // Bucket i counts the values of up to 2^i units that no earlier one does, and the last the rest.
  struct Histogram {
    std::array<std::uint64_t, buckets> counts;
    std::uint64_t sum;
  };
  struct Row {
    std::array<Stripe, stripes> stripe;
    Histogram batch_items;
    Histogram batch_microseconds;
    // The stock's level at its last refill, plus all entries that had been taken by then; zero
    // before the first refill. The present level is this less all that have been taken, so a taker
    // need not update it.
    std::uint64_t stocked;
    std::uint64_t health;
  };
};

// Every access to a page goes through this, because other threads may be counting.
inline std::atomic_ref<std::uint64_t> word(std::uint64_t& place) noexcept {
  return std::atomic_ref{place};
}

// How many requests took one path. A program may count what its dispatcher counts too, and those
// are the same requests, so the larger tally is the total.
inline std::uint64_t total_of(CounterFormat::Row& row,
                              std::uint64_t CounterFormat::Stripe::* by_program,
                              std::uint64_t CounterFormat::Stripe::* by_feed) noexcept {
  const auto sum = [&](auto tally) {
    std::uint64_t total = 0;
    for (auto& stripe : row.stripe) total += word(stripe.*tally).load();
    return total;
  };
  return std::max(sum(by_program), sum(by_feed));
}
inline std::uint64_t total_from_backend(CounterFormat::Row& row) noexcept {
  return total_of(row, &CounterFormat::Stripe::backend, &CounterFormat::Stripe::fed_backend);
}
inline std::uint64_t total_from_stock(CounterFormat::Row& row) noexcept {
  return total_of(row, &CounterFormat::Stripe::stock, &CounterFormat::Stripe::fed_stock);
}

class CounterPage {
 public:
  // Counts in private memory if it cannot have a file. Throws std::bad_alloc.
  CounterPage(std::span<const std::string_view> operations, std::string_view note)
      : operations_{operations.size()},
        size_{sizeof(CounterFormat::Header) + sizeof(CounterFormat::Note) +
              operations_ * (sizeof(CounterFormat::Name) + sizeof(CounterFormat::Row))} {
    if (!map_file()) map(MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (page_ == MAP_FAILED) throw std::bad_alloc{};
    ::madvise(page_, size_, MADV_DONTFORK);
    for (std::size_t i = 0; i < operations.size(); ++i) {
      operations[i].copy(names()[i].data(), names()[i].size() - 1);
    }
    set_note(note);
    header() = {CounterFormat::magic, ::getpid(), operations_, 0, 0, 0, 0};
  }
  CounterPage(const CounterPage&) = delete;
  CounterPage& operator=(const CounterPage&) = delete;
  ~CounterPage() { ::munmap(page_, size_); }

  // The descriptor of the page's file, or -1.
  [[nodiscard]] int file() const noexcept { return file_.get(); }
  void set_note(std::string_view note) const noexcept {
    note.copy(reinterpret_cast<char*>(&row(operations_)), sizeof(CounterFormat::Note) - 1);
  }

  [[nodiscard]] CounterFormat::Header& header() const noexcept {
    return *static_cast<CounterFormat::Header*>(page_);
  }
  [[nodiscard]] CounterFormat::Row& row(std::size_t operation) const noexcept {
    return reinterpret_cast<CounterFormat::Row*>(names() + operations_)[operation];
  }
  // The stripe of the core that this thread is on.
  [[nodiscard]] CounterFormat::Stripe& stripe(std::size_t operation) const noexcept {
    return stripe_of(row(operation));
  }
  static CounterFormat::Stripe& stripe_of(CounterFormat::Row& row) noexcept {
    return row.stripe[static_cast<unsigned>(::sched_getcpu()) % CounterFormat::stripes];
  }

 private:
  [[nodiscard]] CounterFormat::Name* names() const noexcept {
    return reinterpret_cast<CounterFormat::Name*>(&header() + 1);
  }

  void map(int flags, int file) noexcept {
    page_ = ::mmap(nullptr, size_, PROT_READ | PROT_WRITE, flags, file, 0);
  }

  bool map_file() noexcept {
    // Making a file larger than the process's limit raises SIGXFSZ.
    if (rlimit limit{}; ::getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < size_) {
      return false;
    }
    PrivateDescriptor made{
        Descriptor{::memfd_create(CounterFormat::file_name, MFD_CLOEXEC | MFD_ALLOW_SEALING)}};
    const int file = made.get();
    if (file >= 0 && ::ftruncate(file, static_cast<off_t>(size_)) == 0) map(MAP_SHARED, file);
    if (page_ == MAP_FAILED) return false;
    // From here on only our mapping can write. Two calls, as kernels before 5.1 refuse the second.
    ::fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW);
    ::fcntl(file, F_ADD_SEALS, F_SEAL_FUTURE_WRITE | F_SEAL_SEAL);
    ::fchmod(file, S_IRUSR | S_IRGRP | S_IROTH);
    file_ = std::move(made);
    return true;
  }

  std::size_t operations_;
  std::size_t size_;
  void* page_ = MAP_FAILED;
  PrivateDescriptor file_;
};

}  // namespace gbp::detail
