#include "client/credentials.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace gbp::daemon {
namespace {

using detail::Descriptor;

// These came with Linux 6.5, so older headers lack them. A pidfd is a descriptor of a process.
constexpr int so_passpidfd = 76;
constexpr int so_peerpidfd = 77;
constexpr long pid_file_system = 0x50494446;  // where each process has an inode of its own

// The pid names a process, unless the daemon's pid namespace hides it. The pidfd's inode then does.
ClientId identify(const ucred& credentials, int pidfd) noexcept {
  ClientId id{credentials.uid, credentials.pid, static_cast<std::uint64_t>(credentials.pid)};
  struct statfs file_system{};
  struct stat about{};
  if (id.pid == 0 && pidfd >= 0 && ::fstatfs(pidfd, &file_system) == 0 &&
      file_system.f_type == pid_file_system && ::fstat(pidfd, &about) == 0) {
    // The top bit keeps it from equalling a pid.
    id.process = about.st_ino | std::uint64_t{1} << 63;
  }
  return id;
}

}  // namespace

bool ask_for_credentials(int listener) noexcept {
  const int on = 1;
  ::setsockopt(listener, SOL_SOCKET, so_passpidfd, &on, sizeof on);  // an older kernel refuses
  return ::setsockopt(listener, SOL_SOCKET, SO_PASSCRED, &on, sizeof on) == 0;
}

ClientId connector_of(int connection) noexcept {
  int number = -1;
  socklen_t size = sizeof number;
  const bool has_pidfd = ::getsockopt(connection, SOL_SOCKET, so_peerpidfd, &number, &size) == 0;
  const Descriptor pidfd{has_pidfd ? number : -1};
  return identify(detail::wire::peer_of(connection).value_or(ucred{}), pidfd.get());
}

ClientId identify_sender(detail::wire::Received& message) noexcept {
  if (const pid_t pid = message.credentials.pid; !message.pidfd && pid != 0) {
    message.pidfd = Descriptor{static_cast<int>(::syscall(SYS_pidfd_open, pid, 0U))};
    // A sender that has already exited gets no session, whoever else holds its socket.
    if (!message.pidfd && errno == ESRCH) message.attached = Descriptor{};
  }
  return identify(message.credentials, message.pidfd.get());
}

// A message's credentials lack the supplementary groups, so those come from the enclosed socket.
// The client chose that socket, so they count only if its own user made it.
Peer sender_of(const detail::wire::Received& greeting) {
  Peer peer{greeting.credentials.uid, greeting.credentials.pid};
  const auto maker = detail::wire::peer_of(greeting.attached.get());
  if (maker && maker->uid == peer.user) peer.groups = supplementary_groups(greeting.attached.get());
  peer.groups.push_back(greeting.credentials.gid);
  return peer;
}

std::vector<gid_t> supplementary_groups(int socket) {
  gid_t none = 0;
  socklen_t size = 0;
  ::getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, &none, &size);  // fails, and gives the size
  std::vector<gid_t> groups(size / sizeof(gid_t));
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size) != 0) groups.clear();
  return groups;
}

}  // namespace gbp::daemon
