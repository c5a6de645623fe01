#pragma once

#include <openssl/core.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "glue/hash.hpp"

namespace gbp::provider {

// What a context of the default provider has settled on, the restrictions of its key included.
struct RsaOptions {
  int padding = 0;    // RSA_PKCS1_PADDING and so on
  int salt_size = 0;  // or RSA_PSS_SALTLEN_DIGEST and so on
  HashName hash{};
  HashName mask_hash{};
  const char* hash_query = nullptr;  // the properties that choose both
};

// Makes the block that a private operation signs. Its hashes are looked up once for any number of
// signatures.
class RsaEncoding {
 public:
  RsaEncoding(OSSL_LIB_CTX* library, const RsaOptions& options);

  // False if the options are left to OpenSSL, or the input does not suit them.
  bool encode(std::span<std::uint8_t> block, std::span<const std::uint8_t> input);

 private:
  bool encode_pss(std::span<std::uint8_t> block, std::span<const std::uint8_t> digest);

  OSSL_LIB_CTX* library_;
  enum class Form : std::uint8_t { unknown, raw, v1_5, pss } form_ = Form::unknown;
  int salt_size_;
  Hash hash_;  // none if the input may have any size
  Hash mask_hash_;
  std::vector<std::uint8_t> prefix_;  // the DigestInfo, up to the digest
};

}  // namespace gbp::provider
