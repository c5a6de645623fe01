#include "client/credentials.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace gbp::daemon {
namespace {

using detail::Descriptor;

// Since Linux 6.5, so older headers lack them. A pidfd is a descriptor that stands for a process.
constexpr int so_passpidfd = 76;
constexpr int so_peerpidfd = 77;
constexpr int scm_pidfd = 4;
constexpr long pid_file_system = 0x50494446;  // where each process has an inode of its own

ClientId identify(const ucred& credentials, int pidfd) noexcept {
  ClientId id{credentials.uid, credentials.pid, static_cast<std::uint64_t>(credentials.pid)};
  struct statfs file_system{};
  struct stat about{};
  if (id.pid == 0 && pidfd >= 0 && ::fstatfs(pidfd, &file_system) == 0 &&
      file_system.f_type == pid_file_system && ::fstat(pidfd, &about) == 0) {
    id.process = about.st_ino | std::uint64_t{1} << 63;  // apart from every pid
  }
  return id;
}

template <class T>
T item_of(const cmsghdr* part, std::size_t index = 0) noexcept {
  T item{};
  std::memcpy(&item, CMSG_DATA(part) + index * sizeof item, sizeof item);
  return item;
}

// Closes them all unless there is just one.
Descriptor only_descriptor_of(const cmsghdr* part) noexcept {
  const std::size_t count = (part->cmsg_len - CMSG_LEN(0)) / sizeof(int);
  if (count == 1) return Descriptor{item_of<int>(part)};
  for (std::size_t i = 0; i < count; ++i) const Descriptor closing{item_of<int>(part, i)};
  return Descriptor{};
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

ClientMessage receive_with_sender(int connection, std::span<std::byte> room) noexcept {
  alignas(cmsghdr) std::array<std::byte, CMSG_SPACE(sizeof(ucred)) + 2 * CMSG_SPACE(sizeof(int))>
      control{};
  iovec content{room.data(), room.size()};
  msghdr header{};
  header.msg_iov = &content;
  header.msg_iovlen = 1;
  header.msg_control = control.data();
  header.msg_controllen = control.size();
  const ssize_t size = ::recvmsg(connection, &header, MSG_DONTWAIT | MSG_TRUNC | MSG_CMSG_CLOEXEC);

  ClientMessage message;
  // A reset is reported once, ahead of the messages that are still to be read.
  message.received.hung_up =
      size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR && errno != ECONNRESET);
  if (size < 0) return message;
  message.received.size = static_cast<std::size_t>(size);

  ucred sender{};
  for (cmsghdr* part = CMSG_FIRSTHDR(&header); part != nullptr; part = CMSG_NXTHDR(&header, part)) {
    if (part->cmsg_type == SCM_CREDENTIALS) sender = item_of<ucred>(part);
    if (part->cmsg_type == SCM_RIGHTS) message.received.enclosed = only_descriptor_of(part);
    if (part->cmsg_type == scm_pidfd) message.process = only_descriptor_of(part);
  }
  if (!message.process && sender.pid != 0) {
    message.process = Descriptor{static_cast<int>(::syscall(SYS_pidfd_open, sender.pid, 0U))};
    // A sender that has gone already gets no session, whoever else holds its socket.
    if (!message.process && errno == ESRCH) message.received.enclosed = Descriptor{};
  }
  message.sender = identify(sender, message.process.get());
  return message;
}

}  // namespace gbp::daemon
