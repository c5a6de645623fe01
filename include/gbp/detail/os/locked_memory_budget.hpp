#pragma once

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <mutex>

#include "gbp/detail/os/process.hpp"
#include "gbp/detail/os/secret_pages.hpp"

namespace gbp::detail {

// Decides how much memory gbp may lock to keep it out of swap. It leaves the program half of its
// limit (RLIMIT_MEMLOCK), or 32 MiB if that is less.
//
// Only one thread at a time has a LockedMemoryBudget, and it may nest them. Finding the largest
// size that fits means locking memory and giving it back, and a second thread would take that for a
// lasting shortage.
class LockedMemoryBudget {
 public:
  // Waits for any other thread's. Throws std::bad_alloc.
  LockedMemoryBudget() : turn_{process_wide<Shared>().get().mutex} {}

  // Whether that many more bytes may be locked. Ask before mapping them, because after mlockall
  // they are locked as soon as they are mapped.
  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): the caller must hold the mutex
  [[nodiscard]] bool has_room_for(std::size_t bytes) const noexcept {
    rlimit limit{};
    ::getrlimit(RLIMIT_MEMLOCK, &limit);
    return could_lock(bytes + std::min<rlim_t>(limit.rlim_cur / 2, rlim_t{32} << 20));
  }

 private:
  struct Shared {
    std::recursive_mutex mutex{};
  };

  // Only the kernel knows how much is locked already, and whether the limit applies to this
  // process. Locking that much to find out would make the program's own mlock fail meanwhile. So
  // this asks to grow a locked page that has another in its way, which always fails: with EAGAIN if
  // the limit forbids it, and otherwise with ENOMEM.
  static bool could_lock(std::size_t bytes) noexcept {
    const std::size_t page = page_size();
    void* const pair =
        ::mmap(nullptr, 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
    if (pair == MAP_FAILED) return false;
    // The two pages count towards `bytes`.
    const bool fits = bytes <= 2 * page ||
                      (::mremap(pair, page, bytes - page, 0) == MAP_FAILED && errno == ENOMEM);
    ::munmap(pair, 2 * page);
    return fits;
  }

  const std::lock_guard<std::recursive_mutex> turn_;
};

}  // namespace gbp::detail
