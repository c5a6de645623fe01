// Sets the process up for holding private keys, and runs the daemon in it.

#include <fcntl.h>
#include <openssl/crypto.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <functional>
#include <future>
#include <iostream>
#include <system_error>

#include "gbp/detail/os/log.hpp"
#include "gbp/detail/os/thread.hpp"
#include "server.hpp"

namespace gbp::daemon {
namespace {

// Forbids core dumps and tracing, raises the limit on descriptors, and fills any closed standard
// descriptor.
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

// Gives a descriptor that becomes readable when the daemon is to stop or restart, and ignores the
// other signals that would end it in normal use. Call it before any thread starts. Throws
// std::system_error.
detail::Descriptor catch_signals() {
  sigset_t signals;
  ::sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT, SIGUSR2}) ::sigaddset(&signals, signal);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // People and log rotators send SIGHUP to make a daemon reload, and this one has nothing to
  // reload.
  for (const int signal : {SIGHUP, SIGPIPE, SIGXFSZ})
    static_cast<void>(std::signal(signal, SIG_IGN));
  detail::Descriptor stop{::signalfd(-1, &signals, SFD_CLOEXEC)};
  if (!stop) throw std::system_error{errno, std::system_category(), "cannot catch signals"};
  return stop;
}

// Serves on a new thread, because the main thread's stack follows `ulimit -s`, which may be too
// small for a driver.
void serve_on_own_thread(const Arguments& arguments, char** words) {
  prepare_process();
  const detail::Descriptor signals = catch_signals();
  // A system-wide configuration could load gbp's provider, which would then call this daemon.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);

  sigset_t usual_mask;
  ::pthread_sigmask(SIG_SETMASK, nullptr, &usual_mask);
  std::error_code no_proc;
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe", no_proc);
  const auto restart = [&] {
    // This thread blocks all signals, and the new program would inherit that.
    ::pthread_sigmask(SIG_SETMASK, &usual_mask, nullptr);
    ::execv(program.c_str(), words);
    detail::log_line("cannot run ", program.native(), " again");
    std::_Exit(1);
  };
  std::packaged_task task{[&] { serve(arguments, signals.get(), restart); }};
  std::future<void> outcome = task.get_future();
  const detail::Thread thread{"gbpd", std::ref(task)};
  outcome.get();
  // gRPC's threads may still use what static destructors and OpenSSL's exit handler would free.
  if (!arguments.upstream.hosts.empty()) std::_Exit(0);
}

}  // namespace
}  // namespace gbp::daemon

int main(int argc, char** argv) {
  try {
    const auto parsed = gbp::daemon::parse_arguments({argv, static_cast<std::size_t>(argc)});
    if (const int* const status = std::get_if<int>(&parsed)) return *status;
    gbp::daemon::serve_on_own_thread(std::get<gbp::daemon::Arguments>(parsed), argv);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "gbpd: " << error.what() << '\n';
    std::_Exit(1);  // gRPC's threads may have started
  }
}
