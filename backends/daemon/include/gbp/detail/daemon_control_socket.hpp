#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "gbp/detail/daemon_protocol.hpp"
#include "gbp/detail/os/private_descriptor.hpp"
#include "gbp/detail/unix_socket.hpp"

namespace gbp::detail::wire {

// Text that lives for good, and is empty if all is well.
using ErrorText = const char*;

// What a message from the daemon objects to.
inline ErrorText error_in(const Reply& reply, const Received& received) noexcept {
  if (received.size < sizeof reply || reply.magic != magic) return "what answered is not gbpd";
  return describe(reply.version == version ? reply.verdict : Verdict::wrong_version).data();
}

// Why the daemon dropped a greeting unread.
inline ErrorText refusal_in(int control) noexcept {
  Reply reply;
  const Received received =
      receive(control, std::as_writable_bytes(std::span{&reply, 1}), MSG_PEEK);
  const ErrorText why = received.size == 0 ? "" : error_in(reply, received);
  return *why == '\0' ? "gbpd hung up" : why;
}

// Sends a Hello, and gives the socket on which the reply will come. Leaves errno if it fails.
inline PrivateDescriptor greet(int control, const Hello& hello) noexcept {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, socket_type, 0, ends.data()) != 0) return {};
  const Descriptor theirs{ends[1]};
  PrivateDescriptor ours{Descriptor{ends[0]}};
  return ours && send(control, bytes_of(hello), theirs.get()) ? std::move(ours)
                                                              : PrivateDescriptor{};
}

// The connection over which sessions are asked for. Forked children share it, so nobody takes a
// message from it. One thread at a time may use it, and a fork may come at any moment.
class ControlSocket {
 public:
  // The daemon must run as root, as this process's user, or as `trusted`.
  ControlSocket(std::string_view path, std::optional<uid_t> trusted) noexcept
      : address_{Address::in_files(path)}, trusted_{0, ::geteuid(), trusted.value_or(0)} {}
  ControlSocket(const ControlSocket&) = delete;
  ControlSocket& operator=(const ControlSocket&) = delete;
  ~ControlSocket() { disconnect(); }

  bool connect(ErrorText& why) noexcept {
    const NoCancellation no_cancellation;
    disconnect();
    errno = 0;
    Descriptor socket = address_ ? above_low_numbers(address_->connect()) : Descriptor{};
    if (!socket) {
      why = "gbpd is not listening at its socket";
      if (errno == EACCES) why = describe(Verdict::not_admitted).data();
      if (errno == EMFILE) why = "no file descriptor is spare to reach gbpd";
      return false;
    }
    const auto peer = peer_of(socket.get());
    if (!peer || std::ranges::count(trusted_, peer->uid) == 0) {
      why = "what listens at gbpd's socket runs as a user that is not trusted";
      return false;
    }
    const std::uint32_t inode = inode_of(socket.get());
    link_ = {socket.release(), inode};
    why = "";
    return true;
  }

  // Connects again if it must.
  PrivateDescriptor ask_for_session(ErrorText& why) noexcept {
    if (const int old = socket(); old >= 0) {
      if (PrivateDescriptor session = greet(old, {})) return session;
      // It may be our only way in, so it is kept unless it has ended.
      if (errno != EPIPE && errno != ECONNRESET && errno != ENOTCONN) {
        why =
            errno == EAGAIN ? "gbpd does not answer" : "no file descriptor is spare to reach gbpd";
        return {};
      }
    }
    if (!connect(why)) return {};
    PrivateDescriptor session = greet(socket(), {});
    if (!session) why = refusal();
    return session;
  }

  [[nodiscard]] ErrorText refusal() const noexcept { return refusal_in(socket()); }

 private:
  struct alignas(std::uint64_t) Link {
    int number;
    std::uint32_t inode;
  };

  static std::uint32_t inode_of(int number) noexcept {
    struct stat about{};
    const bool is_socket = ::fstat(number, &about) == 0 && S_ISSOCK(about.st_mode);
    return is_socket ? static_cast<std::uint32_t>(about.st_ino) : 0;
  }

  // It is checked as a PrivateDescriptor is, which could not be replaced in one step before a fork.
  [[nodiscard]] int socket() const noexcept {
    const Link link = link_;
    return link.number >= 0 && inode_of(link.number) == link.inode ? link.number : -1;
  }

  void disconnect() noexcept {
    const Descriptor closing{socket()};
    link_ = {-1, 0};
  }

  const std::optional<Address> address_;
  const std::array<uid_t, 3> trusted_;
  std::atomic<Link> link_{{-1, 0}};
};

}  // namespace gbp::detail::wire
