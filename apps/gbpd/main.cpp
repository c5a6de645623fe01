// gbpd's command line, and its life from starting the back end to shutting it down.

#include <grp.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <chrono>
#include <cstddef>
#include <cstdlib>
#include <exception>
#include <functional>
#include <future>
#include <iostream>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

#include "gbp/detail/os/log.hpp"
#include "net/acceptor.hpp"
#include "process_setup.hpp"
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

void serve(Arguments arguments, int stop) {
  std::vector<gid_t> groups;
  for (const std::string& name : arguments.groups) {
    if (!name.empty()) groups.push_back(group_named(name));
  }
  const ServerBackend server =
      start_backend(registry::choice_named(arguments.backend), arguments.devices);
  const Listeners listeners{arguments.sockets, groups};
  arguments.limits.client_memory =
      fit_file_size_limit(arguments.limits.client_memory, least_memory);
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
