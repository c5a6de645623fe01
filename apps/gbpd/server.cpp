// Puts the daemon's parts together, and takes them apart in the right order.

#include "server.hpp"

#include <dlfcn.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include "gbp/detail/os/log.hpp"
#include "gbp/version.hpp"
#include "held/accounts.hpp"
#include "metrics_server.hpp"
#include "net/acceptor.hpp"
#include "net/service_manager.hpp"
#include "service/server_backend.hpp"
#include "signing/key_metrics.hpp"
#include "signing/signing_services.hpp"

namespace gbp::daemon {
namespace {

constexpr std::chrono::seconds time_to_finish{10};

std::vector<gid_t> groups_named(const std::vector<std::string>& names) {
  std::vector<gid_t> groups;
  for (const std::string& name : names) {
    if (name.empty()) continue;
    const auto group = held::find_group(name);
    if (!group) throw std::invalid_argument{"there is no group \"" + name + "\""};
    groups.push_back(*group);
  }
  return groups;
}

KeyOptions key_options(const Arguments& arguments) {
  const char* const credentials = ::secure_getenv("CREDENTIALS_DIRECTORY");
  KeyOptions options{arguments.keys, credentials == nullptr ? "" : credentials};
  if (const std::string& name = arguments.gateway_user; !name.empty()) {
    options.gateway = held::find_user(name);
    if (!options.gateway) throw std::invalid_argument{"there is no user \"" + name + "\""};
  }
  return options;
}

// Null if no key host is named. The library stays loaded, as gRPC has threads.
std::unique_ptr<Upstream> load_upstream(const UpstreamOptions& options) {
  if (options.hosts.empty()) return nullptr;
  void* const library =
      ::dlopen("$ORIGIN/" GBP_LIBRARIES_FROM_PROGRAM "/libgbp_upstream.so." GBP_VERSION, RTLD_NOW);
  void* const make = library == nullptr ? nullptr : ::dlsym(library, "gbp_make_upstream");
  if (make == nullptr) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread
    const std::string cause = ::dlerror();
    throw std::runtime_error{"--upstream needs gbp's gRPC component, the package gbp-remote: " +
                             cause};
  }
  return std::unique_ptr<Upstream>{reinterpret_cast<decltype(&gbp_make_upstream)>(make)(options)};
}

// The size of a session's memory, which is a file: `wanted`, or the limit on a file's size if that
// is lower. Throws std::runtime_error if the result would be too small.
std::size_t fit_file_size_limit(std::size_t wanted) {
  rlimit limit{};
  if (::getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur >= wanted) return wanted;
  const std::string cause =
      "the limit on a file's size (ulimit -f) is " + std::to_string(limit.rlim_cur) + " bytes";
  if (limit.rlim_cur < Limits::least_memory) {
    throw std::runtime_error{cause + ", and a client's memory needs " +
                             std::to_string(Limits::least_memory)};
  }
  detail::log_line(cause, ", so a client gets no more memory than that");
  return limit.rlim_cur;
}

std::string paths_of(const Listeners& listeners) {
  std::string paths;
  for (const Listener& listener : listeners.all()) {
    paths.append(paths.empty() ? "" : " and ").append(listener.path());
  }
  return paths;
}

// A card that has failed is no reason, as clients and the daemon then compute on their CPUs.
const char* health_problem(Clock::time_point latest_round, const Upstream* key_hosts) {
  if (Clock::now() - latest_round > std::chrono::seconds{5}) return "it accepts no clients";
  return key_hosts == nullptr || key_hosts->is_reachable() ? "" : "no key host can be reached";
}

// Whether the signal that has come is the one that asks for a restart.
bool asks_for_restart(int signals) noexcept {
  signalfd_siginfo signal{};
  return ::read(signals, &signal, sizeof signal) > 0 && signal.ssi_signo == SIGUSR2;
}

// Opens the back end while the daemon is already signing on its CPU, and logs how that went.
detail::Thread start_in_background(const ServerBackend& server) {
  return {"gbpd-start", [&server] {
            try {
              detail::log_line("the back end is ", server.start());
            } catch (const std::exception& error) {
              detail::log_line(error.what(), "; the CPU does all the work");
            }
          }};
}

}  // namespace

void serve(const Arguments& arguments, int signals, const std::function<void()>& restart) {
  const std::vector<gid_t> groups = groups_named(arguments.groups);
  HeldKeys keys{key_options(arguments)};
  std::unique_ptr<Upstream> upstream = load_upstream(arguments.upstream);
  const Upstream* const key_hosts = upstream.get();
  // Servers depend on a daemon that signs for them, so such a daemon never waits for a card.
  const bool signs = !arguments.keys.empty() || !keys.all().empty() || upstream;

  ServerBackend server{registry::choice_named(arguments.backend), arguments.devices, signs};
  const std::string description =
      signs ? std::to_string(keys.all().size()) + " held keys" : server.start();
  KeySigner signer{
      keys,
      server.backend ? make_backend_signers(*server.backend, server.options) : BackendSigners{},
      std::move(upstream)};
  std::vector<BackendUser*> users = signer.backend_users();
  for (const auto& [format, service] : server.services) users.push_back(service.get());
  add_signing_services(server.services, signer);

  const Listeners listeners{arguments.sockets, groups, inherited_sockets()};
  Limits limits = arguments.limits;
  limits.client_memory = fit_file_size_limit(limits.client_memory);
  LostCardDetector detector;
  ProgramCounters programs;
  std::atomic<Clock::time_point> latest_round{Clock::now()};
  const Acceptor::Handlers handlers{
      .call = [&](wire::Purpose purpose, const Peer& peer,
                  std::string_view call) { return answer_call(keys, signer, purpose, peer, call); },
      .metrics =
          [&] {
            return backend_metrics(users) + held_key_metrics(keys, signer) +
                   (key_hosts != nullptr ? key_hosts->metrics() : "");
          },
      .each_second =
          [&] {
            latest_round = Clock::now();
            notify_service_manager("WATCHDOG=1");
            return !detector.is_lost(users);
          },
      .programs = arguments.metrics.empty() ? nullptr : &programs};
  Acceptor acceptor{listeners, server.services, limits, handlers};
  std::optional<MetricsServer> http;
  if (!arguments.metrics.empty()) {
    http.emplace(
        arguments.metrics,
        [&] { return acceptor.metrics() + metrics_by_key(keys) + programs.metrics(); },
        [&] { return health_problem(latest_round, key_hosts); });
  }
  detail::log_line("listening on ", paths_of(listeners), ", with ", description);
  const detail::Thread starter = signs ? start_in_background(server) : detail::Thread{};
  notify_service_manager("READY=1");

  const bool is_lost = !acceptor.run(signals);
  if (is_lost) detail::log_line("the card fails in this process; restarting to open it anew");
  // Nothing needs closing first: clients see a hang-up, and a key's file is never half written.
  if (is_lost || asks_for_restart(signals)) restart();

  // Let the batches in flight complete. Clients compute the queued requests on their own CPU, or
  // send those for held keys again.
  const Clock::time_point limit = Clock::now() + time_to_finish;
  ::alarm(time_to_finish.count() + 2);  // ends the process, whatever else holds it up
  signer.stop();
  bool is_idle = true;
  for (BackendUser* const user : users) is_idle = user->shut_down(limit) && is_idle;
  if (is_idle) return;
  detail::log_line("the device is stuck; leaving without closing it");
  std::_Exit(1);
}

}  // namespace gbp::daemon
