#pragma once

#include <openssl/core.h>

#include <cstdint>
#include <span>

#include "glue/hash.hpp"

namespace gbp::provider {

// The options that the default provider's context has settled on, with its key's restrictions.
struct RsaOptions {
  int padding = 0;    // RSA_PKCS1_PADDING and so on
  int salt_size = 0;  // or RSA_PSS_SALTLEN_DIGEST and so on
  HashName hash{};
  HashName mask_hash{};
  const char* hash_query = nullptr;  // The properties that choose both hashes.
};

// Makes the block that a private operation signs. Its hashes are looked up once for any number of
// signatures.
class RsaEncoding {
 public:
  RsaEncoding(OSSL_LIB_CTX* library, const RsaOptions& options);

  // Returns false if gbp leaves these options to OpenSSL, or the input does not suit them.
  bool encode(std::span<std::uint8_t> block, std::span<const std::uint8_t> input);

 private:
  bool encode_pss(std::span<std::uint8_t> block, std::span<const std::uint8_t> digest);

  OSSL_LIB_CTX* library_;
  enum class Form : std::uint8_t { unknown, raw, v1_5, pss } form_ = Form::unknown;
  int salt_size_;
  Hash hash_;  // If there is none, the input may have any size.
  Hash mask_hash_;
  std::span<const std::uint8_t> prefix_;  // The DigestInfo, up to the digest.
};

}  // namespace gbp::provider
