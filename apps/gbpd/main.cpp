// gbpd's command line, and its life from starting the back end to shutting it down.

#include <fcntl.h>
#include <grp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <chrono>
#include <csignal>
#include <cstddef>
#include <cstdlib>
#include <exception>
#include <functional>
#include <future>
#include <iostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "gbp/detail/os/log.hpp"
#include "gbp/version.hpp"
#include "net/acceptor.hpp"
#include "service/server_backend.hpp"

namespace gbp::daemon {
namespace {

using registry::BackendChoice;

constexpr int bad_usage = 2;
constexpr std::size_t least_memory = std::size_t{1} << 20;
constexpr std::chrono::seconds time_to_finish{10};

struct Arguments {
  std::vector<std::string> sockets{wire::default_socket};
  std::string backend = "auto";
  std::vector<int> devices{0};
  std::vector<std::string> groups;
  Limits limits;
};

// Declares the options. gbpd.8 describes them too, and a test compares the two.
void describe_options(CLI::App& app, Arguments& arguments) {
  app.set_version_flag("--version", "gbpd " GBP_VERSION, "Print the version and exit");
  app.footer("It stays in the foreground. `man gbpd` has more.");
  app.failure_message([](const CLI::App* /*app*/, const CLI::Error& error) {
    return "gbpd: " + std::string{error.what()} + "\nRun with --help for more information.\n";
  });
  app.option_defaults()->always_capture_default();
  app.add_option("--socket", arguments.sockets, "Where to listen; repeat it for a chroot")
      ->type_name("PATH")
      ->allow_extra_args(false)
      ->default_str(wire::default_socket);
  app.add_option("--backend", arguments.backend, "auto is the best one present; host is for tests")
      ->type_name("NAME")
      ->check(CLI::IsMember(registry::names_except({BackendChoice::daemon, BackendChoice::none})));
  app.add_option("--devices", arguments.devices, "The cards to use, as in 0,1")
      ->type_name("LIST")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::Range(0, 255).description(""))
      ->default_str("0");
  app.add_option("--group", arguments.groups,
                 "Who may connect, besides root and this user; may be repeated")
      ->type_name("GROUP")
      ->allow_extra_args(false)
      ->default_str("");
  app.add_option("--max-clients", arguments.limits.clients, "Processes to serve at once")
      ->type_name("N")
      ->check(CLI::Range(1, 16384).description(""));
  app.add_option("--client-memory", arguments.limits.client_memory,
                 "The most that is shared with each, from 1M to 2G")
      ->type_name("SIZE")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(CLI::Range(least_memory, std::size_t{2} << 30).description(""))
      ->default_str("256M");
  app.add_option("--user-memory", arguments.limits.user_memory,
                 "The most that one user's clients take together, from 1M to 1T")
      ->type_name("SIZE")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(CLI::Range(least_memory, std::size_t{1} << 40).description(""))
      ->default_str("4G");
}

gid_t group_named(const std::string& name) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread is at work yet
  if (const group* found = ::getgrnam(name.c_str())) return found->gr_gid;
  gid_t number = 0;
  const char* const end = name.data() + name.size();
  if (const auto read = std::from_chars(name.data(), end, number);
      read.ec == std::errc{} && read.ptr == end)
    return number;
  throw std::invalid_argument{"there is no group \"" + name + "\""};
}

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

// Gives a descriptor that becomes readable when the daemon is to stop, and ignores the other
// signals that would end it in normal use. Call it before any thread starts. Throws
// std::system_error.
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

// The size of a session's memory, which is a file: `wanted`, or the limit on a file's size if that
// is lower. Throws std::runtime_error if the result would be less than `least_memory`.
std::size_t fit_file_size_limit(std::size_t wanted) {
  rlimit limit{};
  if (::getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur >= wanted) return wanted;
  const std::string cause =
      "the limit on a file's size (ulimit -f) is " + std::to_string(limit.rlim_cur) + " bytes";
  if (limit.rlim_cur < least_memory) {
    throw std::runtime_error{cause + ", and a client's memory needs " +
                             std::to_string(least_memory)};
  }
  detail::log_line(cause, ", so a client gets no more memory than that");
  return limit.rlim_cur;
}

// Tells systemd that clients can connect, as sd_notify(3) describes, so that it starts the servers.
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

void serve(Arguments arguments, int stop) {
  std::vector<gid_t> groups;
  for (const std::string& name : arguments.groups) {
    if (!name.empty()) groups.push_back(group_named(name));
  }
  const ServerBackend server =
      start_backend(registry::choice_named(arguments.backend), arguments.devices);
  const Listeners listeners{arguments.sockets, groups};
  arguments.limits.client_memory = fit_file_size_limit(arguments.limits.client_memory);
  Acceptor acceptor{listeners, server.services, arguments.limits};
  std::string paths;
  for (const Listener& listener : listeners.all()) {
    paths.append(paths.empty() ? "" : " and ").append(listener.path());
  }
  detail::log_line("listening on ", paths, ", with ", server.description);
  report_ready();
  acceptor.run(stop);

  // Let the batches in flight complete. Clients compute the queued requests on their own CPU.
  const Clock::time_point limit = Clock::now() + time_to_finish;
  ::alarm(time_to_finish.count() + 2);  // ends the process, whatever else holds it up
  bool is_idle = true;
  for (const auto& [format, service] : server.services) {
    is_idle = service->shut_down(limit) && is_idle;
  }
  if (is_idle) return;
  detail::log_line("the device is stuck; leaving without closing it");
  std::_Exit(1);
}

// Serves on a new thread, because the main thread's stack follows `ulimit -s`, which may be too
// small for a driver.
void serve_on_own_thread(const Arguments& arguments) {
  prepare_process();
  const detail::Descriptor stop = catch_signals();
  std::packaged_task task{[&] { serve(arguments, stop.get()); }};
  std::future<void> outcome = task.get_future();
  const detail::Thread thread{"gbpd", std::ref(task)};
  outcome.get();
}

}  // namespace
}  // namespace gbp::daemon

int main(int argc, char** argv) {
  try {
    CLI::App app{"Owns the cards, and batches the requests of many processes on them.", "gbpd"};
    gbp::daemon::Arguments arguments;
    gbp::daemon::describe_options(app, arguments);
    try {
      app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app.exit(error) == 0 ? 0 : gbp::daemon::bad_usage;
    }
    gbp::daemon::serve_on_own_thread(arguments);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "gbpd: " << error.what() << '\n';
    return 1;
  }
}
