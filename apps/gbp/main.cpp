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
      "Your OpenSSL configuration still applies. GBP_BACKEND, GBP_OFFLOAD, GBP_FALLBACK,\n"
      "GBP_PRECOMPUTE and GBP_SOCKET override its settings for gbp.");
  run->add_option("command", command, "The program and its arguments, after --");

  std::vector<int> pids;
  auto* stats = app.add_subcommand("stats", "Print the counters of running processes");
  stats->add_option("pid", pids, "Processes to read; by default all that use gbp")
      ->check(CLI::PositiveNumber);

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

  CLI11_PARSE(app, static_cast<int>(arguments.size()), arguments.data());

  // Each command sets up the library contexts that it needs.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
  if (run->parsed()) return gbp::cli::run(command);
  if (stats->parsed()) return gbp::cli::stats(pids);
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
