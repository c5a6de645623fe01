#pragma once

#include <poll.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <span>
#include <string_view>

#include "gbp/detail/os/blocked_signals.hpp"
#include "gbp/detail/os/no_cancellation.hpp"

namespace gbp::detail {

// The pieces of one line. The first is empty, so that a sink can put a header there.
using LogLine = std::span<iovec>;
using LogSink = void (*)(LogLine) noexcept;

inline iovec log_piece(std::string_view text) noexcept {
  return {const_cast<char*>(text.data()), text.size()};  // it is only read
}

// Drops the line if it would have to wait for a reader. Writing to a pipe that has no reader, or
// past the limit on a file's size, also raises a signal, which is taken back before it can act.
inline void log_to_stderr(LogLine line) noexcept {
  pollfd room{STDERR_FILENO, POLLOUT, 0};
  if (::poll(&room, 1, 0) != 1 || room.revents != POLLOUT) return;
  const BlockedSignals blocked;
  sigset_t pending;
  ::sigpending(&pending);
  if (::writev(STDERR_FILENO, line.data(), static_cast<int>(line.size())) >= 0) return;
  const int signal = errno == EPIPE ? SIGPIPE : SIGXFSZ;
  if ((errno != EPIPE && errno != EFBIG) || ::sigismember(&pending, signal) == 1) return;
  sigset_t raised;
  ::sigemptyset(&raised);
  ::sigaddset(&raised, signal);
  const timespec no_wait{};
  ::sigtimedwait(&raised, nullptr, &no_wait);
}

// Where lines go. The provider replaces it, because standard error belongs to the host program.
inline constinit std::atomic<LogSink> log_sink{&log_to_stderr};

// Logs "gbp: " and the parts as one line, without locking, allocating or changing errno.
template <class... Parts>
void log_line(const Parts&... parts) noexcept {
  const NoCancellation no_cancellation;
  const int error = errno;
  std::array pieces{iovec{}, log_piece("gbp: "), log_piece(parts)..., log_piece("\n")};
  log_sink.load()(pieces);
  errno = error;
}

// Aborts the program, for a misuse that would otherwise hang or corrupt memory.
[[noreturn]] inline void die(std::string_view why) noexcept {
  log_line(why);
  std::abort();
}

}  // namespace gbp::detail
