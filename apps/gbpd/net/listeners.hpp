#pragma once

#include <sys/types.h>

#include <list>
#include <span>
#include <string>
#include <vector>

#include "gbp/detail/os/descriptor.hpp"

namespace gbp::daemon {

// A listening socket in the file system. A path that it has made is removed with it.
class Listener {
 public:
  // The socket keeps the group that it inherits from its folder, if that is one of `groups`.
  // Otherwise it is given to the first of them.
  //
  // A socket that a dead daemon left is replaced. Anything else at the path causes an exception.
  Listener(const std::string& socket, std::span<const gid_t> groups);
  // Takes over a socket that the service manager made, whose path and permissions stay as they are.
  explicit Listener(int inherited);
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

// The sockets that the daemon listens at, and which users may connect to them.
class Listeners {
 public:
  // Makes those of `sockets` that were not inherited, or the default one if there would be none.
  // Throws what Listener does.
  Listeners(const std::vector<std::string>& sockets, std::vector<gid_t> groups,
            const std::vector<int>& inherited = {});

  [[nodiscard]] const std::list<Listener>& all() const noexcept { return listeners_; }

  // Whether the peer is root, the daemon's own user or in one of the groups. This check holds even
  // if somebody has loosened the socket's permissions.
  [[nodiscard]] bool admits(int connection) const;

 private:
  const std::vector<gid_t> groups_;
  std::list<Listener> listeners_;
};

}  // namespace gbp::daemon
