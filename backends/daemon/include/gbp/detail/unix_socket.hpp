// Unix sockets that keep message boundaries and can carry a descriptor. None of them blocks.
#pragma once

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstring>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "gbp/detail/os/descriptor.hpp"

namespace gbp::detail::wire {

inline constexpr int socket_type = SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK;

// The address of a socket in the file system.
class Address {
 public:
  // Gives nothing for a path that is empty or too long, or has a zero byte. A leading zero would
  // make it an abstract name, which has no permissions: anybody could take it, or connect to it.
  static std::optional<Address> in_files(std::string_view path) noexcept {
    Address address;
    const std::span name{address.name_.sun_path};
    if (path.empty() || path.size() >= name.size() || path.find('\0') != std::string_view::npos) {
      return std::nullopt;
    }
    std::ranges::copy(path, name.begin());
    address.size_ = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + path.size());
    return address;
  }

  // Each sets errno if it fails.
  [[nodiscard]] Descriptor connect() const noexcept { return open(&::connect); }
  [[nodiscard]] Descriptor bind() const noexcept { return open(&::bind); }

 private:
  Descriptor open(int (*attach)(int, const sockaddr*, socklen_t)) const noexcept {
    Descriptor socket{::socket(AF_UNIX, socket_type, 0)};
    const bool attached =
        socket && attach(socket.get(), reinterpret_cast<const sockaddr*>(&name_), size_) == 0;
    return attached ? std::move(socket) : Descriptor{};
  }

  sockaddr_un name_{.sun_family = AF_UNIX, .sun_path = {}};
  socklen_t size_ = 0;
};

// Makes a path absolute, because a server may change its directory later. Throws
// std::invalid_argument for a path that no socket can have.
inline std::string full_path(const std::string& socket) {
  std::string path = socket;
  if (std::array<char, sizeof(sockaddr_un::sun_path)> here{};
      !path.empty() && path.front() != '/') {
    path = ::getcwd(here.data(), here.size()) == nullptr ? "" : here.data() + ("/" + socket);
  }
  if (Address::in_files(path)) return path;
  throw std::invalid_argument{"the full path of the socket \"" + socket +
                              "\" must have 1 to 107 bytes"};
}

// The credentials of the process that connected the other end, listened on it, or made the pair.
inline std::optional<ucred> peer_of(int socket) noexcept {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
  return peer;
}

// Whether a message or a hang-up came in time.
inline bool wait_for_message(int socket, std::chrono::milliseconds time) noexcept {
  pollfd wanted{socket, POLLIN, 0};
  return ::poll(&wanted, 1, static_cast<int>(time.count())) == 1;
}

template <class T>
std::span<const std::byte> bytes_of(const T& message) noexcept {
  return std::as_bytes(std::span{&message, 1});
}

// The argument of sendmsg and recvmsg: one buffer, and room for a descriptor and the sender's
// credentials and pidfd. It points into itself, and so cannot be copied.
struct MessageHeader : msghdr {
  MessageHeader(void* data, std::size_t size) noexcept : msghdr{}, content{data, size} {
    msg_iov = &content;
    msg_iovlen = 1;
    msg_control = control.data();
    msg_controllen = control.size();
  }
  MessageHeader(const MessageHeader&) = delete;
  MessageHeader& operator=(const MessageHeader&) = delete;
  ~MessageHeader() = default;

  iovec content;
  alignas(cmsghdr)
      std::array<std::byte, CMSG_SPACE(sizeof(ucred)) + 2 * CMSG_SPACE(sizeof(int))> control{};
};

// Sends a message, with a descriptor unless `attached` is negative. Sets errno if it fails.
inline bool send(int socket, std::span<const std::byte> message, int attached = -1) noexcept {
  MessageHeader header{const_cast<std::byte*>(message.data()), message.size()};  // it is only read
  cmsghdr& rights = *CMSG_FIRSTHDR(&header);
  rights.cmsg_len = CMSG_LEN(sizeof attached);
  rights.cmsg_level = SOL_SOCKET;
  rights.cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(&rights), &attached, sizeof attached);
  header.msg_controllen = attached < 0 ? 0 : CMSG_LEN(sizeof attached);
  return ::sendmsg(socket, &header, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

struct Received {
  bool hung_up = false;
  std::size_t size = 0;   // zero if nothing has come; more than the buffer if the message was cut
  Descriptor attached{};  // none unless exactly one descriptor came
  // The kernel gives these two only on a socket that has asked for them, as gbpd's do.
  // Missing credentials must not pass for root's.
  ucred credentials{0, static_cast<uid_t>(-1), static_cast<gid_t>(-1)};
  Descriptor pidfd{};
};

// Takes the descriptor in a control message. If it has several, they are all closed.
inline Descriptor only_descriptor_of(const cmsghdr* part) noexcept {
  const std::size_t count = (part->cmsg_len - CMSG_LEN(0)) / sizeof(int);
  Descriptor last;
  for (std::size_t i = 0; i < count; ++i) {
    int number = -1;
    std::memcpy(&number, CMSG_DATA(part) + i * sizeof number, sizeof number);
    last = Descriptor{number};
  }
  return count == 1 ? std::move(last) : Descriptor{};
}

// Receives one message, if one has come. With MSG_PEEK in `flags`, it stays in the queue.
inline Received receive(int socket, std::span<std::byte> buffer, int flags = 0) noexcept {
  constexpr int scm_pidfd = 4;  // since Linux 6.5, so older headers lack it
  flags |= MSG_DONTWAIT | MSG_TRUNC | MSG_CMSG_CLOEXEC;
  MessageHeader header{buffer.data(), buffer.size()};
  ssize_t size = ::recvmsg(socket, &header, flags);
  // A peer that closed with messages unread causes one ECONNRESET. What it had sent comes after.
  if (size < 0 && errno == ECONNRESET) size = ::recvmsg(socket, &header, flags);
  if (size < 0) return {.hung_up = errno != EAGAIN && errno != EINTR};

  Received received{size == 0, static_cast<std::size_t>(size)};
  for (cmsghdr* part = CMSG_FIRSTHDR(&header); part != nullptr; part = CMSG_NXTHDR(&header, part)) {
    if (part->cmsg_level != SOL_SOCKET) continue;
    if (part->cmsg_type == SCM_RIGHTS) received.attached = only_descriptor_of(part);
    if (part->cmsg_type == scm_pidfd) received.pidfd = only_descriptor_of(part);
    if (part->cmsg_type == SCM_CREDENTIALS) {
      std::memcpy(&received.credentials, CMSG_DATA(part), sizeof received.credentials);
    }
  }
  return received;
}

}  // namespace gbp::detail::wire
