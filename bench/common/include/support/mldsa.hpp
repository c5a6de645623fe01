// ML-DSA through OpenSSL's EVP interface, which has it from 3.5 on. `set` is 44, 65 or 87.
#pragma once

#include <cstdint>
#include <vector>

#include "support/seeded_keys.hpp"

namespace gbp::support {

Key mldsa_from_seed(const Library& library, int set, ByteView seed);

// With 32 bytes of `randomness`. Throws std::runtime_error.
std::vector<std::uint8_t> mldsa_signature(const Library& library, const Key& key, ByteView message,
                                          ByteView context, ByteView randomness);

bool mldsa_verifies(const Library& library, int set, ByteView public_key, ByteView message,
                    ByteView context, ByteView signature);

}  // namespace gbp::support
