// What a process that has used the provider heavily costs once the load is gone.

#include <unistd.h>

#include <chrono>
#include <fstream>
#include <span>
#include <sstream>
#include <string>
#include <thread>

#include "gbp/options.hpp"
#include "harness.hpp"
#include "machine.hpp"
#include "support/steps.hpp"

#ifdef GBP_WITH_CUDA
#include <cuda_runtime_api.h>
#endif

namespace gbp::bench {
namespace {

// In MiB.
struct Footprint {
  double own = 0;     // the resident part of all wipe-on-fork mappings: staging, slots and stock
  double pinned = 0;  // of those, what the driver says it has pinned
  double driver = 0;  // the resident part of the driver's shared mappings
};

std::size_t pinned_bytes([[maybe_unused]] std::span<const char> mapping) {
  std::size_t pinned = 0;
#ifdef GBP_WITH_CUDA
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  for (std::size_t offset = 0; offset < mapping.size(); offset += page) {
    cudaPointerAttributes found{};
    if (cudaPointerGetAttributes(&found, &mapping[offset]) != cudaSuccess) break;
    if (found.type == cudaMemoryTypeHost) pinned += page;
  }
#endif
  return pinned;
}

Footprint read_footprint() {
  Footprint total;
  std::ifstream maps{"/proc/self/smaps"};
  bool drivers = false;
  double resident = 0;
  void* first = nullptr;
  void* last = nullptr;
  for (std::string line; std::getline(maps, line);) {
    std::istringstream fields{line};
    std::string key;
    double kibibytes = 0;
    fields >> key >> kibibytes;
    if (!key.ends_with(':')) {
      char dash = 0;
      std::istringstream{key} >> first >> dash >> last;
      drivers = line.find("/dev/nvidia") != std::string::npos ||
                line.find("/dev/zero") != std::string::npos;
    }
    if (key == "Rss:") resident = kibibytes / 1024;
    if (key == "Rss:" && drivers) total.driver += resident;
    if (key == "VmFlags:" && line.find(" wf") != std::string::npos) {
      const std::span mapping{static_cast<const char*>(first), static_cast<const char*>(last)};
      total.own += resident;
      total.pinned += static_cast<double>(pinned_bytes(mapping)) / mebibyte;
    }
  }
  return total;
}

Counters after_load(const Machine& machine) {
  const support::Library library{
      {{"GBP_BACKEND", machine.backend_name()}, {"GBP_OFFLOAD", "always"}}};
  for (const support::Steps& steps : support::all_steps()) {
    const unsigned on_host = steps.slow ? 2 : 16;
    support::measure(
        {support::all_cores(), machine.has_card ? 1024 : on_host, std::chrono::milliseconds{200}},
        steps.in(library));
  }
  std::this_thread::sleep_for(Options{}.linger + std::chrono::milliseconds{500});

  const double before = cpu_seconds();
  const double seconds = seconds_of([] { std::this_thread::sleep_for(std::chrono::seconds{1}); });
  const double percent = 100 * (cpu_seconds() - before) / seconds;
  const Footprint footprint = read_footprint();
  verify(percent < 1, "an idle process uses 1% of a core or more");
  verify(footprint.pinned > 0 || !machine.has_card, "the pinned staging was not found");
  verify(footprint.own <= 64, "an idle process keeps more than 64 MiB");
  return {{"core_percent", percent},
          {"own_MiB", footprint.own},
          {"pinned_MiB", footprint.pinned},
          {"driver_MiB", footprint.driver}};
}

}  // namespace

void add_idle(const Machine& machine) {
  add_counted("idle/provider/" + machine.backend_name(),
              [&machine] { return after_load(machine); });
}

}  // namespace gbp::bench
