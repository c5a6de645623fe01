#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "client/quotas.hpp"
#include "gbp/detail/os/descriptor.hpp"
#include "gbp/detail/os/thread.hpp"
#include "gbp/detail/shared_memory.hpp"
#include "service/service.hpp"

namespace gbp::daemon {

// One client process: memory that it alone shares with the daemon, and a thread that serves it.
class Session {
 public:
  // Welcomes the client, and takes the socket out of its greeting. If it cannot, it throws and
  // leaves the socket. `expelled` counts the clients that break the protocol.
  Session(ClientMessage& greeting, std::size_t memory_bytes, MemoryCharge charge,
          const Services& services, std::atomic<std::uint64_t>& expelled);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  // Hangs up, and waits for what the client has in flight.
  ~Session();

  const ClientId client;

  [[nodiscard]] bool is_over() const noexcept { return is_over_; }
  [[nodiscard]] Clock::time_point last_active() const noexcept { return last_active_; }

  // Hangs up, without waiting. Only the thread that owns the session calls these two.
  void evict() noexcept {
    is_evicted_ = true;
    hang_up();
  }
  [[nodiscard]] bool is_evicted() const noexcept { return is_evicted_; }

 private:
  // False for a client that has broken the protocol.
  bool serve(const Services& services);
  void hang_up() const noexcept;

  const int socket_number_;
  detail::Descriptor socket_;
  const detail::Descriptor process_;  // the client's pidfd, or none
  wire::SharedMemory memory_;
  MemoryCharge charge_;
  bool is_evicted_ = false;
  std::atomic<Clock::time_point> last_active_{Clock::now()};
  std::atomic<bool> is_over_{false};
  detail::Thread thread_;
};

}  // namespace gbp::daemon
