#include "session.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <ctime>
#include <new>
#include <string>
#include <utility>

#include "clerk.hpp"
#include "gbp/detail/thread.hpp"
#include "gbp/detail/unix_socket.hpp"

namespace gbp::daemon {
namespace {

// A client that could shrink it would kill the daemon with SIGBUS.
detail::Descriptor sealed_file(std::size_t size) {
  detail::Descriptor file{::memfd_create("gbpd-session", MFD_CLOEXEC | MFD_ALLOW_SEALING)};
  if (!file || ::ftruncate(file.get(), static_cast<off_t>(size)) != 0 ||
      ::fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    throw std::bad_alloc{};
  }
  return file;
}

std::chrono::nanoseconds longest_wait(Clerk::State state) {
  if (state == Clerk::State::behind) return std::chrono::microseconds{100};
  if (state == Clerk::State::busy) return std::chrono::microseconds{500};
  return wire::beat_period / 2;
}

// Waits until the client rings or the clerk has something to do. False if the client has gone.
// Its children may hold its socket, so the process is watched too, unless that is -1.
bool wait_for_client(int socket, int process, Clerk::State state) {
  const timespec limit{0, longest_wait(state).count()};
  std::array watched{pollfd{socket, POLLIN, 0}, pollfd{process, POLLIN, 0}};
  if (::ppoll(watched.data(), watched.size(), state == Clerk::State::idle ? nullptr : &limit,
              nullptr) <= 0)
    return true;
  if ((watched[0].revents & POLLHUP) != 0 || watched[1].revents != 0) return false;
  std::array<std::byte, 1> ring{};  // descriptors that came along are dropped
  return ::recv(socket, ring.data(), ring.size(), MSG_DONTWAIT) != 0;
}

}  // namespace

Session::Session(detail::Descriptor& socket, pid_t client, std::size_t memory_bytes,
                 const Services& services, std::atomic<std::uint64_t>& expelled)
    : pid{client}, socket_number_{socket.get()} {
  const detail::Descriptor file = sealed_file(memory_bytes);
  memory_ = wire::SharedMemory{file.get()};
  if (!memory_) throw std::bad_alloc{};
  thread_ = detail::start_thread("gbpd-session", [this, &services, &expelled] {
    if (!serve(services)) {
      ++expelled;
      detail::log_line("process ", std::to_string(pid), " broke the protocol, and was dropped");
    }
    memory_ = {};
    is_over_ = true;
  });
  socket_ = std::move(socket);
  if (!wire::send(socket_number_, wire::bytes_of(wire::Reply{}), file.get())) hang_up();
}

Session::~Session() {
  hang_up();
  thread_.join();
}

bool Session::serve(const Services& services) try {
  Clerk clerk{memory_.bytes(), services};
  const detail::Descriptor process{static_cast<int>(::syscall(SYS_pidfd_open, pid, 0U))};
  const bool is_alive = process || errno != ESRCH;
  Clerk::State state = Clerk::State::idle;
  while (is_alive && state != Clerk::State::nonsense &&
         wait_for_client(socket_number_, process.get(), state))
    state = clerk.work();
  hang_up();
  return state != Clerk::State::nonsense;
} catch (const std::bad_alloc&) {
  hang_up();
  return true;
}

void Session::hang_up() const noexcept { ::shutdown(socket_number_, SHUT_RDWR); }

}  // namespace gbp::daemon
