#include <benchmark/benchmark.h>
#include <openssl/crypto.h>

#include <exception>
#include <iostream>

#include "harness.hpp"
#include "machine.hpp"
#include "serving.hpp"

int main(int argc, char** argv) {
  try {
    benchmark::Initialize(&argc, argv);
    if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
    gbp::bench::Machine machine;
    benchmark::AddCustomContext("gpu", machine.description());
    benchmark::AddCustomContext("openssl", OpenSSL_version(OPENSSL_VERSION));
    gbp::bench::add_x25519(machine);
    gbp::bench::add_p256(machine);
    gbp::bench::add_ed25519(machine);
    gbp::bench::add_rsa(machine);
    gbp::bench::add_mlkem(machine);
    gbp::bench::add_mldsa(machine);
    gbp::bench::add_sha(machine);
    gbp::bench::add_aes(machine);
    gbp::bench::add_provider(machine);
    gbp::bench::add_handshakes(machine.backend_name());
    gbp::bench::add_parity(machine.backend_name());
    gbp::bench::add_overflow(machine);
    gbp::bench::add_open_loop(machine.backend_name());
    gbp::bench::add_daemon(machine);
    gbp::bench::add_idle(machine);
    benchmark::RunSpecifiedBenchmarks();
    benchmark::Shutdown();
    return gbp::bench::any_failed ? 1 : 0;
  } catch (const std::exception& error) {
    std::cerr << "gbp_bench: " << error.what() << '\n';
    return 1;
  }
}
