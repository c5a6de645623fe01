// X25519 through OpenSSL's EVP interface.
#pragma once

#include <optional>

#include "gbp/ops/x25519.hpp"
#include "support/keys.hpp"

namespace gbp::support {

Key import_key(const Library& library, const x25519::PrivateKey& bytes);
Key import_key(const Library& library, const x25519::PublicKey& bytes);
x25519::KeyPair export_key(const Key& key);
// Whether OpenSSL computes `claimed` as the public key of `mine`.
bool is_pair(const Library& library, const x25519::PrivateKey& mine,
             const x25519::PublicKey& claimed);

// Empty on failure, with the reason left in OpenSSL's error queue.
std::optional<x25519::SharedSecret> derive(const KeyContext& exchange);

// All of the above for one pair of raw keys. Leaves the error queue empty.
std::optional<x25519::SharedSecret> derive(const Library& library, const x25519::Exchange& keys);

}  // namespace gbp::support
