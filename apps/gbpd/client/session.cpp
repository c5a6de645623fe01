#include "client/session.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <ctime>
#include <new>
#include <string>
#include <utility>

#include "client/command_processor.hpp"
#include "gbp/detail/os/log.hpp"
#include "gbp/detail/unix_socket.hpp"

namespace gbp::daemon {
namespace {

// Makes a session's memory. Its size is sealed, because a client that shrank it would kill the
// daemon with SIGBUS.
detail::Descriptor sealed_file(std::size_t size) {
  detail::Descriptor file{::memfd_create("gbpd-session", MFD_CLOEXEC | MFD_ALLOW_SEALING)};
  if (!file || ::ftruncate(file.get(), static_cast<off_t>(size)) != 0 ||
      ::fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    throw std::bad_alloc{};
  }
  return file;
}

std::chrono::nanoseconds longest_wait(CommandProcessor::State state) {
  if (state == CommandProcessor::State::backlogged) return std::chrono::microseconds{100};
  if (state == CommandProcessor::State::polling) return std::chrono::microseconds{500};
  return wire::heartbeat_period / 2;
}

// Waits until the client sends a wake-up byte, or it is time to poll. Returns false if the client
// has gone. Its children may keep its socket open, so its pidfd `process` is watched too, if it has
// one. `attached` gets the descriptor that came with the byte, which is that of the client's
// counters.
bool wait_for_client(int socket, int process, CommandProcessor::State state,
                     detail::Descriptor& attached) {
  const timespec limit{0, longest_wait(state).count()};
  std::array watched{pollfd{socket, POLLIN, 0}, pollfd{process, POLLIN, 0}};
  if (::ppoll(watched.data(), watched.size(),
              state == CommandProcessor::State::idle ? nullptr : &limit, nullptr) <= 0)
    return true;
  if ((watched[0].revents & POLLHUP) != 0 || watched[1].revents != 0) return false;
  // A wake-up is one byte. A longer message may be the daemon's own welcome, if the client has sent
  // both ends of one pair as two sessions. Those must end here, as nobody else would close them.
  std::array<std::byte, 1> byte{};
  wire::Received received = wire::receive(socket, byte);
  attached = std::move(received.attached);
  return !received.hung_up && received.size <= 1;
}

}  // namespace

Session::Session(const ClientId& id, wire::Received& greeting, std::size_t memory_bytes,
                 MemoryCharge charge, const Services& services,
                 std::atomic<std::uint64_t>& expelled, ProgramCounters* programs)
    : client{id},
      socket_number_{greeting.attached.get()},
      process_{std::move(greeting.pidfd)},
      charge_{std::move(charge)},
      peer_{sender_of(greeting)} {
  const detail::Descriptor file = sealed_file(memory_bytes);
  memory_ = wire::SharedMemory{file.get()};
  if (!memory_) throw std::bad_alloc{};
  thread_ = detail::Thread{"gbpd-session", [this, &services, &expelled, programs] {
                             if (!serve(services, programs)) {
                               ++expelled;
                               detail::log_line("process ", std::to_string(client.pid), " of user ",
                                                std::to_string(client.user),
                                                " broke the protocol, and was dropped");
                             }
                             memory_ = {};
                             is_over_ = true;
                           }};
  socket_ = std::move(greeting.attached);
  if (!wire::send(socket_number_, wire::bytes_of(wire::Reply{}), file.get())) hang_up();
}

Session::~Session() {
  hang_up();
  thread_.join();
}

bool Session::serve(const Services& services, ProgramCounters* programs) try {
  std::shared_ptr<void> counters;
  detail::Descriptor page;
  CommandProcessor processor{memory_.bytes(), services, std::move(charge_), peer_};
  CommandProcessor::State state = CommandProcessor::State::idle;
  while (state != CommandProcessor::State::protocol_error &&
         wait_for_client(socket_number_, process_.get(), state, page)) {
    if (page && programs != nullptr && !counters)
      counters = programs->follow(client.pid, std::move(page));
    page = detail::Descriptor{};
    state = processor.work();
    last_active_.store(Clock::now(), std::memory_order_relaxed);
  }
  hang_up();
  return state != CommandProcessor::State::protocol_error;
} catch (const std::bad_alloc&) {
  hang_up();
  return true;
}

void Session::hang_up() const noexcept { ::shutdown(socket_number_, SHUT_RDWR); }

}  // namespace gbp::daemon
