// gbp's decoders and encoders. Each calls one of the default provider's, and converts the key.
//
// Without them a key from a file would be the default provider's, and OpenSSL would copy it to gbp.
// OpenSSL does not renew such a copy when the key changes, can lose an RSA-PSS key's restrictions
// in it, and cannot compare the parameters of most types between providers.
#pragma once

#include <openssl/core.h>

#include <cstddef>
#include <string>
#include <vector>

#include "context/algorithm.hpp"
#include "glue/dispatch_table.hpp"

namespace gbp::provider {

// One format of one type of key, in one direction.
struct Codec {
  const EncodedKeyType* type;
  const char* names;  // The key type's names.
  DispatchTable defaults;
  std::string properties;
  std::vector<OSSL_DISPATCH> own;
};

// All of one provider's decoders, or all of its encoders.
class Codecs {
 public:
  // `operation` is OSSL_OP_DECODER or OSSL_OP_ENCODER.
  Codecs(const Provider& provider, int operation);

  [[nodiscard]] const OSSL_ALGORITHM* offered() const noexcept { return offered_.data(); }
  [[nodiscard]] const Codec& operator[](std::size_t index) const noexcept { return all_[index]; }

 private:
  std::vector<Codec> all_;
  std::vector<OSSL_ALGORITHM> offered_;
};

// The `load` entry of key management, which takes over the key that one of gbp's decoders has made.
void* load_decoded_key(const void* reference, std::size_t size) noexcept;

}  // namespace gbp::provider
