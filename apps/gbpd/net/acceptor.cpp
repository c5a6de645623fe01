#include "net/acceptor.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <ctime>
#include <exception>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <system_error>
#include <thread>
#include <utility>

#include "gbp/detail/os/log.hpp"
#include "gbp/detail/unix_socket.hpp"
#include "net/greeting.hpp"

namespace gbp::daemon {
namespace {

using wire::Verdict;

// Interrupts the thread that made it, every millisecond while it is on.
//
// A client can send the daemon any descriptor, which the daemon must then close. Closing a TCP
// socket that has SO_LINGER set waits for as long as the sender chose, unless a signal interrupts
// it.
class InterruptTimer {
 public:
  // Throws std::system_error.
  InterruptTimer() {
    struct sigaction nothing{};
    nothing.sa_handler = [](int) {};  // NOLINT(cppcoreguidelines-pro-type-union-access)
    nothing.sa_flags = SA_RESTART;
    sigevent event{};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = SIGURG;
    event._sigev_un._tid = ::gettid();  // NOLINT(cppcoreguidelines-pro-type-union-access)
    sigset_t urgent;
    ::sigemptyset(&urgent);
    ::sigaddset(&urgent, SIGURG);
    ::pthread_sigmask(SIG_UNBLOCK, &urgent, nullptr);
    if (::sigaction(SIGURG, &nothing, nullptr) != 0 ||
        ::timer_create(CLOCK_MONOTONIC, &event, &timer_) != 0) {
      throw std::system_error{errno, std::system_category(), "cannot make a timer"};
    }
  }
  InterruptTimer(const InterruptTimer&) = delete;
  InterruptTimer& operator=(const InterruptTimer&) = delete;
  ~InterruptTimer() { static_cast<void>(::timer_delete(timer_)); }

  void set_enabled(bool on) const noexcept {
    const timespec period{0, on ? 1'000'000 : 0};
    const itimerspec again_and_again{period, period};
    static_cast<void>(::timer_settime(timer_, 0, &again_and_again, nullptr));
  }

 private:
  timer_t timer_{};
};

// Whether a client's socket comes from socketpair(). Any other could be connected to a listener,
// such as the daemon's own, and would then keep a session alive after its client had gone.
bool is_one_of_a_pair(int socket) {
  const auto option = [&](int name) {
    int value = -1;
    socklen_t size = sizeof value;
    return ::getsockopt(socket, SOL_SOCKET, name, &value, &size) == 0 ? value : -1;
  };
  const auto is_unnamed = [&](auto get_name) {
    sockaddr name{};
    socklen_t size = sizeof name;
    return get_name(socket, &name, &size) == 0 && size == sizeof name.sa_family;
  };
  return option(SO_DOMAIN) == AF_UNIX && option(SO_TYPE) == SOCK_SEQPACKET &&
         is_unnamed(&::getsockname) && is_unnamed(&::getpeername);
}

}  // namespace

bool Acceptor::run(int stop) {
  const InterruptTimer interrupts;
  std::vector<pollfd> watched;
  Clock::time_point next_second = Clock::now();
  for (;;) {
    if (Clock::now() >= next_second) {
      if (!handlers_.each_second()) return false;
      next_second = Clock::now() + std::chrono::milliseconds{950};
    }
    watched.clear();
    for (const ControlSocket& control : controls_)
      watched.push_back({control.socket.get(), POLLIN, 0});
    for (const auto& listener : listeners_.all()) watched.push_back({listener.get(), POLLIN, 0});
    watched.push_back({stop, POLLIN, 0});
    interrupts.set_enabled(false);
    ::poll(watched.data(), watched.size(), 1000);
    interrupts.set_enabled(true);
    if (watched.back().revents != 0) break;
    forget_ended_sessions();

    // Each round reads one message from each socket, so that no client can crowd out the others.
    auto event = watched.begin();
    for (ControlSocket& control : controls_) {
      if ((event++)->revents != 0 && !read_greeting(control)) control.socket = detail::Descriptor{};
    }
    std::erase_if(controls_, [](const ControlSocket& control) { return !control.socket; });
    for (const auto& listener : listeners_.all()) {
      if ((event++)->revents != 0) accept(listener.get());
    }
  }
  controls_.clear();
  return true;
}

void Acceptor::accept(int listener) {
  detail::Descriptor socket{::accept4(listener, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)};
  if (!socket) {
    // The daemon is out of descriptors or memory. The listener stays readable, so avoid spinning.
    if (errno != EAGAIN && errno != ECONNABORTED)
      std::this_thread::sleep_for(std::chrono::milliseconds{10});
    return;
  }
  const ClientId client = connector_of(socket.get());
  if (!listeners_.admits(socket.get())) {
    refuse(socket.get(), Verdict::not_admitted);
  } else if (!make_room(controls_, limits_.clients * Limits::connections_per_client, client,
                        [](ControlSocket& idle) { idle.socket = detail::Descriptor{}; })) {
    refuse(socket.get(), Verdict::full);
  } else {
    std::erase_if(controls_, [](const ControlSocket& control) { return !control.socket; });
    controls_.push_back({std::move(socket), client});
  }
}

// Reads and answers one Hello. Returns false once every process has closed the socket. A bad Hello
// does not close it, because other processes share it.
bool Acceptor::read_greeting(ControlSocket& control) {
  std::array<std::byte, 2 * sizeof(wire::Hello)> buffer{};
  wire::Received received = wire::receive(control.socket.get(), buffer);
  if (received.size == 0) return !received.hung_up;
  control.heard = Clock::now();
  const ClientId sender = identify_sender(received);
  const detail::Descriptor& socket = received.attached;
  if (!is_one_of_a_pair(socket.get())) {
    refuse(-1, Verdict::malformed);
    return true;
  }

  auto [verdict, purpose] =
      parse_greeting(std::span{buffer}.first(std::min(received.size, buffer.size())));
  if (verdict == Verdict::welcome && purpose == wire::Purpose::statistics) {
    const std::string text = metrics();
    if (wire::send(socket.get(), wire::bytes_of(wire::Reply{})))
      wire::send(socket.get(), std::as_bytes(std::span{text}));
  } else if (verdict == Verdict::welcome) {
    verdict = purpose == wire::Purpose::session ? begin_session(sender, received)
                                                : begin_calls(sender, purpose, received);
  }
  if (verdict != Verdict::welcome) refuse(socket.get(), verdict);
  return true;
}

Verdict Acceptor::begin_session(const ClientId& sender, wire::Received& greeting) try {
  // An evicted session stays in the list until its batches have completed, but does not count.
  auto holders =
      sessions_ | std::views::filter([](const Session& one) { return !one.is_evicted(); });
  Session* displaced = nullptr;
  if (!make_room(holders, limits_.clients, sender, [&](Session& idle) { displaced = &idle; })) {
    return Verdict::full;
  }
  sessions_.emplace_back(sender, greeting, limits_.client_memory, charge_for(sender.user),
                         services_, counters_.expelled, handlers_.programs);
  counters_.sessions = sessions_.size();
  if (displaced != nullptr) {
    displaced->evict();
    ++counters_.evicted;
  }
  return Verdict::welcome;
} catch (const std::exception&) {
  return Verdict::no_resources;
}

Verdict Acceptor::begin_calls(const ClientId& sender, wire::Purpose purpose,
                              wire::Received& greeting) try {
  auto holders =
      calls_ | std::views::filter([](const CallConnection& one) { return !one.is_evicted(); });
  // No client can do without its signatures, so a user who finds none free loses its own longest
  // idle connection. That client connects again when it needs to.
  CallConnection* displaced = nullptr;
  if (!make_room(
          holders, Limits::call_connections, sender,
          [&](CallConnection& idle) { displaced = &idle; }, SIZE_MAX)) {
    for (CallConnection& own : holders) {
      const bool is_idler = displaced == nullptr || own.last_active() < displaced->last_active();
      if (own.client.user == sender.user && is_idler) displaced = &own;
    }
    if (displaced == nullptr || calls_.size() >= 2 * Limits::call_connections) return Verdict::full;
  }
  calls_.emplace_back(sender, sender_of(greeting), purpose, greeting.attached,
                      charge_for(sender.user), handlers_.call);
  if (displaced != nullptr) displaced->evict();
  return Verdict::welcome;
} catch (const std::exception&) {
  return Verdict::no_resources;
}

MemoryCharge Acceptor::charge_for(uid_t user) {
  MemoryCharge::Total& total = memory_by_user_[user];
  if (!total) total = std::make_shared<std::atomic<std::size_t>>(0);
  return {total, limits_.user_memory};
}

// Only the first refusal of each kind is logged, because any client could flood the log with them.
void Acceptor::refuse(int socket, Verdict why) {
  if (counters_.verdicts.at(static_cast<std::size_t>(why))++ == 0) {
    detail::log_line("refused a client: ", describe(why));
  }
  if (socket >= 0) wire::send(socket, wire::bytes_of(wire::Reply{.verdict = why}));
}

void Acceptor::forget_ended_sessions() {
  sessions_.remove_if([](const Session& session) { return session.is_over(); });
  counters_.sessions = sessions_.size();
  calls_.remove_if([](const CallConnection& connection) { return connection.is_over(); });
  std::erase_if(memory_by_user_, [](const auto& user) { return user.second.use_count() <= 1; });
}

}  // namespace gbp::daemon
