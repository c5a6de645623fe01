#include "support/ed25519.hpp"

namespace gbp::support {
namespace {

DigestContext ready_for(decltype(&EVP_DigestSignInit_ex) init, const Library& library,
                        const Key& key) {
  DigestContext context{EVP_MD_CTX_new()};
  require(context && init(context.get(), nullptr, nullptr, library.get(), nullptr, key.get(),
                          nullptr) == 1,
          "cannot set up a signature");
  return context;
}

}  // namespace

Key import_key(const Library& library, const ed25519::PrivateKey& bytes) {
  return import_raw_private(library, "ED25519", bytes);
}

Key import_key(const Library& library, const ed25519::PublicKey& bytes) {
  return import_raw_public(library, "ED25519", bytes);
}

ed25519::PublicKey public_key(const Library& library, const ed25519::PrivateKey& seed) {
  ed25519::KeyPair pair{};
  export_raw(import_key(library, seed), pair.private_key, pair.public_key);
  return pair.public_key;
}

DigestContext message_signer(const Library& library, const Key& key) {
  return ready_for(&EVP_DigestSignInit_ex, library, key);
}

DigestContext message_verifier(const Library& library, const Key& key) {
  return ready_for(&EVP_DigestVerifyInit_ex, library, key);
}

ed25519::Signature sign(const Library& library, const ed25519::PrivateKey& seed, ByteView message) {
  const DigestContext signer = message_signer(library, import_key(library, seed));
  ed25519::Signature signature{};
  std::size_t size = signature.size();
  require(
      EVP_DigestSign(signer.get(), signature.data(), &size, message.data(), message.size()) == 1,
      "cannot sign");
  return signature;
}

bool verifies(const Library& library, const ed25519::Claim& claim) {
  const DigestContext verifier = message_verifier(library, import_key(library, claim.public_key));
  const ByteView message = claim.message.bytes();
  const int verdict = EVP_DigestVerify(verifier.get(), claim.signature.data(),
                                       claim.signature.size(), message.data(), message.size());
  ERR_clear_error();
  return verdict == 1;
}

}  // namespace gbp::support
