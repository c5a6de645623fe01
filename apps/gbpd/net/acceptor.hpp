#pragma once

#include <sys/types.h>

#include <cstddef>
#include <functional>
#include <list>
#include <map>
#include <string>
#include <vector>

#include "client/call_connection.hpp"
#include "client/quotas.hpp"
#include "client/session.hpp"
#include "net/listeners.hpp"
#include "service/metrics.hpp"

namespace gbp::daemon {

// The daemon's main loop. It accepts connections, answers each Hello, and owns the sessions. It
// never waits for any one client.
class Acceptor {
 public:
  // What the rest of the daemon does for it.
  struct Handlers {
    CallHandler call;
    std::function<std::string()> metrics;  // all but those about clients
    std::function<bool()> each_second;     // returns false to end run()
    ProgramCounters* programs = nullptr;   // null if nothing reads the clients' counters
  };

  // `listeners` and `services` must outlive it.
  Acceptor(const Listeners& listeners, const Services& services, const Limits& limits,
           Handlers handlers) noexcept
      : listeners_{listeners},
        services_{services},
        limits_{limits},
        handlers_{std::move(handlers)} {}

  // Returns true once `stop` is readable, or false if a handler has ended it. Sessions go on until
  // this object is destroyed.
  bool run(int stop);

  // In Prometheus's text format. Any thread may call this.
  [[nodiscard]] std::string metrics() const {
    return client_metrics(counters_) + handlers_.metrics();
  }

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
  [[nodiscard]] wire::Verdict begin_calls(const ClientId& sender, wire::Purpose purpose,
                                          wire::Received& greeting);
  [[nodiscard]] MemoryCharge charge_for(uid_t user);
  void refuse(int socket, wire::Verdict why);
  void forget_ended_sessions();

  const Listeners& listeners_;
  const Services& services_;
  const Limits limits_;
  const Handlers handlers_;
  ClientCounters counters_;
  std::vector<ControlSocket> controls_;
  std::map<uid_t, MemoryCharge::Total> memory_by_user_;
  std::list<Session> sessions_;
  std::list<CallConnection> calls_;
};

}  // namespace gbp::daemon
