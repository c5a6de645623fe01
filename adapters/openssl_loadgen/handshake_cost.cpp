#include "support/handshake_cost.hpp"

#include <array>
#include <barrier>
#include <ctime>
#include <deque>
#include <future>
#include <vector>

namespace gbp::support {
namespace {

double cpu_seconds(clockid_t clock = CLOCK_PROCESS_CPUTIME_ID) {
  timespec time{};
  require(::clock_gettime(clock, &time) == 0, "cannot read a CPU clock");
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

class Site {
 public:
  Site(const Library& library, const Library& clients, const Key& key, const HandshakeLoad& load)
      : load_{load},
        server_{server_context(library, clients, key, load.group)},
        client_{client_context(clients, load.group)} {
    if (!load.resumed) return;
    SSL_CTX_set_num_tickets(server_.get(), 1);
    Connection first{client_.get(), server_.get(), load.waking};
    shake_hands(std::array{&first});
    require(first.transfer(1), "no ticket came");
    session_.reset(SSL_SESSION_dup(SSL_get0_session(first.client())));
  }

  // For each handshake.
  [[nodiscard]] double server_seconds() const {
    std::barrier together{load_.threads};
    std::vector<std::future<Times>> threads(load_.threads);
    for (auto& thread : threads) {
      thread = std::async(std::launch::async, [&] {
        try {
          return play(together);
        } catch (...) {
          together.arrive_and_drop();
          throw;
        }
      });
    }
    double seconds = 0;
    for (auto& thread : threads) {
      const Times times = thread.get();
      seconds += times.of_process / load_.threads - times.as_client;
    }
    return seconds / static_cast<double>(load_.threads * load_.connections) / load_.rounds;
  }

 private:
  struct Times {
    double of_process = 0;
    double as_client = 0;
  };

  Times play(std::barrier<>& together) const {
    play_round(together);
    Times times{-cpu_seconds()};
    for (int round = 0; round < load_.rounds; ++round) times.as_client += play_round(together);
    times.of_process += cpu_seconds();
    return times;
  }

  // Returns its time as a client.
  double play_round(std::barrier<>& together) const {
    std::deque<Connection> connections;
    std::vector<Session> sessions;  // a client may use a ticket only once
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
      while (all.size() < load_.connections) {
        all.push_back(&connections.emplace_back(client_.get(), server_.get(), load_.waking));
        if (session_)
          all.back()->resumes = sessions.emplace_back(SSL_SESSION_dup(session_.get())).get();
        all.back()->step_client();
      }
    });
    serve(all);
    as_clients([&] {
      for (Connection& connection : connections) {
        require(connection.step_client() == Connection::Progress::done &&
                    (SSL_session_reused(connection.client()) == 1) == load_.resumed,
                "a client's handshake went wrong");
      }
    });
    for (Connection& connection : connections) {
      require(connection.step_server() == Connection::Progress::done, "a server did not finish");
      connection.close_server();
    }
    as_clients([&] { connections.clear(); });
    return seconds;
  }

  const HandshakeLoad load_;
  const TlsContext server_;
  const TlsContext client_;
  Session session_;
};

}  // namespace

double handshake_cost(const Library& servers, const Library& clients, const Key& key,
                      const HandshakeLoad& load) {
  return Site{servers, clients, key, load}.server_seconds();
}

}  // namespace gbp::support
