#include "options.hpp"

#include <CLI/CLI.hpp>

#include "gbp/detail/daemon_protocol.hpp"
#include "gbp/version.hpp"
#include "metrics_server.hpp"
#include "registry/backend_table.hpp"

namespace gbp::daemon {
namespace {

using registry::BackendChoice;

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
      ->default_str(detail::wire::default_socket);
  app.add_option("--backend", arguments.backend, "auto is the best one present; host is for tests")
      ->type_name("NAME")
      ->take_last()  // so that GBPD_OPTIONS can override the unit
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
      ->check(CLI::Range(Limits::least_memory, std::size_t{2} << 30).description(""))
      ->default_str("256M");
  app.add_option("--user-memory", arguments.limits.user_memory,
                 "The most that one user's clients take together, from 1M to 1T")
      ->type_name("SIZE")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(CLI::Range(Limits::least_memory, std::size_t{1} << 40).description(""))
      ->default_str("4G");

  const CLI::Validator not_empty{
      [](const std::string& text) { return text.empty() ? "it is empty" : ""; }, ""};
  app.add_option("--keys", arguments.keys, "Hold the private keys in this folder")
      ->type_name("FOLDER")
      ->check(not_empty);
  app.add_option("--gateway-user", arguments.gateway_user, "The user that gbp-gateway runs as")
      ->type_name("USER");
  auto* const upstream =
      app.add_option("--upstream", arguments.upstream.hosts, "Key hosts that sign for this machine")
          ->type_name("HOST:PORT,...")
          ->delimiter(',')
          ->allow_extra_args(false)
          ->default_str("");
  const auto add_file = [&](const char* name, std::string& file, const char* help) {
    upstream->needs(app.add_option(name, file, help)->type_name("FILE")->needs(upstream));
  };
  add_file("--tls-certificate", arguments.upstream.certificate, "What to show the key hosts");
  add_file("--tls-key", arguments.upstream.key, "That certificate's private key");
  add_file("--tls-ca", arguments.upstream.authority, "Who vouches for the key hosts");
  app.add_option("--metrics", arguments.metrics, "Serve /metrics and /healthz there, by HTTP")
      ->type_name("ADDRESS:PORT")
      ->check(&problem_with_address);
}

}  // namespace

std::variant<Arguments, int> parse_arguments(std::span<char*> words) {
  constexpr int bad_usage = 2;
  CLI::App app{"Owns the cards, and batches the requests of many processes on them.", "gbpd"};
  Arguments arguments;
  describe_options(app, arguments);
  try {
    app.parse(static_cast<int>(words.size()), words.data());
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : bad_usage;
  }
  return arguments;
}

}  // namespace gbp::daemon
