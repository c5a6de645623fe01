#include <algorithm>
#include <cstdlib>
#include <iomanip>
#include <iostream>
#include <memory>
#include <stdexcept>

#include "commands.hpp"
#include "support/kem_steps.hpp"
#include "support/keys.hpp"
#include "support/mlkem.hpp"
#include "support/steps.hpp"

namespace gbp::cli {
namespace {

using support::Library;

// Null if the back end does not start; the provider has then said why.
std::unique_ptr<Library> start(const std::string& backend) {
  auto library = std::make_unique<Library>(Library::Settings{
      {"GBP_BACKEND", backend}, {"GBP_OFFLOAD", "always"}, {"GBP_FALLBACK", "yes"}});
  support::generate(support::key_generator(*library));
  return library->parameter("backend") == "none" ? nullptr : std::move(library);
}

std::unique_ptr<Library> start_best(std::string backend) {
  if (backend.empty()) {
    const char* configured = ::secure_getenv("GBP_BACKEND");
    backend = configured != nullptr && *configured != '\0' ? configured : "auto";
  }
  auto library = start(backend);
  if (!library && backend == "auto") {
    std::cout
        << "No GPU is available, so this measures the host back end. That runs the GPU's code\n"
           "on the CPU, for testing, and is slower than OpenSSL.\n\n";
    library = start("host");
  }
  if (!library) throw std::runtime_error{"there is nothing to measure with backend = " + backend};
  return library;
}

}  // namespace

int speed(const SpeedOptions& options) {
  const Library stock;
  const auto kem_on_cpu = support::cpu_library();
  const auto offloaded = start_best(options.backend);
  const unsigned threads = options.threads != 0 ? options.threads : support::all_cores();
  const std::chrono::duration<double> duration{options.seconds};

  std::cout << "Back end: " << offloaded->parameter("backend") << '\n'
            << "Library:  " << OpenSSL_version(OPENSSL_VERSION) << '\n'
            << "Load:     " << threads << (threads == 1 ? " thread" : " threads")
            << " through EVP; with gbp, " << options.jobs << " asynchronous jobs on each\n\n";

  const auto row = [](std::string_view name, auto without, auto with, auto ratio) {
    std::cout << std::left << std::setw(22) << name << std::right << std::fixed
              << std::setprecision(0) << std::setw(14) << without << std::setw(14) << with
              << std::setprecision(2) << std::setw(10) << ratio << '\n'
              << std::flush;
  };
  row("operation", "stock/s", "gbp/s", "ratio");
  const bool on_host = offloaded->parameter("backend").starts_with("host");
  for (const auto& [name, make_steps, slow, is_kem] : support::all_steps()) {
    const unsigned jobs = slow && on_host ? std::min(options.jobs, 2U) : options.jobs;
    const Library& baseline = is_kem ? *kem_on_cpu : stock;
    const double without = support::measure({threads, 0, duration}, make_steps(baseline)).rate();
    const support::MakeStep steps = make_steps(*offloaded);
    support::measure({threads, jobs, duration / 5}, steps);  // opens the channels
    const double with = support::measure({threads, jobs, duration}, steps).rate();
    if (offloaded->count(name, "cpu") != 0) {
      throw std::runtime_error{"the back end failed during the measurement"};
    }
    row(name, without, with, with / without);
  }
  if (!support::has_mlkem(stock)) {
    std::cout << "\nThis OpenSSL has no ML-KEM, so for that the stock column is gbp's CPU path.\n";
  }
  return 0;
}

}  // namespace gbp::cli
