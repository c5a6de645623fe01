#include "support/p256.hpp"

#include <openssl/bn.h>
#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/params.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>

namespace gbp::support {
namespace {

using EncodedPoint = std::array<std::uint8_t, 1 + sizeof(p256::PublicKey)>;

// Imports a private key, a public key or both; the other is null.
Key import_halves(const Library& library, const p256::PrivateKey* mine,
                  const p256::PublicKey* point) {
  std::string group = "P-256";
  std::vector halves{OSSL_PARAM_construct_utf8_string(OSSL_PKEY_PARAM_GROUP_NAME, group.data(), 0)};
  p256::PrivateKey little_endian{};
  if (mine != nullptr) {
    std::ranges::reverse_copy(*mine, little_endian.begin());
    halves.push_back(OSSL_PARAM_construct_BN(OSSL_PKEY_PARAM_PRIV_KEY, little_endian.data(),
                                             little_endian.size()));
  }
  EncodedPoint encoded{POINT_CONVERSION_UNCOMPRESSED};
  if (point != nullptr) {
    std::ranges::copy(*point, encoded.begin() + 1);
    halves.push_back(
        OSSL_PARAM_construct_octet_string(OSSL_PKEY_PARAM_PUB_KEY, encoded.data(), encoded.size()));
  }
  halves.push_back(OSSL_PARAM_construct_end());

  const KeyContext context{EVP_PKEY_CTX_new_from_name(library.get(), "EC", nullptr)};
  require(context && EVP_PKEY_fromdata_init(context.get()) == 1, "cannot set up an import");
  EVP_PKEY* key = nullptr;
  EVP_PKEY_fromdata(context.get(), &key, EVP_PKEY_KEYPAIR, halves.data());
  return Key{key};
}

KeyContext ready_for(int (*init)(EVP_PKEY_CTX*), const Library& library, const Key& key) {
  KeyContext context{EVP_PKEY_CTX_new_from_pkey(library.get(), key.get(), nullptr)};
  require(context && init(context.get()) == 1, "cannot set up an operation with a key");
  return context;
}

bool clearing_errors(bool verdict) {
  ERR_clear_error();
  return verdict;
}

}  // namespace

Key import_key(const Library& library, const p256::PrivateKey& bytes) {
  return import_halves(library, &bytes, nullptr);
}

Key import_key(const Library& library, const p256::PublicKey& bytes) {
  return import_halves(library, nullptr, &bytes);
}

p256::KeyPair export_p256_key(const Key& key) {
  p256::KeyPair pair{};
  EncodedPoint encoded{};
  std::array halves{OSSL_PARAM_construct_BN(OSSL_PKEY_PARAM_PRIV_KEY, pair.private_key.data(),
                                            pair.private_key.size()),
                    OSSL_PARAM_construct_octet_string(OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY,
                                                      encoded.data(), encoded.size()),
                    OSSL_PARAM_construct_end()};
  require(key && EVP_PKEY_get_params(key.get(), halves.data()) == 1 &&
              OSSL_PARAM_modified(halves.data()) == 1 && halves[1].return_size == encoded.size(),
          "cannot export a key");
  std::ranges::reverse(pair.private_key);
  std::copy(encoded.begin() + 1, encoded.end(), pair.public_key.begin());
  return pair;
}

KeyContext digest_signer(const Library& library, const Key& key) {
  return ready_for(&EVP_PKEY_sign_init, library, key);
}

KeyContext digest_verifier(const Library& library, const Key& key) {
  return ready_for(&EVP_PKEY_verify_init, library, key);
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

// A context is slow to set up. A thread's jobs can share one, as hashing never pauses.
p256::Digest sha256(ByteView message) {
  static thread_local const DigestContext context{EVP_MD_CTX_new()};
  const EVP_MD* const first_use =
      EVP_MD_CTX_get0_md(context.get()) == nullptr ? EVP_sha256() : nullptr;
  p256::Digest digest{};
  if (!context || EVP_DigestInit_ex2(context.get(), first_use, nullptr) != 1 ||
      EVP_DigestUpdate(context.get(), message.data(), message.size()) != 1 ||
      EVP_DigestFinal_ex(context.get(), digest.data(), nullptr) != 1) {
    throw std::runtime_error{"cannot hash"};
  }
  return digest;
}

bool is_pair(const Library& library, const p256::PrivateKey& mine, const p256::PublicKey& claimed) {
  const Key key = import_halves(library, &mine, &claimed);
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
