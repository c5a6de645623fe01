// The steps of ML-KEM and its hybrids, whose `type` of key is OpenSSL's name for them.
// cpu_library() judges each decapsulation, and one key or encapsulation in 4,096.
#pragma once

#include <memory>

#include "support/load.hpp"

namespace gbp::support {

// The default provider alone if it has ML-KEM, and otherwise with gbp's CPU path. Loading that
// changes the environment, so hold one from before any back end starts: later calls share it.
std::shared_ptr<const Library> cpu_library();

MakeStep kem_keygen(const Library& library, const char* type);
MakeStep kem_encaps(const Library& library, const char* type);
MakeStep kem_decaps(const Library& library, const char* type);

}  // namespace gbp::support
