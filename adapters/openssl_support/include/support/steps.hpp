// Each operation as a step of a load, on contexts that are reused. Signatures cover 130 bytes, as a
// TLS 1.3 server's do, and ECDSA steps hash them. Results are compared with the default provider's,
// except that it verifies just one ECDSA signature in 16,384 and that a generated key need only
// exist.
#pragma once

#include <span>
#include <string_view>

#include "support/load.hpp"

namespace gbp::support {

struct Steps {
  std::string_view operation;  // as the counters name it
  MakeStep (*in)(const Library& library);
};

std::span<const Steps> all_steps() noexcept;

// Throws std::out_of_range for an unknown operation.
MakeStep steps_of(std::string_view operation, const Library& library);

}  // namespace gbp::support
