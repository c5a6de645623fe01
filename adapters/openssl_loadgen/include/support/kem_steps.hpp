// The steps of ML-KEM and its hybrids. `type` is OpenSSL's name for the type of key. cpu_library()
// is the reference that checks each decapsulation, and one key or encapsulation in 4,096.
#pragma once

#include <memory>

#include "support/load.hpp"

namespace gbp::support {

// A library that computes ML-KEM on the CPU: unmodified OpenSSL if it has ML-KEM, and otherwise
// gbp's CPU path. Loading gbp sets environment variables, which is unsafe once a back end has
// threads. So call this before any starts, and keep the result, which later calls then share.
std::shared_ptr<const Library> cpu_library();

MakeStep kem_keygen(const Library& library, const char* type);
MakeStep kem_encaps(const Library& library, const char* type);
MakeStep kem_decaps(const Library& library, const char* type);

}  // namespace gbp::support
