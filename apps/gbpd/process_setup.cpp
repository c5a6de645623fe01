#include "process_setup.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

#include "gbp/detail/os/log.hpp"

namespace gbp::daemon {

void prepare_process() {
  // No core dump, and no debugger or /proc/PID/mem for a client that runs as our user.
  ::prctl(PR_SET_DUMPABLE, 0UL);
  if (rlimit descriptors{}; ::getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
    descriptors.rlim_cur = descriptors.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &descriptors);
  }
  // If standard error stayed closed, a client's socket could take its number and receive the log.
  for (int number = 0; number <= STDERR_FILENO; ++number) {
    if (::fcntl(number, F_GETFD) < 0) ::open("/dev/null", O_RDWR | O_CLOEXEC);
  }
}

detail::Descriptor catch_signals() {
  sigset_t signals;
  ::sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT}) ::sigaddset(&signals, signal);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // People and log rotators send SIGHUP to make a daemon reload, and this one has nothing to
  // reload.
  for (const int signal : {SIGHUP, SIGPIPE, SIGXFSZ})
    static_cast<void>(std::signal(signal, SIG_IGN));
  detail::Descriptor stop{::signalfd(-1, &signals, SFD_CLOEXEC)};
  if (!stop) throw std::system_error{errno, std::system_category(), "cannot catch signals"};
  return stop;
}

std::size_t fit_file_size_limit(std::size_t wanted, std::size_t least) {
  rlimit limit{};
  if (::getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur >= wanted) return wanted;
  const std::string cause =
      "the limit on a file's size (ulimit -f) is " + std::to_string(limit.rlim_cur) + " bytes";
  if (limit.rlim_cur < least) {
    throw std::runtime_error{cause + ", and a client's memory needs " + std::to_string(least)};
  }
  detail::log_line(cause, ", so a client gets no more memory than that");
  return limit.rlim_cur;
}

void report_ready() {
  const char* const place = ::secure_getenv("NOTIFY_SOCKET");
  const std::string_view name = place == nullptr ? "" : place;
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  if (name.empty() || name.size() >= sizeof address.sun_path) return;
  std::ranges::copy(name, std::begin(address.sun_path));
  if (name.front() == '@') address.sun_path[0] = '\0';
  const detail::Descriptor socket{::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  if (socket.get() < 0) return;
  constexpr std::string_view ready = "READY=1";
  ::sendto(socket.get(), ready.data(), ready.size(), MSG_DONTWAIT,
           reinterpret_cast<sockaddr*>(&address),
           static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + name.size()));
}

}  // namespace gbp::daemon
