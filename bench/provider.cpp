// The provider through EVP, and stock OpenSSL beside it.

#include <chrono>
#include <memory>
#include <string>
#include <utility>

#include "harness.hpp"
#include "machine.hpp"
#include "support/steps.hpp"

namespace gbp::bench {
namespace {

// With no settings, OpenSSL on its own.
void add_evp(const std::string& kind, const std::string& operation,
             const support::Library::Settings& settings, unsigned threads, unsigned jobs) {
  const std::string backend = settings.empty() ? "" : "/" + settings.at("GBP_BACKEND");
  const std::string load = "/callers:" + std::to_string(threads) + "/jobs:" + std::to_string(jobs);
  add(kind + "/" + operation + backend + load, 1, [=]() -> Trial {
    const auto library = settings.empty() ? std::make_shared<support::Library>()
                                          : std::make_shared<support::Library>(settings);
    // The steps hold keys of the library, so they must end first.
    const auto both = std::make_shared<std::pair<decltype(library), support::MakeStep>>(
        library, support::steps_of(operation, *library));
    return [=] {
      return support::measure({threads, jobs, std::chrono::milliseconds{300}}, both->second);
    };
  });
}

}  // namespace

void add_provider(const Machine& machine) {
  const support::Library::Settings offloaded{
      {"GBP_BACKEND", machine.backend_name()}, {"GBP_OFFLOAD", "always"}, {"GBP_FALLBACK", "no"}};
  const unsigned cores = support::all_cores();
  const auto jobs = [&](unsigned on_card) { return machine.has_card ? on_card : on_card / 32; };

  for (const unsigned count : {640U, 768U, 1024U})
    add_evp("evp1", "x25519_derive", offloaded, 1, jobs(count));
  for (const support::Steps& steps : support::all_steps()) {
    const std::string operation{steps.operation};
    if (operation.ends_with("keygen")) continue;
    const unsigned callers = cores - cores / 4;  // workers need cores too
    add_evp("evp", operation, offloaded, callers, steps.slow && !machine.has_card ? 2 : jobs(1024));
    add_evp("openssl1", operation, {}, 1, 0);
    add_evp("openssl", operation, {}, cores, 0);
  }
}

}  // namespace gbp::bench
