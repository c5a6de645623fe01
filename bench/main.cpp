#include <benchmark/benchmark.h>
#include <openssl/crypto.h>

#include <algorithm>
#include <exception>
#include <fstream>
#include <iostream>
#include <span>
#include <string>
#include <string_view>

#include "harness.hpp"
#include "machine.hpp"
#include "serving.hpp"

namespace {

std::string processor_name() {
  constexpr std::string_view key = "model name\t: ";
  std::ifstream facts{"/proc/cpuinfo"};
  for (std::string line; std::getline(facts, line);) {
    if (line.starts_with(key)) return line.substr(key.size());
  }
  return "unknown";
}

// What scripts/figures.py needs to know about a run.
void describe(gbp::bench::Machine& machine) {
  benchmark::AddCustomContext("gpu", machine.description());
  benchmark::AddCustomContext("cpu", processor_name());
  benchmark::AddCustomContext("openssl", OpenSSL_version(OPENSSL_VERSION));
}

}  // namespace

int main(int argc, char** argv) {
  try {
    // --list_card_rows names the rows of a machine with a card, on any machine.
    const std::span arguments{argv, static_cast<std::size_t>(argc)};
    const auto listing = std::ranges::find(arguments, std::string_view{"--list_card_rows"});
    std::string list_only = "--benchmark_list_tests=true";
    if (listing != arguments.end()) *listing = list_only.data();

    benchmark::Initialize(&argc, argv);
    if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
    gbp::bench::Machine machine{listing != arguments.end()};
    describe(machine);
    gbp::bench::add_x25519(machine);
    gbp::bench::add_nist(machine);
    gbp::bench::add_ed25519(machine);
    gbp::bench::add_rsa(machine);
    gbp::bench::add_mlkem(machine);
    gbp::bench::add_mldsa(machine);
    gbp::bench::add_sha(machine);
    gbp::bench::add_signer(machine);
    gbp::bench::add_aes(machine);
    gbp::bench::add_provider(machine);
    gbp::bench::add_handshakes(machine.backend_name());
    gbp::bench::add_parity(machine.backend_name());
    gbp::bench::add_overflow(machine);
    gbp::bench::add_open_loop(machine.backend_name());
    gbp::bench::add_daemon(machine);
#ifdef GBP_WITH_REMOTE
    gbp::bench::add_remote(machine);
#endif
    gbp::bench::add_idle(machine);
    benchmark::RunSpecifiedBenchmarks();
    benchmark::Shutdown();
    return gbp::bench::any_failed ? 1 : 0;
  } catch (const std::exception& error) {
    std::cerr << "gbp_bench: " << error.what() << '\n';
    return 1;
  }
}
