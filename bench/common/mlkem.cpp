#include "support/mlkem.hpp"

#include <openssl/params.h>

#include <array>
#include <string>

namespace gbp::support {
namespace {

constexpr std::size_t mlkem_secret_size = 32;

std::string mlkem_name(int set) { return "ML-KEM-" + std::to_string(set); }

}  // namespace

Key mlkem_from_seed(const Library& library, int set, ByteView seed) {
  return key_from_seed(library, mlkem_name(set).c_str(), seed);
}

Key mlkem_from_public(const Library& library, int set, ByteView public_key) {
  Key key{EVP_PKEY_new_raw_public_key_ex(library.get(), mlkem_name(set).c_str(), nullptr,
                                         public_key.data(), public_key.size())};
  ERR_clear_error();
  return key;
}

std::vector<std::uint8_t> encapsulation_of(const Library& library, const Key& key,
                                           ByteView message) {
  const KeyContext context{EVP_PKEY_CTX_new_from_pkey(library.get(), key.get(), nullptr)};
  std::size_t size = 0;
  std::size_t secret_size = 0;
  const std::array parameters{string_parameter("ikme", message), OSSL_PARAM_construct_end()};
  require(context && EVP_PKEY_encapsulate_init(context.get(), parameters.data()) == 1 &&
              EVP_PKEY_encapsulate(context.get(), nullptr, &size, nullptr, &secret_size) == 1,
          "cannot set up an encapsulation");
  std::vector<std::uint8_t> both(size + secret_size);
  require(EVP_PKEY_encapsulate(context.get(), both.data(), &size, &both[size], &secret_size) == 1,
          "cannot encapsulate");
  return both;
}

std::vector<std::uint8_t> decapsulation_of(const Library& library, const Key& key,
                                           ByteView ciphertext) {
  const KeyContext context{EVP_PKEY_CTX_new_from_pkey(library.get(), key.get(), nullptr)};
  std::vector<std::uint8_t> secret(mlkem_secret_size);
  std::size_t size = secret.size();
  require(context && EVP_PKEY_decapsulate_init(context.get(), nullptr) == 1 &&
              EVP_PKEY_decapsulate(context.get(), secret.data(), &size, ciphertext.data(),
                                   ciphertext.size()) == 1,
          "cannot decapsulate");
  return secret;
}

}  // namespace gbp::support
