// RSA through OpenSSL's EVP interface.
#pragma once

#include <cstdint>
#include <vector>

#include "support/rsa_keys.hpp"

namespace gbp::support {

// x^e modulo n, as long as n, for any e. Empty unless x is below n.
std::vector<std::uint8_t> raise_to_e(const RsaNumbers& numbers, ByteView x);

std::vector<std::uint8_t> sign(const Library& library, const Key& key, const sha::Digest& digest,
                               const rsa::Padding& padding);
bool verifies(const Library& library, const Key& key, const sha::Digest& digest,
              const rsa::Padding& padding, ByteView signature);

// OpenSSL's name for the hash.
const char* name_of(sha::Hash hash);

}  // namespace gbp::support
