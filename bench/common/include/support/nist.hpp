// P-256 and P-384 through OpenSSL's EVP interface.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "support/keys.hpp"

namespace gbp::support {

// Null if OpenSSL refuses the key. A private key gets no public half.
Key import_key(const Library& library, const p256::PrivateKey& bytes);
Key import_key(const Library& library, const p256::PublicKey& bytes);

// From r and then s.
std::vector<std::uint8_t> to_der(ByteView signature);

// These leave the error queue empty.
bool is_pair(const Library& library, const p256::PrivateKey& mine, const p256::PublicKey& claimed);
bool is_pair(const Library& library, const p384::PrivateKey& mine, const p384::PublicKey& claimed);
std::optional<p256::SharedSecret> derive(const Library& library, const p256::Exchange& keys);
std::optional<p384::SharedSecret> derive(const Library& library, const p384::Exchange& keys);
bool verifies(const Library& library, const p256::Claim& claim);
bool verifies(const Library& library, const p384::Claim& claim);

}  // namespace gbp::support
