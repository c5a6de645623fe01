#pragma once

#include <sys/types.h>

#include <cstddef>
#include <list>
#include <map>
#include <vector>

#include "client/quotas.hpp"
#include "client/session.hpp"
#include "net/listeners.hpp"
#include "service/metrics.hpp"

namespace gbp::daemon {

// The daemon's main loop. It accepts connections, answers each Hello, and owns the sessions. It
// never waits for any one client.
class Acceptor {
 public:
  // `listeners` and `services` must outlive it.
  Acceptor(const Listeners& listeners, const Services& services, const Limits& limits) noexcept
      : listeners_{listeners}, services_{services}, limits_{limits} {}

  // Returns once `stop` is readable. Sessions go on until this object is destroyed.
  void run(int stop);

 private:
  struct ControlSocket {
    detail::Descriptor socket;
    ClientId client;
    Clock::time_point heard = Clock::now();

    [[nodiscard]] Clock::time_point last_active() const noexcept { return heard; }
  };

  void accept(int listener);
  [[nodiscard]] bool read_greeting(ControlSocket& control);
  [[nodiscard]] wire::Verdict begin_session(const ClientId& sender, wire::Received& greeting);
  void refuse(int socket, wire::Verdict why);
  void forget_ended_sessions();

  const Listeners& listeners_;
  const Services& services_;
  const Limits limits_;
  ClientCounters counters_;
  std::vector<ControlSocket> controls_;
  std::map<uid_t, MemoryCharge::Total> memory_by_user_;
  std::list<Session> sessions_;
};

}  // namespace gbp::daemon
