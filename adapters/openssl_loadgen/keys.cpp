#include "support/keys.hpp"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/params.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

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

KeyContext ready_for(int (*init)(EVP_PKEY_CTX*), const Library& library, const Key& key) {
  KeyContext context{EVP_PKEY_CTX_new_from_pkey(library.get(), key.get(), nullptr)};
  require(context && init(context.get()) == 1, "cannot set up an operation with a key");
  return context;
}

}  // namespace

bool has_mlkem(const Library& library) {
  const KeyContext context{EVP_PKEY_CTX_new_from_name(library.get(), "ML-KEM-768", nullptr)};
  ERR_clear_error();
  return context != nullptr;
}

bool has_mldsa(const Library& library) { return !library.provider_of("ML-DSA-65").empty(); }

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

Key import_ec_key(const Library& library, ByteView mine, ByteView point) {
  std::string group = std::max(mine.size(), point.size() / 2) == 32 ? "P-256" : "P-384";
  std::vector halves{OSSL_PARAM_construct_utf8_string(OSSL_PKEY_PARAM_GROUP_NAME, group.data(), 0)};
  std::vector<std::uint8_t> little_endian{mine.rbegin(), mine.rend()};
  if (!mine.empty()) {
    halves.push_back(OSSL_PARAM_construct_BN(OSSL_PKEY_PARAM_PRIV_KEY, little_endian.data(),
                                             little_endian.size()));
  }
  std::vector<std::uint8_t> encoded(1 + point.size(), POINT_CONVERSION_UNCOMPRESSED);
  if (!point.empty()) {
    std::ranges::copy(point, encoded.begin() + 1);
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

void export_ec_key(const Key& key, std::span<std::uint8_t> mine, std::span<std::uint8_t> point) {
  std::vector<std::uint8_t> encoded(1 + point.size());
  std::array halves{OSSL_PARAM_construct_BN(OSSL_PKEY_PARAM_PRIV_KEY, mine.data(), mine.size()),
                    OSSL_PARAM_construct_octet_string(OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY,
                                                      encoded.data(), encoded.size()),
                    OSSL_PARAM_construct_end()};
  require(key && EVP_PKEY_get_params(key.get(), halves.data()) == 1 &&
              OSSL_PARAM_modified(halves.data()) == 1 && halves[1].return_size == encoded.size(),
          "cannot export a key");
  std::ranges::reverse(mine);
  std::copy(encoded.begin() + 1, encoded.end(), point.begin());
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

KeyContext digest_signer(const Library& library, const Key& key) {
  return ready_for(&EVP_PKEY_sign_init, library, key);
}

KeyContext digest_verifier(const Library& library, const Key& key) {
  return ready_for(&EVP_PKEY_verify_init, library, key);
}

DigestContext one_shot_signer(const Library& library, const Key& key) {
  return ready_for(&EVP_DigestSignInit_ex, library, key);
}

DigestContext one_shot_verifier(const Library& library, const Key& key) {
  return ready_for(&EVP_DigestVerifyInit_ex, library, key);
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

}  // namespace gbp::support
