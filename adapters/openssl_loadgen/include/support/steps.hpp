// Each operation as a step of a load, on contexts that are reused. Signatures cover 130 bytes, as a
// TLS 1.3 server's do. The ECDSA and RSA steps hash those bytes, and RSA uses PSS with SHA-256.
// Every result is compared with unmodified OpenSSL's, with two exceptions: OpenSSL verifies only
// one ECDSA, RSA or ML-DSA signature in 16,384, and a generated key need only exist. kem_steps.hpp
// describes the checks of the KEMs.
#pragma once

#include <span>
#include <string_view>

#include "support/load.hpp"

namespace gbp::support {

struct Steps {
  std::string_view operation;  // as the counters name it
  MakeStep (*in)(const Library& library);
  bool slow = false;  // takes milliseconds on the host back end, where many jobs would take minutes
  bool is_kem = false;  // OpenSSL 3.0 lacks it, so the baseline is cpu_library()
};

// The operations that `gbp speed` measures. They include ML-KEM-768, which browsers use, and
// ML-DSA-65 if this OpenSSL has it. The second list has the other sets of ML-KEM.
std::span<const Steps> all_steps();
std::span<const Steps> other_mlkem_steps() noexcept;

}  // namespace gbp::support
