#include "held/client.hpp"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>

#include "held/accounts.hpp"

namespace gbp::held {
namespace {

namespace wire = detail::wire;
using std::chrono::milliseconds;

constexpr milliseconds greeting_interval{10};
// How long a greeting is awaited even after a long absence, as gbpd may be back by now.
constexpr milliseconds time_for_welcome{250};
// This is above the time for which gbpd tries its key hosts.
constexpr std::chrono::seconds time_for_answer{6};
constexpr std::size_t most_idle_connections = 16;
constexpr std::size_t longest_reply = std::size_t{1} << 30;

// Whether waiting cannot mend it.
bool is_lasting(std::string_view why) noexcept {
  return why == describe(wire::Verdict::not_admitted) ||
         why == describe(wire::Verdict::wrong_version) || why == wire::untrusted_listener;
}

// Reads the Reply to a greeting, which must have come. Returns why it is not a welcome, or "".
wire::ErrorText read_welcome(Daemon& daemon, int socket) {
  wire::Reply reply;
  const auto received = wire::receive(socket, std::as_writable_bytes(std::span{&reply, 1}));
  return received.hung_up ? daemon.gbp_client().refusal() : wire::error_in(reply, received);
}

}  // namespace

void Client::greet(State& state, Clock::time_point now) {
  if (state.greeted || now < state.next_greeting) return;
  state.greeted = daemon_.gbp_client().greet(wire::Purpose::signing, state.why);
  if (state.greeted) {
    state.greeted_at = now;
    state.why = "gbpd does not answer";
  } else {
    state.next_greeting = now + greeting_interval;
  }
}

Client::Presence Client::find_connection(State& state) {
  const Clock::time_point now = Clock::now();
  // gbpd sends nothing unasked, so an idle connection that is readable has been closed.
  const auto is_closed = [&](int socket) { return socket < 0 || wait_for_packet(socket, now); };
  while (!state.idle.empty() && is_closed(state.idle.back().get())) state.idle.pop_back();
  if (!state.idle.empty()) return state.note_presence();

  greet(state, now);
  if (const int socket = state.greeted.get(); socket >= 0 && wait_for_packet(socket, now)) {
    detail::PrivateDescriptor connection = std::move(state.greeted);
    state.why = read_welcome(daemon_, socket);
    if (*state.why == '\0') {
      state.idle.push_back(std::move(connection));
      return state.note_presence();
    }
    // A greeting that an earlier daemon left unanswered says nothing about the present one.
    state.next_greeting = now + greeting_interval;
    if (now - state.greeted_at > patience && !is_lasting(state.why)) {
      state.next_greeting = now;
      greet(state, now);
    }
  }

  state.away_since = std::min(state.away_since, now);
  // A daemon that is there also takes a moment to welcome a further connection.
  state.is_away = !state.greeted || now >= state.away_since + time_for_welcome;
  const bool is_new = state.greeted && now < state.greeted_at + time_for_welcome;
  const bool is_early = !is_lasting(state.why) && now < state.away_since + patience;
  return is_new || is_early ? Presence::awaited : Presence::absent;
}

Client::Presence Client::look_for_daemon() {
  const detail::NoCancellation no_cancellation;
  State& state = state_.get();
  const std::lock_guard lock{state.mutex};
  return find_connection(state);
}

bool Client::is_away() const noexcept {
  const State* const state = state_.find();
  return state != nullptr && state->is_away.load();
}

detail::PrivateDescriptor Client::take_connection(State& state, wire::ErrorText& why) {
  for (;;) {
    std::unique_lock lock{state.mutex};
    const Presence presence = find_connection(state);
    why = state.why;
    if (presence == Presence::absent) return {};
    if (presence == Presence::present) {
      detail::PrivateDescriptor connection = std::move(state.idle.back());
      state.idle.pop_back();
      return connection;
    }
    const int greeted = state.greeted.get();
    lock.unlock();
    // Another thread may take that connection meanwhile, so the wait is short.
    wait_for_packet(greeted, Clock::now() + (greeted < 0 ? greeting_interval : milliseconds{1}));
  }
}

Answer Client::sign(const Request& request) {
  if (request.input.bytes().size() > longest_input) {
    return {Outcome::bad_request, {}, "a held Ed25519 key signs messages of up to 16 MiB"};
  }
  const detail::NoCancellation no_cancellation;
  State& state = state_.get();
  const SecretText message = encode(request);
  // This ends the attempts if gbpd keeps welcoming them, and then hanging up.
  const Clock::time_point last_attempt = Clock::now() + patience;
  do {
    wire::ErrorText why = "";
    detail::PrivateDescriptor connection = take_connection(state, why);
    const int socket = connection.get();
    if (socket < 0) return {Outcome::no_daemon, {}, why};

    const Clock::time_point asked = Clock::now();
    const Clock::time_point limit = asked + time_for_answer;
    std::optional<SecretText> reply;
    if (send_message(socket, message, limit) && wait_for_packet(socket, limit)) {
      reply = receive_message(socket, longest_reply, limit);
    }
    auto answer = reply ? decode_answer(*reply) : std::nullopt;
    if (answer && answer->outcome != Outcome::no_daemon) {
      const std::lock_guard lock{state.mutex};
      state.note_presence();
      if (state.idle.size() < most_idle_connections) state.idle.push_back(std::move(connection));
      return std::move(*answer);
    }
    if (Clock::now() >= limit) {
      const std::lock_guard lock{state.mutex};
      state.idle.clear();
      state.away_since = std::min(state.away_since, asked);
      state.is_away = true;
      break;
    }
    std::this_thread::sleep_for(milliseconds{1});
  } while (Clock::now() < last_attempt);
  return {Outcome::no_daemon, {}, "gbpd does not answer"};
}

Record send_command(Daemon& daemon, const Record& command, Clock::duration time) {
  const Clock::time_point limit = Clock::now() + time;
  wire::ErrorText why = "";
  const detail::PrivateDescriptor connection = daemon.gbp_client().greet(wire::Purpose::keys, why);
  const int socket = connection.get();
  if (socket >= 0) {
    why = wait_for_packet(socket, limit) ? read_welcome(daemon, socket) : "gbpd does not answer";
  }
  if (*why != '\0') throw std::runtime_error{why};
  if (send_message(socket, command.text(), limit)) {
    if (const auto reply = receive_message(socket, longest_reply, limit)) {
      return Record::parse(*reply);
    }
  }
  throw std::runtime_error{"gbpd gave no reply, so the command may or may not have taken effect"};
}

DaemonOptions daemon_options_from_environment() {
  const auto variable = [](const char* name) {
    const char* const value = ::secure_getenv(name);
    return std::string{value == nullptr ? "" : value};
  };
  DaemonOptions options;
  if (const std::string socket = variable("GBP_SOCKET"); !socket.empty()) options.socket = socket;
  if (const std::string user = variable("GBP_DAEMON_USER"); !user.empty()) {
    options.user = find_user(user);
    if (!options.user) throw std::invalid_argument{"GBP_DAEMON_USER names no user"};
  }
  return options;
}

}  // namespace gbp::held
