// Calls to gbpd that block their thread.
#pragma once

#include <chrono>
#include <mutex>
#include <vector>

#include "gbp/daemon.hpp"
#include "held/connection.hpp"

namespace gbp::held {

// Has gbpd sign, one request at a time on each of a few connections. It needs no session and no
// thread, and is woken by the answer. Any thread may use it, and a forked child connects anew.
//
// Nothing can sign in gbpd's place, so a request waits while gbpd restarts. Asking twice is safe,
// because every nonce stays inside the daemon. Once gbpd has been away for `patience`, requests
// fail at once until it is back, so that a server can go on with its other work.
class Client {
 public:
  static constexpr std::chrono::seconds patience{5};

  // `daemon` must outlive it.
  explicit Client(Daemon& daemon) noexcept : daemon_{daemon} {}

  // Throws std::bad_alloc.
  Answer sign(const Request& request);

  enum class Presence : std::uint8_t { present, awaited, absent };
  // Whether gbpd answers, may soon do so, or has been away for too long. It never waits. A caller
  // that can pause calls this until it is not `awaited`, and sign() then waits only for the work.
  Presence look_for_daemon();

  // Whether gbpd was away when it was last looked for.
  [[nodiscard]] bool is_away() const noexcept;

 private:
  struct State {
    std::mutex mutex{};  // guards the rest, of which `is_away` may be read without it
    std::vector<detail::PrivateDescriptor> idle{};
    detail::PrivateDescriptor greeted{};  // a connection that gbpd has yet to welcome
    Clock::time_point greeted_at{};
    Clock::time_point next_greeting{};
    Clock::time_point away_since = detail::never;  // since when no connection has been open
    std::atomic<bool> is_away{false};
    detail::wire::ErrorText why = "";

    Presence note_presence() noexcept {
      away_since = detail::never;
      is_away = false;
      return Presence::present;
    }
  };

  // Requires the lock. Leaves a connection in `idle` if it says `present`.
  Presence find_connection(State& state);
  void greet(State& state, Clock::time_point now);
  // Waits for a connection. It is empty, and `why` is set, if gbpd is absent.
  detail::PrivateDescriptor take_connection(State& state, detail::wire::ErrorText& why);

  Daemon& daemon_;
  detail::PerProcess<State> state_;
};

// Sends one of the commands of `gbp key`, and returns gbpd's reply, which may be a field `error`.
// Throws std::runtime_error if no reply comes.
Record send_command(Daemon& daemon, const Record& command,
                    Clock::duration time = std::chrono::seconds{60});

// From GBP_SOCKET and GBP_DAEMON_USER. Throws std::invalid_argument for an unknown user.
DaemonOptions daemon_options_from_environment();

}  // namespace gbp::held
