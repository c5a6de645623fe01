#pragma once

#include <sys/types.h>

#include <list>
#include <optional>
#include <string>
#include <vector>

#include "gbp/detail/descriptor.hpp"

namespace gbp::daemon {

// A listening socket in the file system. Its path is removed with it.
class Listener {
 public:
  // Replaces a socket that a dead daemon left. Throws an exception that says what is in the way.
  Listener(const std::string& socket, std::optional<gid_t> group);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  [[nodiscard]] int get() const noexcept { return socket_.get(); }

 private:
  const std::string path_;
  detail::Descriptor socket_;
  ino_t inode_ = 0;
};

// The sockets that the daemon listens at, and who may come in.
class Entrance {
 public:
  // Throws what Listener does.
  Entrance(const std::vector<std::string>& sockets, std::optional<gid_t> group);

  [[nodiscard]] const std::list<Listener>& listeners() const noexcept { return listeners_; }

  // Root, the daemon's own user, and the group, whatever has become of a socket's permissions.
  [[nodiscard]] bool admits(int connection) const;

 private:
  const std::optional<gid_t> group_;
  std::list<Listener> listeners_;
};

}  // namespace gbp::daemon
