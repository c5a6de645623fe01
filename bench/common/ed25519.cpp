#include "support/ed25519.hpp"

namespace gbp::support {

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

ed25519::Signature sign(const Library& library, const ed25519::PrivateKey& seed, ByteView message) {
  const DigestContext signer = one_shot_signer(library, import_key(library, seed));
  ed25519::Signature signature{};
  std::size_t size = signature.size();
  require(
      EVP_DigestSign(signer.get(), signature.data(), &size, message.data(), message.size()) == 1,
      "cannot sign");
  return signature;
}

bool verifies(const Library& library, const ed25519::Claim& claim) {
  const DigestContext verifier = one_shot_verifier(library, import_key(library, claim.public_key));
  const ByteView message = claim.message.bytes();
  const int verdict = EVP_DigestVerify(verifier.get(), claim.signature.data(),
                                       claim.signature.size(), message.data(), message.size());
  ERR_clear_error();
  return verdict == 1;
}

}  // namespace gbp::support
