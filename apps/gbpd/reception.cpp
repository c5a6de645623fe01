#include "reception.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <exception>
#include <span>
#include <string>
#include <thread>
#include <utility>

#include "gbp/detail/unix_socket.hpp"
#include "greeting.hpp"
#include "impatience.hpp"

namespace gbp::daemon {
namespace {

using wire::Verdict;

bool is_of_our_kind(int socket) {
  const auto option = [&](int name) {
    int value = -1;
    socklen_t size = sizeof value;
    return ::getsockopt(socket, SOL_SOCKET, name, &value, &size) == 0 ? value : -1;
  };
  return option(SO_DOMAIN) == AF_UNIX && option(SO_TYPE) == SOCK_SEQPACKET &&
         option(SO_ACCEPTCONN) == 0;
}

// Zero for a process that is hidden in another namespace.
pid_t process_of(int socket) { return wire::peer_of(socket).value_or(ucred{}).pid; }

bool has_room(const auto& present, std::size_t limit, pid_t pid) {
  const auto own = std::ranges::count_if(present, [&](const auto& one) { return one.pid == pid; });
  return present.size() < limit && (pid == 0 || std::cmp_less(own, Limits::for_one_process));
}

}  // namespace

void Reception::run(int stop) {
  const Impatience impatience;
  std::vector<pollfd> watched;
  for (;;) {
    watched.clear();
    for (const Lobby& lobby : lobbies_) watched.push_back({lobby.socket.get(), POLLIN, 0});
    for (const auto& listener : entrance_.listeners())
      watched.push_back({listener.get(), POLLIN, 0});
    watched.push_back({stop, POLLIN, 0});
    impatience.turn(false);
    ::poll(watched.data(), watched.size(), sessions_.empty() ? -1 : 1000);
    impatience.turn(true);
    if (watched.back().revents != 0) break;
    forget_ended_sessions();

    // One message from each in a round, so that none can crowd out the others.
    auto event = watched.begin();
    for (Lobby& lobby : lobbies_) {
      if ((event++)->revents != 0 && !hear(lobby)) lobby.socket = detail::Descriptor{};
    }
    std::erase_if(lobbies_, [](const Lobby& lobby) { return !lobby.socket; });
    for (const auto& listener : entrance_.listeners()) {
      if ((event++)->revents != 0) accept(listener.get());
    }
  }
  lobbies_.clear();
}

void Reception::accept(int listener) {
  detail::Descriptor socket{::accept4(listener, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)};
  if (!socket) {
    // Out of descriptors or memory, and the listener stays readable.
    if (errno != EAGAIN && errno != ECONNABORTED)
      std::this_thread::sleep_for(std::chrono::milliseconds{10});
    return;
  }
  const pid_t pid = process_of(socket.get());
  if (!entrance_.admits(socket.get())) {
    refuse(socket.get(), Verdict::not_admitted);
  } else if (!has_room(lobbies_, limits_.clients * Limits::lobbies_for_each_client, pid)) {
    refuse(socket.get(), Verdict::full);
  } else {
    lobbies_.push_back({std::move(socket), pid});
  }
}

// False if everyone has left the lobby. A bad greeting does not close it, as processes share it.
bool Reception::hear(const Lobby& lobby) {
  std::array<std::byte, 2 * sizeof(wire::Hello)> room{};
  wire::Received received = wire::receive(lobby.socket.get(), room);
  if (received.size == 0) return !received.hung_up;
  detail::Descriptor& socket = received.enclosed;
  if (!is_of_our_kind(socket.get())) {
    refuse(-1, Verdict::malformed);
    return true;
  }

  auto [verdict, purpose] =
      parse_greeting(std::span{room}.first(std::min(received.size, room.size())));
  if (verdict == Verdict::welcome && purpose == wire::Purpose::statistics) {
    const std::string text = metrics(sessions_.size(), attendance_, services_);
    if (wire::send(socket.get(), wire::bytes_of(wire::Reply{})))
      wire::send(socket.get(), std::as_bytes(std::span{text}));
  } else if (verdict == Verdict::welcome) {
    verdict = begin_session(socket);
  }
  if (verdict != Verdict::welcome) refuse(socket.get(), verdict);
  return true;
}

Verdict Reception::begin_session(detail::Descriptor& socket) try {
  const pid_t pid = process_of(socket.get());
  if (!has_room(sessions_, limits_.clients, pid)) return Verdict::full;
  sessions_.emplace_back(socket, pid, limits_.client_memory, services_, attendance_.expelled);
  return Verdict::welcome;
} catch (const std::exception&) {
  return Verdict::no_resources;
}

// Only the first of a kind is logged, as anybody can cause one.
void Reception::refuse(int socket, Verdict why) {
  if (attendance_.verdicts.at(static_cast<std::size_t>(why))++ == 0) {
    detail::log_line("refused a client: ", describe(why));
  }
  if (socket >= 0) wire::send(socket, wire::bytes_of(wire::Reply{.verdict = why}));
}

void Reception::forget_ended_sessions() {
  sessions_.remove_if([](const Session& session) { return session.is_over(); });
}

}  // namespace gbp::daemon
