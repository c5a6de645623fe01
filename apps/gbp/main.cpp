// The command line. gbp.1 describes it, and a test compares the two.

#include <openssl/crypto.h>

#include <CLI/CLI.hpp>
#include <exception>
#include <iostream>
#include <limits>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "commands.hpp"
#include "gbp/version.hpp"
#include "key/key_options.hpp"
#include "registry/backend_table.hpp"
#include "support/standard_error.hpp"

namespace gbp::cli {
namespace {

constexpr int bad_usage = 2;

// CLI11's own check lets a NaN pass, and words its bounds with six decimals.
CLI::Validator between(double least, double most) {
  std::ostringstream words;
  words.precision(10);
  words << "from " << least << " to " << most;
  const auto check = [=, range = words.str()](const std::string& text) {
    double value = 0;
    const bool fits = (std::istringstream{text} >> value) && value >= least && value <= most;
    return fits ? "" : '"' + text + "\" is not a number " + range;
  };
  return {check, ""};
}

CLI::App* add_run(CLI::App& app, std::vector<std::string>& command) {
  auto* run = app.add_subcommand("run", "Become a program, with the provider active in it");
  run->add_option("COMMAND", command, "The program and its arguments, after --")->type_name("");
  run->footer(
      "Example: gbp run -- openssl speed -elapsed -async_jobs 1000 ecdhx25519\n"
      "Your OpenSSL configuration still applies. GBP_ and a setting's name in capitals,\n"
      "as in GBP_BACKEND, overrides it.");
  return run;
}

CLI::App* add_doctor(CLI::App& app, int& pid) {
  auto* doctor = app.add_subcommand("doctor", "Find what keeps a program from gaining by gbp");
  doctor->add_option("PID", pid, "A running server to examine, with its workers")
      ->type_name("")
      ->check(between(1, std::numeric_limits<int>::max()));
  doctor->footer(
      "With no PID it checks the configuration that OPENSSL_CONF names, or else the\n"
      "system's. For the one that `gbp run` makes: gbp run -- gbp doctor");
  return doctor;
}

CLI::App* add_stats(CLI::App& app, StatsOptions& options) {
  const CLI::Validator positive = between(1, std::numeric_limits<int>::max());
  auto* stats = app.add_subcommand("stats", "Print the metrics of running processes");
  stats
      ->add_option("PID", options.pids,
                   "Processes to read, with their workers; by default all that use gbp")
      ->type_name("")
      ->check(positive);
  auto* table =
      stats->add_flag("--table", options.table, "A table of totals, instead of Prometheus text");
  auto* live = stats->add_flag("--live", options.live, "A table of rates that keeps up to date")
                   ->excludes(table);
  stats->add_option("--socket", options.socket, "Where to find gbpd, for its own metrics")
      ->type_name("PATH")
      ->excludes(table)
      ->excludes(live);
  stats->add_option("--interval", options.interval, "The time between live tables")
      ->type_name("SECONDS")
      ->check(between(0.01, 3600))
      ->needs(live)
      ->capture_default_str();
  stats->add_option("--count", options.count, "Stop after this many live tables")
      ->type_name("N")
      ->check(positive)
      ->needs(live);
  return stats;
}

CLI::App* add_speed(CLI::App& app, SpeedOptions& options) {
  auto* speed =
      app.add_subcommand("speed", "Measure this machine's rates beside unmodified OpenSSL");
  speed->add_option("--backend", options.backend, "By default GBP_BACKEND, or else auto")
      ->type_name("NAME")
      ->check(CLI::IsMember(registry::names_except({registry::BackendChoice::none})));
  speed->add_option("--seconds", options.seconds, "The length of each measurement")
      ->type_name("SECONDS")
      ->check(between(0.01, 600))
      ->capture_default_str();
  speed->add_option("--threads", options.threads, "Calling threads; by default one for each core")
      ->type_name("N")
      ->check(between(1, 1024));
  speed->add_option("--jobs", options.jobs, "Asynchronous jobs on each thread")
      ->type_name("N")
      ->check(between(1, 16384))
      ->capture_default_str();
  speed->add_flag("--json", options.json, "Print JSON instead of a table");
  return speed;
}

// All that follows "run --" is the command's, however much it looks like our own options.
std::vector<std::string> take_command(std::span<char*>& arguments) {
  if (arguments.size() <= 2 || std::string_view{arguments[1]} != "run") return {};
  const std::string_view first = arguments[2];
  if (first != "--" && first.starts_with('-')) return {};
  const std::span<char*> command = arguments.subspan(first == "--" ? 3 : 2);
  arguments = arguments.first(2);
  return {command.begin(), command.end()};
}

int dispatch(std::span<char*> arguments) {
  std::vector<std::string> command = take_command(arguments);
  int examined_pid = 0;
  StatsOptions stats_options;
  SpeedOptions speed_options;
  KeyOptions key_options;

  CLI::App app{"Runs OpenSSL programs with their public-key work batched on a GPU.", "gbp"};
  app.require_subcommand(0, 1);
  app.failure_message([](const CLI::App* /*app*/, const CLI::Error& error) {
    return "gbp: " + std::string{error.what()} + "\nRun with --help for more information.\n";
  });
  auto* const running = add_run(app, command);
  auto* const examining = add_doctor(app, examined_pid);
  auto* const counting = add_stats(app, stats_options);
  auto* const measuring = add_speed(app, speed_options);
  auto* const keeping = add_key(app, key_options);
  app.footer("Each subcommand has its own --help, and `man gbp` has more.");
  for (CLI::App* each : {&app, running, examining, counting, measuring, keeping}) {
    each->set_version_flag("--version", "gbp " GBP_VERSION, "Print the version and exit");
  }

  try {
    app.parse(static_cast<int>(arguments.size()), arguments.data());
    if (running->parsed() && command.empty()) {
      throw CLI::ValidationError{"no command given; use: gbp run -- COMMAND"};
    }
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : bad_usage;
  }

  // Each command sets up the library contexts that it needs.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
  if (running->parsed()) return run(command);
  if (examining->parsed()) return examined_pid == 0 ? doctor() : doctor(examined_pid);
  if (counting->parsed()) return stats(stats_options);
  if (measuring->parsed()) return speed(speed_options);
  if (keeping->parsed()) return key(key_options);
  std::cerr << app.help();
  return bad_usage;
}

}  // namespace
}  // namespace gbp::cli

int main(int argc, char** argv) {
  // This command loads the provider too, whose messages are then for the person who ran it.
  // NOLINTNEXTLINE(concurrency-mt-unsafe): one thread
  ::setenv(gbp::support::standard_error_variable, gbp::support::standard_error_id().data(), 1);
  try {
    const int status = gbp::cli::dispatch({argv, static_cast<std::size_t>(argc)});
    if (!std::cout.flush()) throw std::runtime_error{"cannot write to standard output"};
    return status;
  } catch (const std::exception& error) {
    std::cerr << "gbp: " << error.what() << '\n';
    return 1;
  }
}
