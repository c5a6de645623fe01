#pragma once

#include <sys/types.h>

#include <cstddef>
#include <list>
#include <vector>

#include "entrance.hpp"
#include "metrics.hpp"
#include "session.hpp"

namespace gbp::daemon {

struct Limits {
  static constexpr std::size_t lobbies_for_each_client = 4;  // most that connect never need more
  static constexpr std::size_t for_one_process = 16;         // of sessions, and of lobbies

  std::size_t clients = 256;
  std::size_t client_memory = std::size_t{256} << 20;
};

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
    pid_t pid;
  };

  void accept(int listener);
  [[nodiscard]] bool hear(const Lobby& lobby);
  [[nodiscard]] wire::Verdict begin_session(detail::Descriptor& socket);
  void refuse(int socket, wire::Verdict why);
  void forget_ended_sessions();

  const Entrance& entrance_;
  const Services& services_;
  const Limits limits_;
  Attendance attendance_;
  std::vector<Lobby> lobbies_;
  std::list<Session> sessions_;
};

}  // namespace gbp::daemon
