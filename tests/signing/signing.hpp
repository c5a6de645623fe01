// Keys that OpenSSL makes, and its own verdict on a signature.
#pragma once

#include <openssl/evp.h>
#include <openssl/rsa.h>

#include <map>
#include <string>
#include <string_view>

#include "gbp/openssl.hpp"
#include "support/handles.hpp"
#include "testing.hpp"

namespace gbp::test::signing {

using namespace gbp::openssl;  // NOLINT(google-build-using-namespace): it is what these tests test

// `kind` is a curve, an algorithm, or "RSA-" and a size. Null if this OpenSSL lacks it.
inline EVP_PKEY* key_of_kind(const std::string& kind) {
  static std::map<std::string, support::Key> made;
  support::Key& key = made[kind];
  if (key) return key.get();
  if (kind.starts_with("RSA-") && kind != "RSA-PSS") {
    key.reset(EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", std::stoul(kind.substr(4))));
  } else if (kind.starts_with("P-") || kind.starts_with("secp")) {
    key.reset(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", kind.c_str()));
  } else {
    const support::KeyContext context{EVP_PKEY_CTX_new_from_name(nullptr, kind.c_str(), nullptr)};
    EVP_PKEY* fresh = nullptr;
    if (context && EVP_PKEY_keygen_init(context.get()) == 1) EVP_PKEY_keygen(context.get(), &fresh);
    key.reset(fresh);
  }
  ERR_clear_error();
  return key.get();
}

// `salt` asks for PSS with a salt of that size.
inline bool openssl_verifies(EVP_PKEY* key, const char* hash, BytesView signature,
                             BytesView message, int salt = -1) {
  const support::DigestContext context{EVP_MD_CTX_new()};
  EVP_PKEY_CTX* operation = nullptr;
  REQUIRE(EVP_DigestVerifyInit_ex(context.get(), &operation, hash, nullptr, nullptr, key,
                                  nullptr) == 1);
  if (salt >= 0) {
    REQUIRE(EVP_PKEY_CTX_set_rsa_padding(operation, RSA_PKCS1_PSS_PADDING) == 1);
    REQUIRE(EVP_PKEY_CTX_set_rsa_pss_saltlen(operation, salt) == 1);
  }
  const int verdict = EVP_DigestVerify(context.get(), signature.data(), signature.size(),
                                       message.data(), message.size());
  ERR_clear_error();
  return verdict == 1;
}

}  // namespace gbp::test::signing
