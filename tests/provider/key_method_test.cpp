// Keys whose RSA_METHOD or EC_KEY_METHOD is the program's own, as with a token behind a callback.
// OpenSSL 3 keeps those from every provider. OpenSSL 4 gives the method only to the default
// provider, so there the program must ask for that.

#include <openssl/ec.h>
#include <openssl/rsa.h>

#include "evp.hpp"

namespace gbp::test {
namespace {

// The methods count their calls here, and compute as OpenSSL's own do.
int method_calls = 0;

[[maybe_unused]] int counted_rsa(int size, const unsigned char* from, unsigned char* to, RSA* key,
                                 int padding) {
  ++method_calls;
  return RSA_meth_get_priv_enc(RSA_PKCS1_OpenSSL())(size, from, to, key, padding);
}

int counted_ecdsa(int type, const unsigned char* digest, int size, unsigned char* signature,
                  unsigned* length, const BIGNUM* inverse, const BIGNUM* r, EC_KEY* key) {
  ++method_calls;
  decltype(&counted_ecdsa) sign = nullptr;
  EC_KEY_METHOD_get_sign(EC_KEY_OpenSSL(), &sign, nullptr, nullptr);
  return sign(type, digest, size, signature, length, inverse, r, key);
}

int counted_ecdh(unsigned char** secret, std::size_t* size, const EC_POINT* peer,
                 const EC_KEY* key) {
  ++method_calls;
  decltype(&counted_ecdh) derive = nullptr;
  EC_KEY_METHOD_get_compute_key(EC_KEY_OpenSSL(), &derive);
  return derive(secret, size, peer, key);
}

// Returns how often a method was called for a signature, which must verify under `whole`.
int calls_to_sign(const Library& library, const support::Key& key, const Library& unmodified,
                  const support::Key& whole) {
  const evp::Blob message{1, 2, 3};
  method_calls = 0;
  const evp::Output signature = evp::Scheme{key, "SHA256"}.sign(library, message);
  const int calls = method_calls;
  CHECK(evp::Scheme{whole, "SHA256"}.verify(unmodified, signature.bytes, message) == 1);
  CHECK(evp::Scheme{key, "SHA256"}.verify(library, signature.bytes, message) == 1);
  return calls;
}

#if OPENSSL_VERSION_MAJOR == 3  // 4.0 drops this method outside its default library context
TEST_CASE_FIXTURE(Compared, "an RSA key signs with its own method") {
  const support::Key whole = evp::generate(unmodified, "RSA");
  const support::Handle<RSA_METHOD, RSA_meth_free> method{RSA_meth_dup(RSA_PKCS1_OpenSSL())};
  RSA_meth_set_priv_enc(method.get(), &counted_rsa);
  for (const bool has_method : {true, false}) {
    CHECK(same([&](const Library& library) {
            RSA* const legacy = RSAPrivateKey_dup(EVP_PKEY_get0_RSA(whole.get()));
            if (has_method) RSA_set_method(legacy, method.get());
            const support::Key key{EVP_PKEY_new()};
            EVP_PKEY_assign_RSA(key.get(), legacy);
            return calls_to_sign(library, key, unmodified, whole);
          }) == (has_method ? 1 : 0));
  }
}
#endif

TEST_CASE_FIXTURE(Compared, "an EC key signs and derives with its own method") {
  if (OPENSSL_version_major() > 3) EVP_set_default_properties(offloaded.get(), "provider=default");
  const support::Key whole = evp::generate_p256(unmodified);
  const support::Key peer = evp::generate_p256(unmodified);
  const support::Handle<EC_KEY_METHOD, EC_KEY_METHOD_free> method{
      EC_KEY_METHOD_new(EC_KEY_OpenSSL())};
  int (*setup)(EC_KEY*, BN_CTX*, BIGNUM**, BIGNUM**) = nullptr;
  decltype(&ECDSA_do_sign_ex) sign_pair = nullptr;
  EC_KEY_METHOD_get_sign(EC_KEY_OpenSSL(), nullptr, &setup, &sign_pair);
  EC_KEY_METHOD_set_sign(method.get(), &counted_ecdsa, setup, sign_pair);
  EC_KEY_METHOD_set_compute_key(method.get(), &counted_ecdh);
  const evp::Output expected = evp::agree(unmodified, whole, peer);
  for (const bool has_method : {true, false}) {
    CHECK(same([&](const Library& library) {
            // OpenSSL 4 keeps the method only of a key from the same library context.
            EC_KEY* const legacy =
                EC_KEY_new_by_curve_name_ex(library.get(), nullptr, NID_X9_62_prime256v1);
            const EC_KEY* const numbers = EVP_PKEY_get0_EC_KEY(whole.get());
            EC_KEY_set_private_key(legacy, EC_KEY_get0_private_key(numbers));
            EC_KEY_set_public_key(legacy, EC_KEY_get0_public_key(numbers));
            if (has_method) EC_KEY_set_method(legacy, method.get());
            const support::Key key{EVP_PKEY_new()};
            EVP_PKEY_assign_EC_KEY(key.get(), legacy);
            const int signing = calls_to_sign(library, key, unmodified, whole);
            method_calls = 0;
            CHECK(evp::agree(library, key, peer) == expected);
            return signing + method_calls;
          }) == (has_method ? 2 : 0));
  }
}

}  // namespace
}  // namespace gbp::test
