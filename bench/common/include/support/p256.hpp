// P-256 through OpenSSL's EVP interface.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "support/keys.hpp"

namespace gbp::support {

// Null if OpenSSL refuses the key. A private key gets no public half.
Key import_key(const Library& library, const p256::PrivateKey& bytes);
Key import_key(const Library& library, const p256::PublicKey& bytes);

std::vector<std::uint8_t> to_der(const p256::Signature& signature);

// These leave the error queue empty.
bool is_pair(const Library& library, const p256::PrivateKey& mine, const p256::PublicKey& claimed);
std::optional<p256::SharedSecret> derive(const Library& library, const p256::Exchange& keys);
bool verifies(const Library& library, const p256::Claim& claim);

}  // namespace gbp::support
