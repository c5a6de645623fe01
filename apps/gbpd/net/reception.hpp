#pragma once

#include <sys/types.h>

#include <cstddef>
#include <list>
#include <map>
#include <vector>

#include "client/quotas.hpp"
#include "client/session.hpp"
#include "net/entrance.hpp"
#include "service/metrics.hpp"

namespace gbp::daemon {

// Admits connections, answers greetings, and keeps the sessions. It waits for no client.
class Reception {
 public:
  // The first two must outlive it.
  Reception(const Entrance& entrance, const Services& services, const Limits& limits) noexcept
      : entrance_{entrance}, services_{services}, limits_{limits} {}

  // Returns once `stop` is readable. Sessions go on until this object is destroyed.
  void run(int stop);

 private:
  struct Lobby {
    detail::Descriptor socket;
    ClientId client;
    Clock::time_point heard = Clock::now();

    [[nodiscard]] Clock::time_point last_active() const noexcept { return heard; }
  };

  void accept(int listener);
  [[nodiscard]] bool hear(Lobby& lobby);
  [[nodiscard]] wire::Verdict begin_session(ClientMessage& greeting);
  void refuse(int socket, wire::Verdict why);
  void forget_ended_sessions();

  const Entrance& entrance_;
  const Services& services_;
  const Limits limits_;
  Attendance attendance_;
  std::vector<Lobby> lobbies_;
  std::map<uid_t, MemoryCharge::Total> memory_by_user_;
  std::list<Session> sessions_;
};

}  // namespace gbp::daemon
