#include "support/nist.hpp"

#include <openssl/bn.h>
#include <openssl/ec.h>

namespace gbp::support {
namespace {

bool clearing_errors(bool verdict) {
  ERR_clear_error();
  return verdict;
}

bool is_pair_on_any_curve(const Library& library, ByteView mine, ByteView claimed) {
  const Key key = import_ec_key(library, mine, claimed);
  const KeyContext context{key ? EVP_PKEY_CTX_new_from_pkey(library.get(), key.get(), nullptr)
                               : nullptr};
  return clearing_errors(context && EVP_PKEY_pairwise_check(context.get()) == 1);
}

template <class Secret>
std::optional<Secret> derive_on_any_curve(const Library& library, const auto& keys) {
  const Key theirs = import_ec_key(library, {}, keys.theirs);
  Secret secret{};
  const bool derived =
      theirs &&
      derive_into(exchange(library, import_ec_key(library, keys.mine, {}), theirs), secret);
  return clearing_errors(derived) ? std::optional{secret} : std::nullopt;
}

bool verifies_on_any_curve(const Library& library, const auto& claim) {
  const Key key = import_ec_key(library, {}, claim.public_key);
  const auto der = to_der(claim.signature);
  return clearing_errors(key && EVP_PKEY_verify(digest_verifier(library, key).get(), der.data(),
                                                der.size(), claim.digest.data(),
                                                claim.digest.size()) == 1);
}

}  // namespace

Key import_key(const Library& library, const p256::PrivateKey& bytes) {
  return import_ec_key(library, bytes, {});
}

Key import_key(const Library& library, const p256::PublicKey& bytes) {
  return import_ec_key(library, {}, bytes);
}

std::vector<std::uint8_t> to_der(ByteView signature) {
  const std::size_t half = signature.size() / 2;
  const auto number = [&](std::size_t start) {
    return BN_bin2bn(&signature[start], static_cast<int>(half), nullptr);
  };
  const Handle<ECDSA_SIG, ECDSA_SIG_free> pair{ECDSA_SIG_new()};
  require(pair && ECDSA_SIG_set0(pair.get(), number(0), number(half)) == 1,
          "cannot encode a signature");
  std::vector<std::uint8_t> der(static_cast<std::size_t>(i2d_ECDSA_SIG(pair.get(), nullptr)));
  std::uint8_t* end = der.data();
  i2d_ECDSA_SIG(pair.get(), &end);
  return der;
}

bool is_pair(const Library& library, const p256::PrivateKey& mine, const p256::PublicKey& claimed) {
  return is_pair_on_any_curve(library, mine, claimed);
}
std::optional<p256::SharedSecret> derive(const Library& library, const p256::Exchange& keys) {
  return derive_on_any_curve<p256::SharedSecret>(library, keys);
}
bool verifies(const Library& library, const p256::Claim& claim) {
  return verifies_on_any_curve(library, claim);
}

bool is_pair(const Library& library, const p384::PrivateKey& mine, const p384::PublicKey& claimed) {
  return is_pair_on_any_curve(library, mine, claimed);
}
std::optional<p384::SharedSecret> derive(const Library& library, const p384::Exchange& keys) {
  return derive_on_any_curve<p384::SharedSecret>(library, keys);
}
bool verifies(const Library& library, const p384::Claim& claim) {
  return verifies_on_any_curve(library, claim);
}

}  // namespace gbp::support
