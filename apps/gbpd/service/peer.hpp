#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstddef>
#include <vector>

namespace gbp::daemon {

// The client at the other end of a session or a connection, as the kernel names it.
struct Peer {
  uid_t user = static_cast<uid_t>(-1);
  pid_t pid = 0;
  std::vector<gid_t> groups{};
};

// What a session's requests for held keys share.
struct SessionClient {
  Peer peer;
  std::atomic<std::size_t> bytes_in_flight{0};
};

}  // namespace gbp::daemon
