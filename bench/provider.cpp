// The provider through EVP, and unmodified OpenSSL beside it.

#include <array>
#include <chrono>
#include <initializer_list>
#include <memory>
#include <string>
#include <utility>

#include "harness.hpp"
#include "machine.hpp"
#include "support/mlkem.hpp"
#include "support/steps.hpp"

namespace gbp::bench {
namespace {

// The sets of ML-KEM that `gbp speed` leaves out.
constexpr const char* ml_kem_512 = "ML-KEM-512";
constexpr const char* ml_kem_1024 = "ML-KEM-1024";
constexpr std::array other_mlkem_steps{
    support::kem_steps<support::kem_keygen, ml_kem_512>("mlkem512_keygen"),
    support::kem_steps<support::kem_encaps, ml_kem_512>("mlkem512_encaps"),
    support::kem_steps<support::kem_decaps, ml_kem_512>("mlkem512_decaps"),
    support::kem_steps<support::kem_keygen, ml_kem_1024>("mlkem1024_keygen"),
    support::kem_steps<support::kem_encaps, ml_kem_1024>("mlkem1024_encaps"),
    support::kem_steps<support::kem_decaps, ml_kem_1024>("mlkem1024_decaps"),
};

// With no settings, OpenSSL on its own.
void add_evp(const std::string& kind, const support::Steps& steps,
             const support::Library::Settings& settings, unsigned threads, unsigned jobs) {
  const std::string backend = settings.empty() ? "" : "/" + settings.at("GBP_BACKEND");
  const std::string load = "/callers:" + std::to_string(threads) + "/jobs:" + std::to_string(jobs);
  add(kind + "/" + std::string{steps.operation} + backend + load, 1, [=]() -> Trial {
    const auto library = settings.empty() ? std::make_shared<support::Library>()
                                          : std::make_shared<support::Library>(settings);
    // The steps hold keys of the library, so they must end first.
    const auto both = std::make_shared<std::pair<decltype(library), support::MakeStep>>(
        library, steps.in(*library));
    return [=] {
      return support::measure({threads, jobs, std::chrono::milliseconds{300}}, both->second);
    };
  });
}

void add_unmodified_openssl(const support::Steps& steps) {
  add_evp("openssl1", steps, {}, 1, 0);
  add_evp("openssl", steps, {}, support::all_cores(), 0);
}

// That is gbp's own ML-KEM under OpenSSL 3.0, and OpenSSL's under 3.5.
void add_cpu_path(const support::Steps& steps) {
  add_evp("cpu1", steps, {{"GBP_BACKEND", "none"}}, 1, 0);
}

}  // namespace

void add_provider(const Machine& machine) {
  const support::Library::Settings offloaded{
      {"GBP_BACKEND", machine.backend_name()}, {"GBP_OFFLOAD", "always"}, {"GBP_FALLBACK", "no"}};
  const unsigned cores = support::all_cores();
  const unsigned callers = cores - cores / 4;  // workers need cores too
  const auto add_offloaded = [&](const char* kind, const support::Steps& steps, unsigned threads,
                                 std::initializer_list<unsigned> jobs_on_card) {
    for (const unsigned jobs : jobs_on_card) {
      const unsigned on_host = steps.slow ? 2 : jobs / 32;
      add_evp(kind, steps, offloaded, threads, machine.has_card ? jobs : on_host);
    }
  };

  for (const support::Steps& steps : support::all_steps()) {
    const bool is_keygen = steps.operation.ends_with("keygen");
    if (steps.operation == "x25519_derive") add_offloaded("evp1", steps, 1, {640, 768, 1024});
    if (steps.is_kem) {
      // A worker copies kilobytes for each request, so the workers need half of the cores. Keys
      // come from stock, and their jobs seldom pause.
      if (is_keygen) add_offloaded("evp", steps, callers, {32});
      if (!is_keygen) add_offloaded("evp", steps, cores - cores / 2, {128, 256, 512, 1024});
      add_cpu_path(steps);
      if (support::has_mlkem(support::Library{})) add_unmodified_openssl(steps);
    } else if (!is_keygen) {
      add_offloaded("evp", steps, callers, {1024});
      add_unmodified_openssl(steps);
    }
  }
  for (const support::Steps& steps : other_mlkem_steps) add_cpu_path(steps);
}

}  // namespace gbp::bench
