// ML-KEM through EVP, for a library that has it. `set` is 512, 768 or 1024.
#pragma once

#include <cstdint>
#include <vector>

#include "support/seeded_keys.hpp"

namespace gbp::support {

Key mlkem_from_seed(const Library& library, int set, ByteView seed);
// Null if the library refuses the key.
Key mlkem_from_public(const Library& library, int set, ByteView public_key);

// The ciphertext and then the secret.
std::vector<std::uint8_t> encapsulation_of(const Library& library, const Key& key,
                                           ByteView message);
std::vector<std::uint8_t> decapsulation_of(const Library& library, const Key& key,
                                           ByteView ciphertext);

}  // namespace gbp::support
