// Who a client is, as the kernel tells it. Nothing here rests on what a client sends or chooses.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <span>

#include "gbp/detail/unix_socket.hpp"

namespace gbp::daemon {

struct ClientId {
  uid_t user = 0;
  pid_t pid = 0;  // zero for a process that the daemon's pid namespace does not show
  // Tells one process from another, in any namespace from Linux 6.9 on. Zero if nothing does.
  std::uint64_t process = 0;
};

// Makes the kernel name the sender of each message on the connections that `listener` accepts.
// False, with errno set, if it cannot.
bool ask_for_credentials(int listener) noexcept;

// The process that made a connection.
ClientId connector_of(int connection) noexcept;

struct ClientMessage {
  detail::wire::Received received;  // it encloses nothing if several descriptors came
  ClientId sender;
  detail::Descriptor process;  // readable once the sender has ended; none if that cannot be known
};

// As wire::receive. Processes share a connection, so its sender need not be the one that made it.
ClientMessage receive_with_sender(int connection, std::span<std::byte> room) noexcept;

}  // namespace gbp::daemon
