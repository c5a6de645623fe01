// Who a client is, as the kernel tells it. Nothing here rests on what a client sends or chooses.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <vector>

#include "gbp/detail/unix_socket.hpp"
#include "service/peer.hpp"

namespace gbp::daemon {

struct ClientId {
  uid_t user = 0;
  pid_t pid = 0;  // zero for a process that the daemon's pid namespace does not show
  // Identifies the process, even in another pid namespace from Linux 6.9 on. Zero if it is unknown.
  std::uint64_t process = 0;
};

// Makes the kernel name the sender of each message on the connections that `listener` accepts.
// False, with errno set, if it cannot.
bool ask_for_credentials(int listener) noexcept;

// The process that made a connection.
ClientId connector_of(int connection) noexcept;

// The process that sent a message. That need not be the one that made the connection, which forked
// children share. If the kernel attached no pidfd to the message, this tries to open one.
ClientId identify_sender(detail::wire::Received& message) noexcept;

// The user and groups of the process that sent a greeting.
Peer sender_of(const detail::wire::Received& greeting);

// The supplementary groups of the process that made a connection or a pair of sockets.
std::vector<gid_t> supplementary_groups(int socket);

}  // namespace gbp::daemon
