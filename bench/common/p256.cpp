#include "support/p256.hpp"

#include <openssl/bn.h>
#include <openssl/ec.h>

namespace gbp::support {
namespace {

bool clearing_errors(bool verdict) {
  ERR_clear_error();
  return verdict;
}

}  // namespace

Key import_key(const Library& library, const p256::PrivateKey& bytes) {
  return import_p256_key(library, &bytes, nullptr);
}

Key import_key(const Library& library, const p256::PublicKey& bytes) {
  return import_p256_key(library, nullptr, &bytes);
}

std::vector<std::uint8_t> to_der(const p256::Signature& signature) {
  const Handle<ECDSA_SIG, ECDSA_SIG_free> pair{ECDSA_SIG_new()};
  require(pair && ECDSA_SIG_set0(pair.get(), BN_bin2bn(signature.data(), 32, nullptr),
                                 BN_bin2bn(&signature[32], 32, nullptr)) == 1,
          "cannot encode a signature");
  std::vector<std::uint8_t> der(static_cast<std::size_t>(i2d_ECDSA_SIG(pair.get(), nullptr)));
  std::uint8_t* end = der.data();
  i2d_ECDSA_SIG(pair.get(), &end);
  return der;
}

bool is_pair(const Library& library, const p256::PrivateKey& mine, const p256::PublicKey& claimed) {
  const Key key = import_p256_key(library, &mine, &claimed);
  const KeyContext context{key ? EVP_PKEY_CTX_new_from_pkey(library.get(), key.get(), nullptr)
                               : nullptr};
  return clearing_errors(context && EVP_PKEY_pairwise_check(context.get()) == 1);
}

std::optional<p256::SharedSecret> derive(const Library& library, const p256::Exchange& keys) {
  const Key theirs = import_key(library, keys.theirs);
  p256::SharedSecret secret{};
  const bool derived =
      theirs && derive_into(exchange(library, import_key(library, keys.mine), theirs), secret);
  return clearing_errors(derived) ? std::optional{secret} : std::nullopt;
}

bool verifies(const Library& library, const p256::Claim& claim) {
  const Key key = import_key(library, claim.public_key);
  const auto der = to_der(claim.signature);
  return clearing_errors(key && EVP_PKEY_verify(digest_verifier(library, key).get(), der.data(),
                                                der.size(), claim.digest.data(),
                                                claim.digest.size()) == 1);
}

}  // namespace gbp::support
