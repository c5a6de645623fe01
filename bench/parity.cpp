// Where gbp has little or nothing to give, it must cost next to nothing. Each row's `ratio` is the
// speed with gbp's default settings over that of unmodified OpenSSL. The two take turns.

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

#include "harness.hpp"
#include "serving.hpp"
#include "support/keys.hpp"
#include "support/mlkem.hpp"
#include "support/tls.hpp"

namespace gbp::bench {
namespace {

using support::Library;

// With callbacks a thread spins while its jobs are paused, so it always looks busy.
Counters operation_parity(const std::string& backend, const support::Steps& steps,
                          support::Load load) {
  const Library reference;
  const auto provider = warm_provider(backend, {steps.operation});
  const support::MakeStep without = steps.in(reference);
  const support::MakeStep with = steps.in(*provider);
  const auto rate = [&](const support::MakeStep& make_step, double seconds) {
    load.duration = std::chrono::duration<double>{backend == "host" ? seconds / 20 : seconds};
    return support::measure(load, make_step).rate();
  };
  // In this one gbp opens the further channels that the load calls for, once in a process.
  const double at_first = rate(with, 0.3);
  const Offloaded before = Offloaded::by(*provider, steps.operation);
  const double earlier = rate(without, 0.5);
  const double settled = rate(with, 1);
  const double plain = (earlier + rate(without, 0.5)) / 2;
  return {{"ratio", settled / plain},
          {"first_ratio", at_first / plain},
          {"offloaded", Offloaded::by(*provider, steps.operation).share_since(before)}};
}

// The medians of many short turns.
Counters take_turns(int turns, const auto& without, const auto& with) {
  std::array<std::vector<double>, 2> times;
  for (int turn = 0; turn < turns; ++turn) {
    times[0].push_back(seconds_of(without));
    times[1].push_back(seconds_of(with));
  }
  const double reference = median(times[0]);
  const double gbp = median(times[1]);
  return {{"ratio", reference / gbp}, {"openssl_ms", 1e3 * reference}, {"gbp_ms", 1e3 * gbp}};
}

// A mebibyte in records of 16 KiB, with gbp on both sides.
Counters transfer_parity(const std::string& backend) {
  const Library reference;
  const auto provider = warm_provider(backend, {"x25519_derive"});
  const support::Key key = support::generate(support::key_generator(reference, "EC", "P-256"));
  const auto transfer_in = [&](const Library& library) {
    const std::shared_ptr server = support::server_context(library, reference, key, "X25519");
    const std::shared_ptr client = support::client_context(library, "X25519");
    const auto connection = std::make_shared<support::Connection>(client.get(), server.get(),
                                                                  support::Waking::descriptor);
    connection->buffer_size = 32U << 10;
    support::shake_hands(std::array{connection.get()});
    return [connection] {
      for (int i = 0; i < 64; ++i) verify(connection->transfer(16U << 10), "data was lost");
    };
  };
  return take_turns(101, transfer_in(reference), transfer_in(*provider));
}

// Runs `openssl`, as found on the path, under a configuration of its own.
class Command {
 public:
  Command(const std::string& arguments, const std::string& configuration)
      : file_{::memfd_create("openssl.cnf", 0)},
        setting_{"OPENSSL_CONF=/proc/self/fd/" + std::to_string(file_)} {
    verify(::write(file_, configuration.data(), configuration.size()) > 0, "cannot write a file");
    std::istringstream text{"openssl " + arguments};
    for (std::string word; text >> word;) words_.push_back(word);
    ::posix_spawn_file_actions_init(&silence_);
    ::posix_spawn_file_actions_addopen(&silence_, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  }
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  ~Command() {
    ::posix_spawn_file_actions_destroy(&silence_);
    ::close(file_);
  }

  [[nodiscard]] std::string configuration() const {
    return setting_.substr(setting_.find('=') + 1);
  }

  void operator()() {
    std::vector<char*> arguments;
    arguments.reserve(words_.size() + 1);
    for (std::string& word : words_) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    std::vector<char*> environment{setting_.data()};
    for (char** entry = environ; *entry != nullptr; ++entry) environment.push_back(*entry);
    environment.push_back(nullptr);
    pid_t child = 0;
    int status = -1;
    if (::posix_spawnp(&child, "openssl", &silence_, nullptr, arguments.data(),
                       environment.data()) == 0) {
      ::waitpid(child, &status, 0);
    }
    verify(status == 0, "the openssl command failed");
  }

 private:
  int file_;
  std::string setting_;
  std::vector<std::string> words_;
  posix_spawn_file_actions_t silence_{};
};

Counters command_parity(const std::string& arguments) {
  const std::string plain =
      "openssl_conf = init\nconfig_diagnostics = 1\n[init]\nproviders = all\n[all]\n"
      "default = plain\n[plain]\nactivate = 1\n";
  Command without{arguments, plain};
  Command with{arguments,
               plain + "[all]\ngbp = gbp\n[gbp]\nactivate = 1\nmodule = " +
                   support::provider_module().string() +
                   "\n[init]\nalg_section = use\n[use]\ndefault_properties = ?provider=gbp\n"};
  verify(Library::configured_by(with.configuration(), {}).has_gbp(), "gbp does not load");
  return take_turns(41, std::ref(without), std::ref(with));
}

}  // namespace

void add_parity(const std::string& backend) {
  const bool has_mlkem = support::has_mlkem(Library{});
  for (const support::Steps& steps : support::all_steps()) {
    if (steps.is_kem && !has_mlkem) continue;
    const std::string name = "parity/" + std::string{steps.operation} + "/" + backend;
    const auto add_load = [&](const char* variant, const support::Load& load) {
      add_counted(name + variant + "/jobs:" + std::to_string(load.jobs),
                  [=] { return operation_parity(backend, steps, load); });
    };
    for (const unsigned jobs : {0U, 1U, 2U, 8U, 64U, 1000U}) add_load("", {.jobs = jobs});
    if (steps.operation != "x25519_derive" && steps.operation != "rsa2048_private") continue;
    // As a server has it: no core is left over for gbp's workers.
    for (const unsigned jobs : {1U, 2U, 8U, 32U}) {
      add_load("/all_cores",
               {.threads = support::all_cores(), .jobs = jobs, .by_descriptor = true});
    }
  }
  add_counted("parity/transfer/" + backend, [=] { return transfer_parity(backend); });
  add_counted("parity/command/dgst", [] { return command_parity("dgst -sha256 /dev/null"); });
  add_counted("parity/command/genpkey", [] { return command_parity("genpkey -algorithm X25519"); });
  add_counted("parity/command/req", [] {
    return command_parity(
        "req -x509 -newkey ed25519 -noenc -keyout /dev/stdout -subj /CN=example -batch");
  });
}

}  // namespace gbp::bench
