#include "entrance.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "gbp/detail/log.hpp"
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

Entrance::Entrance(const std::string& socket, std::optional<gid_t> group)
    : path_{wire::full_path(socket)}, group_{group} {
  const auto address = wire::Address::in_files(path_);
  if (!address) throw std::invalid_argument{path_};
  clear_the_way(path_, *address);
  detail::Descriptor in_files = address->bind();
  if (!in_files) throw std::system_error{errno, std::system_category(), "cannot create " + path_};
  // Nobody can connect before listen().
  if ((group && ::lchown(path_.c_str(), static_cast<uid_t>(-1), *group) != 0) ||
      ::chmod(path_.c_str(), group ? 0660 : 0600) != 0 ||
      ::listen(in_files.get(), SOMAXCONN) != 0) {
    const int error = errno;
    ::unlink(path_.c_str());
    throw std::system_error{error, std::system_category(), "cannot set who may use " + path_};
  }
  inode_ = inode_of(path_);
  listeners_.push_back(std::move(in_files));

  const auto second = wire::Address::abstract(path_);
  detail::Descriptor abstract = second ? second->bind() : detail::Descriptor{};
  if (abstract && ::listen(abstract.get(), SOMAXCONN) == 0) {
    listeners_.push_back(std::move(abstract));
  } else {
    detail::log_line(
        "the abstract socket is taken or its name too long, so a client in a chroot cannot "
        "connect");
  }
}

Entrance::~Entrance() {
  if (inode_of(path_) == inode_) ::unlink(path_.c_str());
}

bool Entrance::admits(int connection) const {
  const auto peer = wire::peer_of(connection);
  if (!peer) return false;
  if (peer->uid == 0 || peer->uid == ::geteuid()) return true;
  return group_ &&
         (peer->gid == *group_ || std::ranges::count(further_groups(connection), *group_) != 0);
}

}  // namespace gbp::daemon
