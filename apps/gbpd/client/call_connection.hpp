#pragma once

#include <atomic>
#include <functional>
#include <string_view>

#include "client/quotas.hpp"
#include "gbp/detail/daemon_protocol.hpp"
#include "gbp/detail/os/clock.hpp"
#include "gbp/detail/os/descriptor.hpp"
#include "gbp/detail/os/thread.hpp"
#include "held/record.hpp"
#include "service/peer.hpp"

namespace gbp::daemon {

// Gives the answer to one call. It may block, and is called on many threads at once.
using CallHandler =
    std::function<held::SecretText(detail::wire::Purpose, const Peer&, std::string_view message)>;

// The daemon's side of a connection on which a client makes blocking calls about held keys. It has
// a thread, and ends when it has been idle for some seconds.
class CallConnection {
 public:
  // Sends the client its welcome, and takes over `socket`, unless it throws. `handler` must outlive
  // it.
  CallConnection(const ClientId& id, Peer peer, detail::wire::Purpose purpose,
                 detail::Descriptor& socket, MemoryCharge charge, const CallHandler& handler);
  CallConnection(const CallConnection&) = delete;
  CallConnection& operator=(const CallConnection&) = delete;
  ~CallConnection();

  const ClientId client;

  [[nodiscard]] bool is_over() const noexcept { return is_over_; }
  [[nodiscard]] detail::Clock::time_point last_active() const noexcept { return last_active_; }

  // Takes no further call, but answers the one under way. Only the owner's thread calls these two.
  void evict() noexcept;
  [[nodiscard]] bool is_evicted() const noexcept { return is_evicted_; }

 private:
  void serve(detail::wire::Purpose purpose, MemoryCharge& charge, const CallHandler& handler);

  const Peer peer_;
  const int socket_number_;  // for the thread, which starts before socket_ is set
  detail::Descriptor socket_;
  bool is_evicted_ = false;
  std::atomic<detail::Clock::time_point> last_active_{detail::Clock::now()};
  std::atomic<bool> is_over_{false};
  detail::Thread thread_;
};

}  // namespace gbp::daemon
