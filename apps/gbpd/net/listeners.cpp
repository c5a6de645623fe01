#include "net/listeners.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "client/credentials.hpp"
#include "gbp/detail/daemon_protocol.hpp"
#include "gbp/detail/unix_socket.hpp"

namespace gbp::daemon {
namespace {

namespace wire = detail::wire;

void remove_stale_socket(const std::string& path, const wire::Address& address) {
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

// Throws std::runtime_error unless it is a listening socket of the daemon's kind, with a path.
std::string path_of_inherited(int socket) {
  const auto option = [&](int name) {
    int value = -1;
    socklen_t size = sizeof value;
    return ::getsockopt(socket, SOL_SOCKET, name, &value, &size) == 0 ? value : -1;
  };
  sockaddr_un address{};
  socklen_t size = sizeof address - 1;  // so that the path ends with a zero
  if (option(SO_DOMAIN) != AF_UNIX || option(SO_TYPE) != SOCK_SEQPACKET ||
      option(SO_ACCEPTCONN) != 1 ||
      ::getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size) != 0 ||
      address.sun_path[0] == '\0') {
    throw std::runtime_error{"a socket from systemd must be a ListenSequentialPacket with a path"};
  }
  return std::data(address.sun_path);
}

}  // namespace

Listener::Listener(const std::string& socket, std::span<const gid_t> groups)
    : path_{wire::full_path(socket)} {
  const auto address = wire::Address::in_files(path_);
  if (!address) throw std::invalid_argument{path_};
  remove_stale_socket(path_, *address);
  socket_ = address->bind();
  if (!socket_) throw std::system_error{errno, std::system_category(), "cannot create " + path_};
  // Permissions can safely be set after bind(), because nobody can connect before listen(). A
  // folder in a chroot may belong to the server, which could put a link in the socket's place, so
  // these calls do not follow links.
  struct stat made{};
  const bool has_its_group = groups.empty() || (::lstat(path_.c_str(), &made) == 0 &&
                                                std::ranges::count(groups, made.st_gid) != 0);
  if ((!has_its_group && ::lchown(path_.c_str(), static_cast<uid_t>(-1), groups.front()) != 0) ||
      ::fchmodat(AT_FDCWD, path_.c_str(), groups.empty() ? 0600 : 0660, AT_SYMLINK_NOFOLLOW) != 0 ||
      !ask_for_credentials(socket_.get()) || ::listen(socket_.get(), SOMAXCONN) != 0) {
    const int error = errno;
    ::unlink(path_.c_str());
    throw std::system_error{error, std::system_category(), "cannot set who may use " + path_};
  }
  inode_ = inode_of(path_);
}

// The descriptor stays open across exec, so that the daemon keeps it when it restarts itself.
Listener::Listener(int inherited) : path_{path_of_inherited(inherited)}, socket_{inherited} {
  if (::fcntl(inherited, F_SETFL, O_NONBLOCK) != 0 || !ask_for_credentials(inherited)) {
    throw std::system_error{errno, std::system_category(), "cannot use " + path_};
  }
}

Listener::~Listener() {
  if (inode_ != 0 && inode_of(path_) == inode_) ::unlink(path_.c_str());
}

Listeners::Listeners(const std::vector<std::string>& sockets, std::vector<gid_t> groups,
                     const std::vector<int>& inherited)
    : groups_{std::move(groups)} {
  for (const int socket : inherited) listeners_.emplace_back(socket);
  for (const std::string& socket : sockets) {
    const auto end = std::next(listeners_.begin(), std::ssize(inherited));
    if (std::ranges::count(listeners_.begin(), end, wire::full_path(socket), &Listener::path) ==
        0) {
      listeners_.emplace_back(socket, groups_);
    }
  }
  if (listeners_.empty()) listeners_.emplace_back(wire::default_socket, groups_);
}

bool Listeners::admits(int connection) const {
  const auto peer = wire::peer_of(connection);
  if (!peer) return false;
  if (peer->uid == 0 || peer->uid == ::geteuid()) return true;
  std::vector<gid_t> theirs = supplementary_groups(connection);
  theirs.push_back(peer->gid);
  return std::ranges::find_first_of(theirs, groups_) != theirs.end();
}

}  // namespace gbp::daemon
