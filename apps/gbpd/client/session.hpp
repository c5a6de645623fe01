#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "client/program_counters.hpp"
#include "client/quotas.hpp"
#include "gbp/detail/os/descriptor.hpp"
#include "gbp/detail/os/thread.hpp"
#include "gbp/detail/shared_memory.hpp"
#include "service/service.hpp"

namespace gbp::daemon {

// The daemon's side of a session: memory that it shares with one client process alone, and a thread
// that serves that process.
class Session {
 public:
  // Sends the client its welcome, and takes over the socket that is attached to `greeting`. If it
  // throws, the socket stays there. `expelled` counts the clients that break the protocol, and
  // `programs` may be null.
  Session(const ClientId& id, wire::Received& greeting, std::size_t memory_bytes,
          MemoryCharge charge, const Services& services, std::atomic<std::uint64_t>& expelled,
          ProgramCounters* programs);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  // Hangs up, and waits until the client's requests in flight have completed.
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
  // The thread's loop. Returns false if the client broke the protocol.
  bool serve(const Services& services, ProgramCounters* programs);
  void hang_up() const noexcept;

  const int socket_number_;  // for the thread, which starts before socket_ is set
  detail::Descriptor socket_;
  const detail::Descriptor process_;  // the client's pidfd, or none
  wire::SharedMemory memory_;
  MemoryCharge charge_;
  const Peer peer_;
  bool is_evicted_ = false;
  std::atomic<Clock::time_point> last_active_{Clock::now()};
  std::atomic<bool> is_over_{false};
  detail::Thread thread_;
};

}  // namespace gbp::daemon
