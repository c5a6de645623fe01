// Measures a server's CPU time for a TLS 1.3 handshake in memory.
//
// Clients cost more than servers, so there would never be enough of them to saturate one. Instead
// all threads play clients together, and then servers together. The servers' time is the process's,
// gbp's threads included, less what the threads spent as clients.
#pragma once

#include <cstddef>

#include "support/tls.hpp"

namespace gbp::support {

struct HandshakeLoad {
  const char* group;
  Waking waking;
  bool resumed;
  unsigned threads;
  std::size_t connections;  // for each thread, in each round
  int rounds;               // after one that is not timed
};

// In seconds for each handshake. `key` is one of `clients`. Throws std::runtime_error.
double handshake_cost(const Library& servers, const Library& clients, const Key& key,
                      const HandshakeLoad& load);

}  // namespace gbp::support
