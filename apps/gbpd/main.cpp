#include <grp.h>
#include <sys/prctl.h>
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
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "machine.hpp"
#include "reception.hpp"
#include "support/descriptor_limit.hpp"

namespace gbp::daemon {
namespace {

constexpr int bad_usage = 2;
constexpr std::chrono::seconds time_to_finish{10};

struct Arguments {
  std::vector<std::string> sockets{wire::default_socket};
  std::string backend = "auto";
  std::vector<int> devices{0};
  std::string group;
  Limits limits;
};

// gbpd.8 describes them too, and a test compares the two.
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
      ->check(CLI::IsMember({"auto", "cuda", "hip", "multibuffer", "host"}));
  app.add_option("--devices", arguments.devices, "The cards to use, as in 0,1")
      ->type_name("LIST")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::Range(0, 255).description(""))
      ->default_str("0");
  app.add_option("--group", arguments.group, "Who may connect, besides root and this user")
      ->type_name("GROUP");
  app.add_option("--max-clients", arguments.limits.clients, "Processes to serve at once")
      ->type_name("N")
      ->check(CLI::Range(1, 16384).description(""));
  app.add_option("--client-memory", arguments.limits.client_memory,
                 "The most that is shared with each, from 1M to 2G")
      ->type_name("SIZE")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(CLI::Range(std::size_t{1} << 20, std::size_t{2} << 30).description(""))
      ->default_str("256M");
}

std::optional<gid_t> group_named(const std::string& name) {
  if (name.empty()) return std::nullopt;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no thread has started
  if (const group* found = ::getgrnam(name.c_str())) return found->gr_gid;
  gid_t number = 0;
  const char* const end = name.data() + name.size();
  if (const auto read = std::from_chars(name.data(), end, number);
      read.ec == std::errc{} && read.ptr == end)
    return number;
  throw std::invalid_argument{"there is no group \"" + name + "\""};
}

// Before any thread starts, so that all of them inherit the mask.
detail::Descriptor catch_stop_signals() {
  sigset_t signals;
  ::sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) ::sigaddset(&signals, signal);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));  // the log's reader may go away
  detail::Descriptor stop{::signalfd(-1, &signals, SFD_CLOEXEC)};
  if (!stop) throw std::system_error{errno, std::system_category(), "cannot catch signals"};
  return stop;
}

// As sd_notify(3) describes, so that systemd starts the servers only now.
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

void serve(const Arguments& arguments) {
  // No core dump, and no debugger or /proc/PID/mem for a client that runs as our user.
  ::prctl(PR_SET_DUMPABLE, 0UL);
  support::allow_many_descriptors();
  const auto group = group_named(arguments.group);
  const detail::Descriptor stop = catch_stop_signals();

  const Machine machine = start_machine(arguments.backend, arguments.devices);
  const Entrance entrance{arguments.sockets, group};
  Reception reception{entrance, machine.services, arguments.limits};
  std::string paths;
  for (const Listener& listener : entrance.listeners()) {
    paths.append(paths.empty() ? "" : " and ").append(listener.path());
  }
  detail::log_line("listening on ", paths, ", with ", machine.description);
  report_ready();
  reception.run(stop.get());

  // Batches in flight are answered. Clients take the rest to their CPU.
  const Clock::time_point limit = Clock::now() + time_to_finish;
  ::alarm(time_to_finish.count() + 2);  // ends the process, whatever else holds it up
  bool is_idle = true;
  for (const auto& service : machine.services) {
    if (service) is_idle = service->shut_down(limit) && is_idle;
  }
  if (is_idle) return;
  detail::log_line("the device is stuck; leaving without closing it");
  std::_Exit(1);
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
    gbp::daemon::serve(arguments);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "gbpd: " << error.what() << '\n';
    return 1;
  }
}
