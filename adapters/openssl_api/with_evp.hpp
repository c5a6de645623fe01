// Signing and verifying by OpenSSL alone, on the calling thread, and ECDSA's two encodings.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "gbp/openssl/signer.hpp"

namespace gbp::openssl::detail {

Status compute(const KeyAndMessage& request, Signature& signature) noexcept;
Status compute(const Claim& claim, Nothing& verified) noexcept;

// Hashes with OpenSSL's code if the message is long enough to repay setting that up.
sha::Digest digest_of(sha::Hash hash, BytesView message);

// `raw` is r and then s, of equal sizes. Throws std::bad_alloc.
Signature to_der(BytesView raw);
// False unless `der` is the one DER encoding of two numbers that fit `raw`.
bool to_raw(BytesView der, std::span<std::uint8_t> raw);

}  // namespace gbp::openssl::detail
