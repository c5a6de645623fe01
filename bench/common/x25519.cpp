#include "support/x25519.hpp"

namespace gbp::support {

Key import_key(const Library& library, const x25519::PrivateKey& bytes) {
  return import_raw_private(library, "X25519", bytes);
}

Key import_key(const Library& library, const x25519::PublicKey& bytes) {
  return import_raw_public(library, "X25519", bytes);
}

x25519::KeyPair export_key(const Key& key) {
  x25519::KeyPair pair{};
  export_raw(key, pair.private_key, pair.public_key);
  return pair;
}

bool is_pair(const Library& library, const x25519::PrivateKey& mine,
             const x25519::PublicKey& claimed) {
  return export_key(import_key(library, mine)).public_key == claimed;
}

std::optional<x25519::SharedSecret> derive(const KeyContext& exchange) {
  x25519::SharedSecret secret{};
  return derive_into(exchange, secret) ? std::optional{secret} : std::nullopt;
}

std::optional<x25519::SharedSecret> derive(const Library& library, const x25519::Exchange& keys) {
  auto secret =
      derive(exchange(library, import_key(library, keys.mine), import_key(library, keys.theirs)));
  ERR_clear_error();
  return secret;
}

}  // namespace gbp::support
