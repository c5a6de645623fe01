// Descriptors that gbp keeps open in a program that knows nothing of them.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <optional>
#include <utility>

#include "gbp/detail/os/descriptor.hpp"

namespace gbp::detail {

// Programs and scripts count on the lowest numbers: a closed standard input must stay closed, and
// the next open() must fill it. So this gives the descriptor a higher number. If the process's
// limit is too low for that, it has none to spare, and the result is empty.
inline Descriptor above_low_numbers(Descriptor descriptor) noexcept {
  constexpr int lowest = 32;
  if (!descriptor || descriptor.get() >= lowest) return descriptor;
  Descriptor moved{::fcntl(descriptor.get(), F_DUPFD_CLOEXEC, lowest)};
  if (!moved) errno = EMFILE;
  return moved;
}

// Tells one socket or file from any other.
struct FileId {
  dev_t device;
  ino_t inode;

  // Nothing if the descriptor is closed.
  static std::optional<FileId> of(int descriptor) noexcept {
    struct stat about{};
    if (::fstat(descriptor, &about) != 0) return std::nullopt;
    return FileId{about.st_dev, about.st_ino};
  }
  bool operator==(const FileId&) const = default;
};

// Owns a socket or a file. The program may close all of its descriptors at any time, as a daemon
// does, and open others with the same numbers. So each use first checks what the number now means.
class PrivateDescriptor {
 public:
  PrivateDescriptor() = default;
  explicit PrivateDescriptor(Descriptor descriptor) noexcept
      : number_{above_low_numbers(std::move(descriptor)).release()},
        id_{number_ < 0 ? std::nullopt : FileId::of(number_)} {}
  PrivateDescriptor(PrivateDescriptor&& other) noexcept
      : number_{std::exchange(other.number_, -1)}, id_{other.id_} {}
  PrivateDescriptor& operator=(PrivateDescriptor&& other) noexcept {
    std::swap(number_, other.number_);
    std::swap(id_, other.id_);
    return *this;
  }
  PrivateDescriptor(const PrivateDescriptor&) = delete;
  PrivateDescriptor& operator=(const PrivateDescriptor&) = delete;
  ~PrivateDescriptor() { const Descriptor closing{get()}; }

  // -1 if there is none, or the program has closed it. It costs a system call.
  [[nodiscard]] int get() const noexcept {
    return number_ >= 0 && id_ && FileId::of(number_) == id_ ? number_ : -1;
  }
  explicit operator bool() const noexcept { return get() >= 0; }

 private:
  int number_ = -1;
  std::optional<FileId> id_;
};

}  // namespace gbp::detail
