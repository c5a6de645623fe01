#include "support/keys.hpp"

#include <openssl/params.h>

#include <array>

namespace gbp::support {

KeyContext key_generator(const Library& library, const char* type, const char* group) {
  KeyContext context{EVP_PKEY_CTX_new_from_name(library.get(), type, nullptr)};
  require(context && EVP_PKEY_keygen_init(context.get()) == 1 &&
              (group == nullptr || EVP_PKEY_CTX_set_group_name(context.get(), group) == 1),
          "cannot set up key generation");
  return context;
}

Key generate(const KeyContext& generator) {
  EVP_PKEY* key = nullptr;
  EVP_PKEY_keygen(generator.get(), &key);
  return Key{key};
}

Key key_from_seed(const Library& library, const char* type, ByteView seed) {
  const KeyContext generator = key_generator(library, type);
  const std::array parameters{string_parameter("seed", seed), OSSL_PARAM_construct_end()};
  require(EVP_PKEY_CTX_set_params(generator.get(), parameters.data()) == 1, "cannot set a seed");
  Key key = generate(generator);
  require(key != nullptr, "cannot make a key from a seed");
  return key;
}

std::vector<std::uint8_t> expanded_form(const Key& key) {
  std::size_t size = 0;
  require(EVP_PKEY_get_raw_private_key(key.get(), nullptr, &size) == 1, "no private key");
  std::vector<std::uint8_t> bytes(size);
  require(EVP_PKEY_get_raw_private_key(key.get(), bytes.data(), &size) == 1, "cannot export a key");
  return bytes;
}

OSSL_PARAM string_parameter(const char* name, ByteView bytes) {
  return OSSL_PARAM_construct_octet_string(name, const_cast<std::uint8_t*>(bytes.data()),
                                           bytes.size());
}

Key import_raw_private(const Library& library, const char* type, ByteView bytes) {
  Key key{
      EVP_PKEY_new_raw_private_key_ex(library.get(), type, nullptr, bytes.data(), bytes.size())};
  require(key != nullptr, "cannot import a private key");
  return key;
}

Key import_raw_public(const Library& library, const char* type, ByteView bytes) {
  Key key{EVP_PKEY_new_raw_public_key_ex(library.get(), type, nullptr, bytes.data(), bytes.size())};
  require(key != nullptr, "cannot import a public key");
  return key;
}

void export_raw(const Key& key, std::span<std::uint8_t> private_key,
                std::span<std::uint8_t> public_key) {
  std::size_t private_size = private_key.size();
  std::size_t public_size = public_key.size();
  require(key && EVP_PKEY_get_raw_private_key(key.get(), private_key.data(), &private_size) == 1 &&
              EVP_PKEY_get_raw_public_key(key.get(), public_key.data(), &public_size) == 1,
          "cannot export a key");
}

KeyContext exchange(const Library& library, const Key& mine, const Key& theirs) {
  KeyContext context{EVP_PKEY_CTX_new_from_pkey(library.get(), mine.get(), nullptr)};
  require(context && EVP_PKEY_derive_init(context.get()) == 1 &&
              EVP_PKEY_derive_set_peer(context.get(), theirs.get()) == 1,
          "cannot set up a key exchange");
  return context;
}

bool derive_into(const KeyContext& exchange, std::span<std::uint8_t> secret) {
  std::size_t size = secret.size();
  return EVP_PKEY_derive(exchange.get(), secret.data(), &size) == 1 && size == secret.size();
}

}  // namespace gbp::support
