#include <openssl/crypto.h>

#include <CLI/CLI.hpp>
#include <exception>
#include <iostream>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "commands.hpp"

namespace {

int dispatch(std::span<char*> arguments) {
  // All that follows "run --" is the command's, however much it looks like our own options.
  std::vector<std::string> command;
  if (arguments.size() > 2 && std::string_view{arguments[1]} == "run") {
    const std::string_view first = arguments[2];
    if (first == "--" || !first.starts_with('-')) {
      command.assign(arguments.begin() + (first == "--" ? 3 : 2), arguments.end());
      arguments = arguments.first(2);
    }
  }

  CLI::App app{"Runs OpenSSL programs with their public-key work batched on a GPU.", "gbp"};
  app.set_version_flag("--version", "gbp " GBP_VERSION);
  app.require_subcommand(0, 1);

  auto* run = app.add_subcommand("run", "Become a program, with the provider active in it");
  run->footer(
      "Example: gbp run -- openssl speed -elapsed -async_jobs 1000 ecdhx25519\n"
      "Your OpenSSL configuration still applies. GBP_ and a setting's name in capitals,\n"
      "as in GBP_BACKEND, overrides it.");
  run->add_option("command", command, "The program and its arguments, after --");

  auto* doctor = app.add_subcommand("doctor", "Find what keeps OpenSSL from using the card");
  doctor->footer(
      "It checks the configuration that OPENSSL_CONF names, or else the system's.\n"
      "For the one that `gbp run` makes: gbp run -- gbp doctor");

  gbp::cli::StatsOptions view;
  auto* stats = app.add_subcommand("stats", "Print the counters of running processes");
  stats->add_option("pid", view.pids, "Processes to read; by default all that use gbp")
      ->check(CLI::PositiveNumber);
  auto* table =
      stats->add_flag("--table", view.table, "A table of totals, instead of Prometheus text");
  auto* live = stats->add_flag("--live", view.live, "A table of rates that keeps up to date");
  stats->add_option("--socket", view.socket, "Where to find gbpd, for its own counters")
      ->excludes(table)
      ->excludes(live);
  stats->add_option("--interval", view.interval, "Seconds between live tables")
      ->check(CLI::Range(0.01, 3600.0))
      ->needs(live)
      ->capture_default_str();
  stats->add_option("--count", view.count, "Stop after this many live tables")
      ->check(CLI::PositiveNumber)
      ->needs(live);

  gbp::cli::SpeedOptions options;
  auto* speed = app.add_subcommand("speed", "Measure this machine's rates beside stock OpenSSL");
  speed->add_option("--backend", options.backend, "As the setting; by default the GPU, else host");
  speed->add_option("--seconds", options.seconds, "Length of each measurement")
      ->check(CLI::Range(0.01, 600.0))
      ->capture_default_str();
  speed->add_option("--threads", options.threads, "Calling threads; by default one for each core")
      ->check(CLI::Range(1, 1024));
  speed->add_option("--jobs", options.jobs, "Asynchronous jobs on each thread")
      ->check(CLI::Range(1, 16384))
      ->capture_default_str();
  speed->add_flag("--json", options.json, "Print JSON instead of a table");

  CLI11_PARSE(app, static_cast<int>(arguments.size()), arguments.data());

  // Each command sets up the library contexts that it needs.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
  if (run->parsed()) return gbp::cli::run(command);
  if (doctor->parsed()) return gbp::cli::doctor();
  if (stats->parsed()) return gbp::cli::stats(view);
  if (speed->parsed()) return gbp::cli::speed(options);
  std::cerr << app.help();
  return 2;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return dispatch({argv, static_cast<std::size_t>(argc)});
  } catch (const std::exception& error) {
    std::cerr << "gbp: " << error.what() << '\n';
    return 1;
  }
}
