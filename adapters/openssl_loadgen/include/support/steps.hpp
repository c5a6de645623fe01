// Each operation as a step of a load, on contexts that are reused. Signatures cover 130 bytes, as a
// TLS 1.3 server's do, and ECDSA and RSA steps hash them. RSA's are PSS with SHA-256. Results are
// compared with the default provider's, except that it verifies just one ECDSA, RSA or ML-DSA
// signature in 16,384 and that a generated key need only exist. kem_steps.hpp has the KEMs' checks.
#pragma once

#include <span>
#include <string_view>

#include "support/load.hpp"

namespace gbp::support {

struct Steps {
  std::string_view operation;  // as the counters name it
  MakeStep (*in)(const Library& library);
  bool slow = false;  // takes milliseconds on the host back end, where many jobs would take minutes
  bool is_kem = false;  // which OpenSSL 3.0 lacks
};

// Of ML-KEM, these have only the set that browsers use. They have ML-DSA-65 if this OpenSSL does.
std::span<const Steps> all_steps();
std::span<const Steps> other_mlkem_steps() noexcept;

}  // namespace gbp::support
