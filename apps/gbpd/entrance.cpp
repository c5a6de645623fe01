#include "entrance.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <stdexcept>
#include <system_error>

#include "gbp/detail/unix_socket.hpp"

namespace gbp::daemon {
namespace {

namespace wire = detail::wire;

void clear_the_way(const std::string& path, const wire::Address& address) {
  struct stat about{};
  if (::lstat(path.c_str(), &about) != 0) return;
  if (!S_ISSOCK(about.st_mode)) throw std::runtime_error{path + " exists, and is not a socket"};
  if (address.connect() || errno == EAGAIN || errno == EPROTOTYPE) {
    throw std::runtime_error{"a program is already listening on " + path};
  }
  if (errno == ECONNREFUSED) ::unlink(path.c_str());
}

ino_t inode_of(const std::string& path) {
  struct stat about{};
  return ::lstat(path.c_str(), &about) == 0 ? about.st_ino : 0;
}

std::vector<gid_t> further_groups(int connection) {
  gid_t none = 0;
  socklen_t size = 0;
  ::getsockopt(connection, SOL_SOCKET, SO_PEERGROUPS, &none, &size);  // fails, and gives the size
  std::vector<gid_t> groups(size / sizeof(gid_t));
  if (::getsockopt(connection, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size) != 0)
    groups.clear();
  return groups;
}

}  // namespace

Listener::Listener(const std::string& socket, std::optional<gid_t> group)
    : path_{wire::full_path(socket)} {
  const auto address = wire::Address::in_files(path_);
  if (!address) throw std::invalid_argument{path_};
  clear_the_way(path_, *address);
  socket_ = address->bind();
  if (!socket_) throw std::system_error{errno, std::system_category(), "cannot create " + path_};
  // Nobody can connect before listen(). A chroot's folder may belong to its server, so a link that
  // has taken the socket's place is not followed.
  if ((group && ::lchown(path_.c_str(), static_cast<uid_t>(-1), *group) != 0) ||
      ::fchmodat(AT_FDCWD, path_.c_str(), group ? 0660 : 0600, AT_SYMLINK_NOFOLLOW) != 0 ||
      ::listen(socket_.get(), SOMAXCONN) != 0) {
    const int error = errno;
    ::unlink(path_.c_str());
    throw std::system_error{error, std::system_category(), "cannot set who may use " + path_};
  }
  inode_ = inode_of(path_);
}

Listener::~Listener() {
  if (inode_of(path_) == inode_) ::unlink(path_.c_str());
}

Entrance::Entrance(const std::vector<std::string>& sockets, std::optional<gid_t> group)
    : group_{group} {
  for (const std::string& socket : sockets) listeners_.emplace_back(socket, group);
}

bool Entrance::admits(int connection) const {
  const auto peer = wire::peer_of(connection);
  if (!peer) return false;
  if (peer->uid == 0 || peer->uid == ::geteuid()) return true;
  return group_ &&
         (peer->gid == *group_ || std::ranges::count(further_groups(connection), *group_) != 0);
}

}  // namespace gbp::daemon
