// A server's CPU time for a TLS 1.3 handshake, with and without gbp.
//
// Clients cost more than servers, so there would never be enough of them to saturate one. Instead
// all threads play clients together, and then servers together. The servers' time is the process's,
// gbp's threads included, less what the threads spent as clients.

#include <malloc.h>

#include <barrier>
#include <ctime>
#include <deque>
#include <future>
#include <memory>
#include <string>
#include <vector>

#include "harness.hpp"
#include "serving.hpp"
#include "support/keys.hpp"
#include "support/mlkem.hpp"
#include "support/rsa.hpp"
#include "support/tls.hpp"

namespace gbp::bench {
namespace {

using support::Connection;
using support::Library;
using support::Waking;

struct Kind {
  const char* name;
  const char* group;
  const char* exchange;  // the operations, as the counters name them
  std::string_view signature;
  Waking waking;
  bool resumed = false;
};

struct Crowd {
  unsigned threads;
  std::size_t connections;  // for each thread, in each round
  int rounds;               // after one that is not timed
};

class Site {
 public:
  Site(const Library& library, const Library& clients, const support::Key& key, const Kind& kind)
      : kind_{kind},
        server_{support::server_context(library, clients, key, kind.group)},
        client_{support::client_context(clients, kind.group)} {
    if (!kind.resumed) return;
    SSL_CTX_set_num_tickets(server_.get(), 1);
    Connection first{client_.get(), server_.get(), kind.waking};
    support::shake_hands(std::array{&first});
    verify(first.transfer(1), "no ticket came");
    session_.reset(SSL_SESSION_dup(SSL_get0_session(first.client())));
  }

  // For each handshake.
  [[nodiscard]] double server_seconds(const Crowd& crowd) const {
    std::barrier together{crowd.threads};
    std::vector<std::future<Times>> threads(crowd.threads);
    for (auto& thread : threads) {
      thread = std::async(std::launch::async, [&] {
        try {
          return play(crowd, together);
        } catch (...) {
          together.arrive_and_drop();
          throw;
        }
      });
    }
    double seconds = 0;
    for (auto& thread : threads) {
      const Times times = thread.get();
      seconds += times.of_process / crowd.threads - times.as_client;
    }
    return seconds / static_cast<double>(crowd.threads * crowd.connections) / crowd.rounds;
  }

 private:
  struct Times {
    double of_process = 0;
    double as_client = 0;
  };

  Times play(const Crowd& crowd, std::barrier<>& together) const {
    play_round(crowd, together);
    Times times{-cpu_seconds()};
    for (int round = 0; round < crowd.rounds; ++round)
      times.as_client += play_round(crowd, together);
    times.of_process += cpu_seconds();
    return times;
  }

  // Returns its time as a client.
  double play_round(const Crowd& crowd, std::barrier<>& together) const {
    std::deque<Connection> connections;
    std::vector<support::Session> sessions;  // a client may use a ticket only once
    std::vector<Connection*> all;
    double seconds = 0;
    const auto as_clients = [&](auto body) {
      together.arrive_and_wait();
      seconds -= cpu_seconds(CLOCK_THREAD_CPUTIME_ID);
      body();
      seconds += cpu_seconds(CLOCK_THREAD_CPUTIME_ID);
      together.arrive_and_wait();
    };

    as_clients([&] {
      while (all.size() < crowd.connections) {
        all.push_back(&connections.emplace_back(client_.get(), server_.get(), kind_.waking));
        if (session_)
          all.back()->resumes = sessions.emplace_back(SSL_SESSION_dup(session_.get())).get();
        all.back()->step_client();
      }
    });
    support::serve(all);
    as_clients([&] {
      for (Connection& connection : connections) {
        verify(connection.step_client() == Connection::Progress::done &&
                   (SSL_session_reused(connection.client()) == 1) == kind_.resumed,
               "a client's handshake went wrong");
      }
    });
    for (Connection& connection : connections) {
      verify(connection.step_server() == Connection::Progress::done, "a server did not finish");
      connection.close_server();
    }
    as_clients([&] { connections.clear(); });
    return seconds;
  }

  const Kind kind_;
  const support::TlsContext server_;
  const support::TlsContext client_;
  support::Session session_;
};

Counters compare(const std::string& backend, const Kind& kind, const Crowd& crowd) {
  // Trimming the heap after each round would cost both servers a tenth.
  ::mallopt(M_TRIM_THRESHOLD, 1 << 30);  // NOLINT(concurrency-mt-unsafe): no other thread allocates
  const Library reference;
  const Library clients;
  const auto provider = warm_provider(backend, {"x25519_keygen", kind.exchange, kind.signature});
  const support::Key key = kind.signature == "p256_sign"
                               ? support::generate(support::key_generator(clients, "EC", "P-256"))
                               : import_key(clients, support::seeded_rsa_numbers(2048));
  const double without = Site{reference, clients, key, kind}.server_seconds(crowd);
  const Offloaded keys = Offloaded::by(*provider, "x25519_keygen");
  const Offloaded exchanges = Offloaded::by(*provider, kind.exchange);
  const Offloaded signatures = Offloaded::by(*provider, kind.signature);
  const double with = Site{*provider, clients, key, kind}.server_seconds(crowd);
  return {
      {"speedup", without / with},
      {"openssl_us", 1e6 * without},
      {"gbp_us", 1e6 * with},
      {"keys_offloaded", Offloaded::by(*provider, "x25519_keygen").share_since(keys)},
      {"exchanges_offloaded", Offloaded::by(*provider, kind.exchange).share_since(exchanges)},
      {"signatures_offloaded", Offloaded::by(*provider, kind.signature).share_since(signatures)}};
}

}  // namespace

void add_handshakes(const std::string& backend) {
  const bool on_host = backend == "host";
  const auto add_kind = [&](const Kind& kind, const std::string& variant) {
    const std::string name = std::string{kind.name} + "/" + backend + variant + "/servers:";
    for (const unsigned threads : on_host ? std::vector{1U} : std::vector{4U, 8U, 12U}) {
      const Crowd crowd{threads, on_host ? 8U : 512U, on_host ? 1 : 3};
      add_counted(name + std::to_string(threads), [=] { return compare(backend, kind, crowd); });
    }
  };
  for (const Waking waking : {Waking::callback, Waking::descriptor}) {
    const std::string by = waking == Waking::callback ? "/by:callback" : "/by:descriptor";
    add_kind({"handshake/x25519_p256", "X25519", "x25519_derive", "p256_sign", waking}, by);
    add_kind({"handshake/x25519_rsa2048", "X25519", "x25519_derive", "rsa2048_private", waking},
             by);
    if (support::has_mlkem(Library{})) {
      add_kind({"handshake/x25519mlkem768_p256", "X25519MLKEM768", "x25519mlkem768_encaps",
                "p256_sign", waking},
               by);
    }
    add_kind({"resumed/x25519", "X25519", "x25519_derive", "p256_sign", waking, true}, by);
  }
  constexpr Waking sync = Waking::never_pauses;
  add_kind({"handshake/sync_x25519_p256", "X25519", "x25519_derive", "p256_sign", sync}, "");
  add_kind({"resumed/sync_x25519", "X25519", "x25519_derive", "p256_sign", sync, true}, "");
}

}  // namespace gbp::bench
