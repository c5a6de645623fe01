// X25519 through OpenSSL's EVP interface.
#pragma once

#include <optional>

#include "gbp/ops/x25519.hpp"
#include "support/library.hpp"

namespace gbp::support {

// A context that is ready for EVP_PKEY_keygen.
KeyContext key_generator(const Library& library);
// Null on failure.
Key generate(const KeyContext& generator);

Key import_key(const Library& library, const x25519::PrivateKey& bytes);
Key import_key(const Library& library, const x25519::PublicKey& bytes);
x25519::KeyPair export_key(const Key& key);
// Whether OpenSSL computes `claimed` as the public key of `mine`.
bool is_pair(const Library& library, const x25519::PrivateKey& mine,
             const x25519::PublicKey& claimed);

// A context that is ready for EVP_PKEY_derive.
KeyContext exchange(const Library& library, const Key& mine, const Key& theirs);
// Empty on failure, with the reason left in OpenSSL's error queue.
std::optional<x25519::SharedSecret> derive(const KeyContext& exchange);

// All of the above for one pair of raw keys. Leaves the error queue empty.
std::optional<x25519::SharedSecret> derive(const Library& library, const x25519::Exchange& keys);

}  // namespace gbp::support
