// A client's first steps with gbpd: connecting, sending a Hello, and reading a refusal.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "gbp/detail/daemon_protocol.hpp"
#include "gbp/detail/os/private_descriptor.hpp"
#include "gbp/detail/unix_socket.hpp"

namespace gbp::detail::wire {

// A string literal that describes a failure, or is empty if there was none.
using ErrorText = const char*;

inline constexpr ErrorText untrusted_listener =
    "what listens at gbpd's socket runs as a user that is not trusted; see daemon_user, or "
    "GBP_DAEMON_USER";

// The reason why a Reply is not a welcome, or an empty string if it is one.
inline ErrorText error_in(const Reply& reply, const Received& received) noexcept {
  if (received.size < sizeof reply || reply.magic != magic) return "what answered is not gbpd";
  return describe(reply.version == version ? reply.verdict : Verdict::wrong_version).data();
}

// The reason why the daemon closed a control socket. It only peeks at the refusal, so that other
// processes which share the socket can read it too.
inline ErrorText refusal_in(int control) noexcept {
  Reply reply;
  const Received received =
      receive(control, std::as_writable_bytes(std::span{&reply, 1}), MSG_PEEK);
  const ErrorText why = received.size == 0 ? "" : error_in(reply, received);
  return *why == '\0' ? "gbpd hung up" : why;
}

// Sends a Hello, and returns the socket on which the Reply will come. Sets errno if it fails.
inline PrivateDescriptor greet(int control, const Hello& hello) noexcept {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, socket_type, 0, ends.data()) != 0) return {};
  const Descriptor theirs{ends[1]};
  PrivateDescriptor ours{Descriptor{ends[0]}};
  return ours && send(control, bytes_of(hello), theirs.get()) ? std::move(ours)
                                                              : PrivateDescriptor{};
}

// The connection over which a process asks for a session. Forked children share it, so replies come
// on other sockets. One thread at a time may use it, while another may fork at any moment.
class ControlSocket {
 public:
  // The daemon must run as root, as this process's user, or as `trusted`.
  ControlSocket(std::string_view path, std::optional<uid_t> trusted) noexcept
      : address_{Address::in_files(path)}, trusted_{0, ::geteuid(), trusted.value_or(0)} {}

  bool connect(ErrorText& why) noexcept {
    const NoCancellation no_cancellation;
    socket_ = {};
    errno = 0;
    PrivateDescriptor socket{address_ ? address_->connect() : Descriptor{}};
    if (!socket) {
      why = "gbpd is not listening at its socket";
      if (errno == EACCES) why = describe(Verdict::not_admitted).data();
      if (errno == EMFILE) why = "no file descriptor is spare to reach gbpd";
      return false;
    }
    const auto peer = peer_of(socket.get());
    if (!peer || std::ranges::count(trusted_, peer->uid) == 0) {
      why = untrusted_listener;
      return false;
    }
    socket_ = std::move(socket);
    why = "";
    return true;
  }

  // The daemon sends nothing on a live connection, so one that is readable has ended.
  void connect_unless_connected() noexcept {
    ErrorText ignored = "";
    if (const int old = socket_.get(); old < 0 || wait_for_message(old, {})) connect(ignored);
  }

  // Sends a Hello as wire::greet() does, and connects first if there is no live connection.
  PrivateDescriptor greet(Purpose purpose, ErrorText& why) noexcept {
    const Hello hello{.purpose = purpose};
    if (const int old = socket_.get(); old >= 0) {
      if (PrivateDescriptor session = wire::greet(old, hello)) return session;
      // Keep the connection unless it has ended, because a process that has entered a chroot or
      // dropped its privileges may be unable to make another.
      if (errno != EPIPE && errno != ECONNRESET && errno != ENOTCONN) {
        why =
            errno == EAGAIN ? "gbpd does not answer" : "no file descriptor is spare to reach gbpd";
        return {};
      }
    }
    if (!connect(why)) return {};
    PrivateDescriptor session = wire::greet(socket_.get(), hello);
    if (!session) why = refusal();
    return session;
  }

  [[nodiscard]] ErrorText refusal() const noexcept { return refusal_in(socket_.get()); }

 private:
  const std::optional<Address> address_;
  const std::array<uid_t, 3> trusted_;
  // A child that is forked during an assignment may get half of it. The number then fails its check
  // of identity, and the child connects again.
  PrivateDescriptor socket_;
};

}  // namespace gbp::detail::wire
