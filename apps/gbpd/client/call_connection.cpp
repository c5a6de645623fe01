#include "client/call_connection.hpp"

#include <sys/socket.h>

#include <chrono>
#include <cstdint>
#include <exception>
#include <utility>

#include "gbp/detail/unix_socket.hpp"
#include "held/connection.hpp"

namespace gbp::daemon {
namespace {

constexpr std::chrono::seconds longest_idle_time{10};
constexpr std::chrono::seconds time_for_transfer{10};
constexpr std::size_t longest_call = sizeof(held::RequestHeader) + held::longest_input;

}  // namespace

CallConnection::CallConnection(const ClientId& id, Peer peer, detail::wire::Purpose purpose,
                               detail::Descriptor& socket, MemoryCharge charge,
                               const CallHandler& handler)
    : client{id},
      peer_{std::move(peer)},
      socket_number_{socket.get()},
      thread_{"gbpd-call", [this, purpose, quota = std::move(charge), &handler]() mutable {
                try {
                  serve(purpose, quota, handler);
                } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it hangs up
                }
                ::shutdown(socket_number_, SHUT_RDWR);
                is_over_ = true;
              }} {
  socket_ = std::move(socket);
}

CallConnection::~CallConnection() {
  ::shutdown(socket_number_, SHUT_RDWR);
  thread_.join();
}

void CallConnection::evict() noexcept {
  is_evicted_ = true;
  ::shutdown(socket_number_, SHUT_RD);
}

void CallConnection::serve(detail::wire::Purpose purpose, MemoryCharge& charge,
                           const CallHandler& handler) {
  using detail::Clock;
  const int socket = socket_number_;
  if (!detail::wire::send(socket, detail::wire::bytes_of(detail::wire::Reply{}))) return;
  std::size_t charged = 0;
  while (held::wait_for_packet(socket, Clock::now() + longest_idle_time)) {
    last_active_ = Clock::now();
    // The user's quota pays for the longest message so far, its request, and room to grow.
    const std::size_t size = std::min(held::size_of_next_message(socket), longest_call);
    if (size > charged && !charge.add(3 * (size - std::exchange(charged, size)))) return;
    const auto call = held::receive_message(socket, size, Clock::now() + time_for_transfer);
    if (!call) return;
    const held::SecretText answer = handler(purpose, peer_, *call);
    if (!held::send_message(socket, answer, Clock::now() + time_for_transfer)) return;
  }
}

}  // namespace gbp::daemon
