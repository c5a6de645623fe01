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

class Address {
 public:
  // Nothing for a path that is empty or too long, or has a zero byte. One of those in front would
  // make it an abstract name, which has no permissions: anybody can take it, or connect to it.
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

  // Each leaves errno if it fails.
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

// Servers change their directory. Throws std::invalid_argument for a path that no socket can have.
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

// Who connected, listened, or made the pair.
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

// A message's headers, with room for one descriptor.
struct Envelope {
  Envelope(void* data, std::size_t size) noexcept : content{data, size} {
    header.msg_iov = &content;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = CMSG_LEN(sizeof(int));  // with its padding, two would fit
  }
  Envelope(const Envelope&) = delete;
  Envelope& operator=(const Envelope&) = delete;
  ~Envelope() = default;

  iovec content;
  alignas(cmsghdr) std::array<std::byte, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{};
};

// Leaves errno if it fails.
inline bool send(int socket, std::span<const std::byte> message, int enclosed = -1) noexcept {
  Envelope envelope{const_cast<std::byte*>(message.data()), message.size()};  // it is only read
  cmsghdr& rights = *CMSG_FIRSTHDR(&envelope.header);
  rights.cmsg_len = CMSG_LEN(sizeof enclosed);
  rights.cmsg_level = SOL_SOCKET;
  rights.cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(&rights), &enclosed, sizeof enclosed);
  if (enclosed < 0) envelope.header.msg_controllen = 0;
  return ::sendmsg(socket, &envelope.header, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

struct Received {
  bool hung_up = false;
  std::size_t size = 0;  // zero if nothing has come; more than the room if the message was cut
  Descriptor enclosed{};
};

// With MSG_PEEK in `flags`, the message stays.
inline Received receive(int socket, std::span<std::byte> room, int flags = 0) noexcept {
  flags |= MSG_DONTWAIT | MSG_TRUNC | MSG_CMSG_CLOEXEC;
  Envelope envelope{room.data(), room.size()};
  ssize_t size = ::recvmsg(socket, &envelope.header, flags);
  // A peer that closed with mail unread is reported once, ahead of its last words.
  if (size < 0 && errno == ECONNRESET) size = ::recvmsg(socket, &envelope.header, flags);
  if (size < 0) return {.hung_up = errno != EAGAIN && errno != EINTR};

  int enclosed = -1;
  const cmsghdr* const rights = CMSG_FIRSTHDR(&envelope.header);
  if (rights != nullptr && rights->cmsg_level == SOL_SOCKET && rights->cmsg_type == SCM_RIGHTS &&
      rights->cmsg_len == CMSG_LEN(sizeof enclosed)) {
    std::memcpy(&enclosed, CMSG_DATA(rights), sizeof enclosed);
  }
  return {size == 0, static_cast<std::size_t>(size), Descriptor{enclosed}};
}

}  // namespace gbp::detail::wire
