// What ML-KEM's and ML-DSA's keys have in common.
#pragma once

#include <openssl/params.h>

#include <array>
#include <cstdint>
#include <vector>

#include "support/keys.hpp"

namespace gbp::support {

// The parameter points into `bytes`, which must outlive it.
inline OSSL_PARAM string_parameter(const char* name, ByteView bytes) {
  return OSSL_PARAM_construct_octet_string(name, const_cast<std::uint8_t*>(bytes.data()),
                                           bytes.size());
}

// Makes an ML-KEM or ML-DSA key from its seed. Throws std::runtime_error.
inline Key key_from_seed(const Library& library, const char* type, ByteView seed) {
  const KeyContext generator = key_generator(library, type);
  const std::array parameters{string_parameter("seed", seed), OSSL_PARAM_construct_end()};
  require(EVP_PKEY_CTX_set_params(generator.get(), parameters.data()) == 1, "cannot set a seed");
  Key key = generate(generator);
  require(key != nullptr, "cannot make a key from a seed");
  return key;
}

// The expanded private key of such a key.
inline std::vector<std::uint8_t> expanded_form(const Key& key) {
  std::size_t size = 0;
  require(EVP_PKEY_get_raw_private_key(key.get(), nullptr, &size) == 1, "no private key");
  std::vector<std::uint8_t> bytes(size);
  require(EVP_PKEY_get_raw_private_key(key.get(), bytes.data(), &size) == 1, "cannot export a key");
  return bytes;
}

}  // namespace gbp::support
