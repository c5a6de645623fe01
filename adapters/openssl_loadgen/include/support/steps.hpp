// Each operation as a step of a load, on contexts that are reused. Signatures cover 130 bytes, as a
// TLS 1.3 server's do. The ECDSA and RSA steps hash those bytes, and RSA uses PSS with SHA-256.
// Every result is compared with unmodified OpenSSL's, with two exceptions: OpenSSL verifies only
// one ECDSA, RSA or ML-DSA signature in 16,384, and a generated key need only exist. The KEMs'
// checks are described below.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "support/load.hpp"

namespace gbp::support {

struct Steps {
  std::string_view operation;  // as the counters name it
  MakeStep (*in)(const Library& library);
  bool slow = false;  // takes milliseconds on the host back end, where many jobs would take minutes
  bool is_kem = false;  // OpenSSL 3.0 lacks it, so the baseline is cpu_library()
};

// The operations that `gbp speed` measures. They include ML-KEM-768, which browsers use, and
// ML-DSA-65 if this OpenSSL has it.
std::span<const Steps> all_steps();

// A library that computes ML-KEM on the CPU: unmodified OpenSSL if it has ML-KEM, and otherwise
// gbp's CPU path. Loading gbp sets environment variables, which is unsafe once a back end has
// threads. So call this before any starts, and keep the result, which later calls then share.
std::shared_ptr<const Library> cpu_library();

// The steps of ML-KEM and its hybrids. `type` is OpenSSL's name for the type of key. cpu_library()
// is the reference that checks each decapsulation, and one key or encapsulation in 4,096.
MakeStep kem_keygen(const Library& library, const char* type);
MakeStep kem_encaps(const Library& library, const char* type);
MakeStep kem_decaps(const Library& library, const char* type);

template <MakeStep (*Make)(const Library&, const char*), const char* const& Type>
constexpr Steps kem_steps(std::string_view operation) {
  return {.operation = operation,
          .in = [](const Library& library) { return Make(library, Type); },
          .is_kem = true};
}

// Moves a value into a shared pointer, because a Step must be copyable and OpenSSL's handles are
// not.
template <class T>
std::shared_ptr<T> share(T owned) {
  return std::make_shared<T>(std::move(owned));
}

// Makes 256 test cases with make_case(reference), where `reference` is unmodified OpenSSL. Each
// loop of the load then gets the step that make_loop() makes of the next case in turn.
template <class MakeCase, class MakeLoop>
MakeStep steps_over_cases(const MakeCase& make_case, const MakeLoop& make_loop) {
  const Library reference;
  const auto cases = std::make_shared<std::vector<decltype(make_case(reference))>>();
  while (cases->size() < 256) cases->push_back(make_case(reference));
  return [cases, make_loop, next = std::make_shared<std::atomic<std::size_t>>(0)]() -> Step {
    return make_loop((*cases)[next->fetch_add(1) % cases->size()]);
  };
}

}  // namespace gbp::support
