#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <thread>

#include "gbp/detail/descriptor.hpp"
#include "gbp/detail/shared_memory.hpp"
#include "service.hpp"

namespace gbp::daemon {

// One client process: memory that it alone shares with the daemon, and a thread that serves it.
class Session {
 public:
  // Welcomes the client, and takes its socket. If it cannot, it throws and leaves the socket.
  // `expelled` counts the clients that break the protocol.
  Session(detail::Descriptor& socket, pid_t client, std::size_t memory_bytes,
          const Services& services, std::atomic<std::uint64_t>& expelled);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  // Hangs up, and waits for what the client has in flight.
  ~Session();

  const pid_t pid;

  [[nodiscard]] bool is_over() const noexcept { return is_over_; }

 private:
  // False for a client that has broken the protocol.
  bool serve(const Services& services);
  void hang_up() const noexcept;

  const int socket_number_;
  detail::Descriptor socket_;
  wire::SharedMemory memory_;
  std::atomic<bool> is_over_{false};
  std::thread thread_;
};

}  // namespace gbp::daemon
