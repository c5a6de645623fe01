// Making, importing and using keys through OpenSSL's EVP interface.
#pragma once

#include <cstdint>
#include <span>

#include "gbp/ops/p256.hpp"
#include "gbp/ops/p384.hpp"
#include "support/library.hpp"

namespace gbp::support {

using ByteView = std::span<const std::uint8_t>;

bool has_mlkem(const Library& library);
bool has_mldsa(const Library& library);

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

// Imports the halves that are not empty, on P-256 or P-384 as their sizes say. The result is null
// if OpenSSL refuses the key.
Key import_ec_key(const Library& library, ByteView mine, ByteView point);
void export_ec_key(const Key& key, std::span<std::uint8_t> mine, std::span<std::uint8_t> point);

template <class KeyPair>
KeyPair export_ec_key(const Key& key) {
  KeyPair pair{};
  export_ec_key(key, pair.private_key, pair.public_key);
  return pair;
}

// A context that is ready for EVP_PKEY_derive.
KeyContext exchange(const Library& library, const Key& mine, const Key& theirs);
// Whether the exchange gave a secret of exactly that size. The reason for a failure stays in the
// error queue.
bool derive_into(const KeyContext& exchange, std::span<std::uint8_t> secret);

// Contexts that are ready for EVP_PKEY_sign and EVP_PKEY_verify.
KeyContext digest_signer(const Library& library, const Key& key);
KeyContext digest_verifier(const Library& library, const Key& key);

// Contexts that are ready for EVP_DigestSign and EVP_DigestVerify.
DigestContext one_shot_signer(const Library& library, const Key& key);
DigestContext one_shot_verifier(const Library& library, const Key& key);

p256::Digest sha256(ByteView message);

}  // namespace gbp::support
