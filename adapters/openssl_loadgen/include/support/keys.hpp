// What every kind of key needs of OpenSSL's EVP interface.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "support/library.hpp"

namespace gbp::support {

using ByteView = std::span<const std::uint8_t>;

// A context that is ready for EVP_PKEY_keygen.
KeyContext key_generator(const Library& library, const char* type = "X25519",
                         const char* group = nullptr);
// Null on failure.
Key generate(const KeyContext& generator);

// Makes an ML-KEM or ML-DSA key from its seed. Throws std::runtime_error.
Key key_from_seed(const Library& library, const char* type, ByteView seed);
// The expanded private key of such a key.
std::vector<std::uint8_t> expanded_form(const Key& key);

// The parameter points into `bytes`, which must outlive it.
OSSL_PARAM string_parameter(const char* name, ByteView bytes);

// For the types whose keys are plain strings, such as X25519 and ED25519.
Key import_raw_private(const Library& library, const char* type, ByteView bytes);
Key import_raw_public(const Library& library, const char* type, ByteView bytes);
void export_raw(const Key& key, std::span<std::uint8_t> private_key,
                std::span<std::uint8_t> public_key);

// A context that is ready for EVP_PKEY_derive.
KeyContext exchange(const Library& library, const Key& mine, const Key& theirs);
// Whether the exchange gave a secret of exactly that size. The reason for a failure stays in the
// error queue.
bool derive_into(const KeyContext& exchange, std::span<std::uint8_t> secret);

}  // namespace gbp::support
