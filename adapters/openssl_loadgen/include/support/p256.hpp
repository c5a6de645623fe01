// P-256 through OpenSSL's EVP interface.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "gbp/ops/p256.hpp"
#include "support/keys.hpp"

namespace gbp::support {

// Null if OpenSSL refuses the key. A private key gets no public half.
Key import_key(const Library& library, const p256::PrivateKey& bytes);
Key import_key(const Library& library, const p256::PublicKey& bytes);
p256::KeyPair export_p256_key(const Key& key);

// Contexts that are ready for EVP_PKEY_sign and EVP_PKEY_verify.
KeyContext digest_signer(const Library& library, const Key& key);
KeyContext digest_verifier(const Library& library, const Key& key);

std::vector<std::uint8_t> to_der(const p256::Signature& signature);
p256::Digest sha256(ByteView message);

// These leave the error queue empty.
bool is_pair(const Library& library, const p256::PrivateKey& mine, const p256::PublicKey& claimed);
std::optional<p256::SharedSecret> derive(const Library& library, const p256::Exchange& keys);
bool verifies(const Library& library, const p256::Claim& claim);

}  // namespace gbp::support
