#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <mutex>
#include <utility>

#include "gbp/detail/os/descriptor.hpp"
#include "gbp/detail/os/process.hpp"

namespace gbp::detail {

// Keeps a GPU driver from taking descriptor 0, 1 or 2 in a program that has closed them, since what
// the program printed would then go to the driver. While any of these objects lives, each closed
// one is filled with a descriptor that can be neither read nor written.
class StandardDescriptorsFilled {
 public:
  // Throws std::bad_alloc.
  StandardDescriptorsFilled() {
    const std::lock_guard lock{shared_.mutex};
    for (int number = 0; number <= STDERR_FILENO; ++number) {
      if (::fcntl(number, F_GETFD) >= 0) continue;
      Descriptor filler{::open("/", O_PATH | O_CLOEXEC)};
      if (filler.get() == number) shared_.filled |= 1U << filler.release();
    }
    ++shared_.users;
  }
  StandardDescriptorsFilled(const StandardDescriptorsFilled&) = delete;
  StandardDescriptorsFilled& operator=(const StandardDescriptorsFilled&) = delete;
  ~StandardDescriptorsFilled() {
    const std::lock_guard lock{shared_.mutex};
    if (--shared_.users != 0) return;
    const unsigned filled = std::exchange(shared_.filled, 0);
    for (int number = 0; number <= STDERR_FILENO; ++number) {
      // The program may have put a file of its own there meanwhile.
      const bool is_filler = (filled >> number & 1U) != 0 && ::fcntl(number, F_GETFL) == O_PATH;
      const Descriptor closing{is_filler ? number : -1};
    }
  }

 private:
  struct Shared {
    std::mutex mutex{};
    unsigned users = 0;
    unsigned filled = 0;  // a bit for each number
  };

  Shared& shared_ = process_wide<Shared>().get();
};

}  // namespace gbp::detail
