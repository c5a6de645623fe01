// gbp-gateway's command line, which gbp-gateway.8 describes too, and its life.

#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>
#include <sys/prctl.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <optional>

#include "common/tls.hpp"
#include "gateway/signer_service.hpp"
#include "gbp/detail/os/log.hpp"
#include "gbp/version.hpp"
#include "metrics_server.hpp"

namespace gbp::remote {
namespace {

struct Arguments {
  std::vector<std::string> addresses;
  TlsFiles tls;
  std::string socket;
  std::string metrics;
};

void describe_options(CLI::App& app, Arguments& arguments) {
  app.set_version_flag("--version", "gbp-gateway " GBP_VERSION, "Print the version and exit");
  app.footer("It stays in the foreground. `man gbp-gateway` has more.");
  app.failure_message([](const CLI::App* /*app*/, const CLI::Error& error) {
    return "gbp-gateway: " + std::string{error.what()} +
           "\nRun with --help for more information.\n";
  });
  app.add_option("--listen", arguments.addresses, "Where to listen; may be repeated")
      ->type_name("ADDRESS:PORT")
      ->allow_extra_args(false)
      ->check(&problem_with_address)
      ->required();
  const auto add_file = [&](const char* name, std::string& file, const char* help) {
    app.add_option(name, file, help)->type_name("FILE")->required();
  };
  add_file("--tls-certificate", arguments.tls.certificate, "What to show the clients");
  add_file("--tls-key", arguments.tls.key, "That certificate's private key");
  add_file("--tls-ca", arguments.tls.authority, "Who vouches for the clients");
  app.add_option("--socket", arguments.socket, "Where to find gbpd")->type_name("PATH");
  app.add_option("--metrics", arguments.metrics, "Serve /metrics and /healthz there, by HTTP")
      ->type_name("ADDRESS:PORT")
      ->check(&problem_with_address);
}

std::unique_ptr<grpc::Server> start_server(const Arguments& arguments, SignerService& service) {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::ServerBuilder builder;
  const auto credentials = server_credentials(arguments.tls);
  for (const std::string& address : arguments.addresses)
    builder.AddListeningPort(address, credentials);
  builder.RegisterService(&service);
  builder.SetMaxReceiveMessageSize(longest_grpc_message);
  // This tells a client that compresses why it is refused.
  for (const auto algorithm : {GRPC_COMPRESS_DEFLATE, GRPC_COMPRESS_GZIP})
    builder.SetCompressionAlgorithmSupportStatus(algorithm, false);
  for (const char* feature : unused_grpc_features) builder.AddChannelArgument(feature, 0);
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 16);  // or threads come and go
  constexpr int second = 1000;
  // Otherwise a second gateway would share the port.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // This bounds the calls that gRPC buffers before the service can refuse them.
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, 1024);
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 10 * second);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             keepalive_milliseconds / 2);
  // This frees the streams of a client that has been cut off.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 30 * second);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // A certificate is checked only in the handshake, so an expired one must not serve for ever.
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS, 3600 * second);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_GRACE_MS, 3600 * second);
  auto server = builder.BuildAndStart();
  if (!server) throw std::runtime_error{"cannot listen; the line above says why"};
  return server;
}

[[noreturn]] void serve(const Arguments& arguments) {
  ::prctl(PR_SET_DUMPABLE, 0UL);  // it has the key of its own certificate
  sigset_t stop;
  ::sigemptyset(&stop);
  for (const int signal : {SIGTERM, SIGINT}) ::sigaddset(&stop, signal);
  ::pthread_sigmask(SIG_BLOCK, &stop, nullptr);
  for (const int signal : {SIGHUP, SIGPIPE}) static_cast<void>(std::signal(signal, SIG_IGN));

  DaemonOptions where = held::daemon_options_from_environment();
  if (!arguments.socket.empty()) where.socket = arguments.socket;
  Daemon daemon{where};
  KeyDirectory directory{daemon};
  SignerService service{daemon, where, directory};
  std::optional<MetricsServer> metrics;
  if (!arguments.metrics.empty()) {
    metrics.emplace(
        arguments.metrics, [&] { return service.metrics(); },
        [&] { return directory.is_current() ? "" : "gbpd does not answer"; });
  }
  const auto server = start_server(arguments, service);
  detail::log_line("listening on ", CLI::detail::join(arguments.addresses, " and "));

  const timespec half_a_second{0, 500'000'000};
  do {
    directory.refresh(detail::Clock::now());
    server->GetHealthCheckService()->SetServingStatus(directory.is_current());
  } while (::sigtimedwait(&stop, nullptr, &half_a_second) < 0);
  // Batches in flight get this long. Streams that stay open are then cancelled.
  server->Shutdown(std::chrono::system_clock::now() + std::chrono::seconds{2});
  // Nothing needs closing, and gRPC's threads may still use what destructors and OpenSSL's exit
  // handler would free.
  std::_Exit(0);
}

}  // namespace
}  // namespace gbp::remote

int main(int argc, char** argv) {
  constexpr int bad_usage = 2;
  try {
    CLI::App app{"Lets other machines sign with the keys that this one's gbpd holds.",
                 "gbp-gateway"};
    gbp::remote::Arguments arguments;
    gbp::remote::describe_options(app, arguments);
    try {
      app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app.exit(error) == 0 ? 0 : bad_usage;
    }
    gbp::remote::serve(arguments);
  } catch (const std::exception& error) {
    std::cerr << "gbp-gateway: " << error.what() << '\n';
    std::_Exit(1);  // as serve() does
  }
}
