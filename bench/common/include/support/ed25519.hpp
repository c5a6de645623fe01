// Ed25519 through OpenSSL's EVP interface.
#pragma once

#include "gbp/ops/ed25519.hpp"
#include "support/keys.hpp"

namespace gbp::support {

Key import_key(const Library& library, const ed25519::PrivateKey& bytes);
Key import_key(const Library& library, const ed25519::PublicKey& bytes);
// The public key that OpenSSL computes.
ed25519::PublicKey public_key(const Library& library, const ed25519::PrivateKey& seed);

ed25519::Signature sign(const Library& library, const ed25519::PrivateKey& seed, ByteView message);
// Leaves the error queue empty.
bool verifies(const Library& library, const ed25519::Claim& claim);

}  // namespace gbp::support
