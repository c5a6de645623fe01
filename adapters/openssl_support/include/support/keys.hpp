// What every kind of key needs of OpenSSL's EVP interface.
#pragma once

#include <cstdint>
#include <span>

#include "support/library.hpp"

namespace gbp::support {

using ByteView = std::span<const std::uint8_t>;

// A context that is ready for EVP_PKEY_keygen.
KeyContext key_generator(const Library& library, const char* type = "X25519",
                         const char* group = nullptr);
// Null on failure.
Key generate(const KeyContext& generator);

// For the types whose keys are plain strings, such as X25519 and ED25519.
Key import_raw_private(const Library& library, const char* type, ByteView bytes);
Key import_raw_public(const Library& library, const char* type, ByteView bytes);
void export_raw(const Key& key, std::span<std::uint8_t> private_key,
                std::span<std::uint8_t> public_key);

// A context that is ready for EVP_PKEY_derive.
KeyContext exchange(const Library& library, const Key& mine, const Key& theirs);
// Whether it gave a secret of just that size. The reason for a failure stays in the error queue.
bool derive_into(const KeyContext& exchange, std::span<std::uint8_t> secret);

}  // namespace gbp::support
