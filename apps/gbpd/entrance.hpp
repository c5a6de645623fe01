#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "gbp/detail/descriptor.hpp"

namespace gbp::daemon {

// The sockets that the daemon listens at, and who may come in.
class Entrance {
 public:
  // Replaces a socket that a dead daemon left. Throws an exception that says what is in the way.
  Entrance(const std::string& socket, std::optional<gid_t> group);
  Entrance(const Entrance&) = delete;
  Entrance& operator=(const Entrance&) = delete;
  ~Entrance();

  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  [[nodiscard]] const std::vector<detail::Descriptor>& listeners() const noexcept {
    return listeners_;
  }

  // Root, the daemon's own user, and the group. The abstract socket has no other guard.
  [[nodiscard]] bool admits(int connection) const;

 private:
  const std::string path_;
  const std::optional<gid_t> group_;
  std::vector<detail::Descriptor> listeners_;
  ino_t inode_ = 0;
};

}  // namespace gbp::daemon
