#include "support/x25519.hpp"

namespace gbp::support {

KeyContext key_generator(const Library& library) {
  KeyContext context{EVP_PKEY_CTX_new_from_name(library.get(), "X25519", nullptr)};
  require(context && EVP_PKEY_keygen_init(context.get()) == 1, "cannot set up key generation");
  return context;
}

Key generate(const KeyContext& generator) {
  EVP_PKEY* key = nullptr;
  EVP_PKEY_keygen(generator.get(), &key);
  return Key{key};
}

Key import_key(const Library& library, const x25519::PrivateKey& bytes) {
  Key key{EVP_PKEY_new_raw_private_key_ex(library.get(), "X25519", nullptr, bytes.data(),
                                          bytes.size())};
  require(key != nullptr, "cannot import a private key");
  return key;
}

Key import_key(const Library& library, const x25519::PublicKey& bytes) {
  Key key{
      EVP_PKEY_new_raw_public_key_ex(library.get(), "X25519", nullptr, bytes.data(), bytes.size())};
  require(key != nullptr, "cannot import a public key");
  return key;
}

x25519::KeyPair export_key(const Key& key) {
  x25519::KeyPair pair{};
  std::size_t size = pair.private_key.size();
  require(key && EVP_PKEY_get_raw_private_key(key.get(), pair.private_key.data(), &size) == 1 &&
              EVP_PKEY_get_raw_public_key(key.get(), pair.public_key.data(), &size) == 1,
          "cannot export a key");
  return pair;
}

bool is_pair(const Library& library, const x25519::PrivateKey& mine,
             const x25519::PublicKey& claimed) {
  return export_key(import_key(library, mine)).public_key == claimed;
}

KeyContext exchange(const Library& library, const Key& mine, const Key& theirs) {
  KeyContext context{EVP_PKEY_CTX_new_from_pkey(library.get(), mine.get(), nullptr)};
  require(context && EVP_PKEY_derive_init(context.get()) == 1 &&
              EVP_PKEY_derive_set_peer(context.get(), theirs.get()) == 1,
          "cannot set up a key exchange");
  return context;
}

std::optional<x25519::SharedSecret> derive(const KeyContext& exchange) {
  x25519::SharedSecret secret{};
  std::size_t size = secret.size();
  if (EVP_PKEY_derive(exchange.get(), secret.data(), &size) != 1 || size != secret.size()) {
    return std::nullopt;
  }
  return secret;
}

std::optional<x25519::SharedSecret> derive(const Library& library, const x25519::Exchange& keys) {
  auto secret =
      derive(exchange(library, import_key(library, keys.mine), import_key(library, keys.theirs)));
  ERR_clear_error();
  return secret;
}

}  // namespace gbp::support
