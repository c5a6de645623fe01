// The calls on opaque symmetric keys, EVP_SKEY, that OpenSSL 3.6 and 4.0 add to key exchange and
// key derivation, beside the default provider's. OpenSSL calls their dispatch functions only in a
// provider that stores such keys. gbp does not, as the default provider's ciphers could not use its
// keys. So OpenSSL derives the bytes with gbp, and gives them to the default provider.

#include <openssl/kdf.h>

#include <array>
#include <string>

#include "evp.hpp"

#if OPENSSL_VERSION_PREREQ(3, 6)

namespace gbp::test {
namespace {

using OpaqueKey = support::Handle<EVP_SKEY, EVP_SKEY_free>;

// Empty if there is no key.
evp::Blob bytes_in(const OpaqueKey& key) {
  const unsigned char* bytes = nullptr;
  std::size_t size = 0;
  if (!key || EVP_SKEY_get0_raw_key(key.get(), &bytes, &size) != 1) return {};
  return {bytes, bytes + size};
}

struct OpaqueKeys : Compared {
  // The errors may differ, as OpenSSL leaves one from looking for such a store in gbp.
  evp::Blob same_key(auto derive) const {
    evp::Blob expected = derive(unmodified);
    CHECK(derive(offloaded) == expected);
    ERR_clear_error();
    return expected;
  }
};

TEST_CASE_FIXTURE(OpaqueKeys, "a key exchange derives the same opaque key as OpenSSL's") {
  const support::Key mine = evp::generate_p256(unmodified);
  const support::Key theirs = evp::generate_p256(unmodified);
  const auto ecdh = [&](const Library& library) {
    auto context = evp::begin(library, mine, EVP_PKEY_derive_init);
    REQUIRE(EVP_PKEY_derive_set_peer(context.get(), theirs.get()) == 1);
    return context;
  };

  for (const char* type : {"GENERIC-SECRET", "AES"}) {
    for (const std::size_t size : {0U, 16U, 20U, 32U, 33U}) {
      CAPTURE(std::string{type});
      CAPTURE(size);
      const auto derive = [&](const support::KeyContext& context) {
        return bytes_in(
            OpaqueKey{EVP_PKEY_derive_SKEY(context.get(), nullptr, type, nullptr, size, nullptr)});
      };
      const auto of_x25519 =
          same_key([&](const Library& library) { return derive(exchange(library)); });
      const auto of_p256 = same_key([&](const Library& library) { return derive(ecdh(library)); });
      if (size != 32) continue;
      CHECK(of_x25519 == evp::Blob(secret->begin(), secret->end()));
      CHECK(of_p256 == evp::secret_from(ecdh(unmodified)).bytes);
    }
  }
  CHECK(derives(offloaded).backend >= 2);

  // Parameters that are given with the call.
  std::size_t size = 32;
  const std::array parameters{
      OSSL_PARAM_construct_utf8_string("kdf-type", const_cast<char*>("X963KDF"), 0),
      OSSL_PARAM_construct_utf8_string("kdf-digest", const_cast<char*>("SHA256"), 0),
      OSSL_PARAM_construct_size_t("kdf-outlen", &size), OSSL_PARAM_construct_end()};
  CHECK(same_key([&](const Library& library) {
          return bytes_in(OpaqueKey{EVP_PKEY_derive_SKEY(ecdh(library).get(), nullptr, "AES",
                                                         nullptr, size, parameters.data())});
        }).size() == size);
}

TEST_CASE_FIXTURE(OpaqueKeys, "TLS13-KDF takes and derives the same opaque keys as OpenSSL's") {
  evp::Blob input(32, 7);
  std::string prefix = "tls13 ";
  std::string label = "key";
  int mode = EVP_KDF_HKDF_MODE_EXPAND_ONLY;
  std::array parameters{
      OSSL_PARAM_construct_octet_string("key", input.data(), input.size()),
      OSSL_PARAM_construct_int("mode", &mode),
      OSSL_PARAM_construct_utf8_string("digest", const_cast<char*>("SHA2-256"), 0),
      OSSL_PARAM_construct_octet_string("prefix", prefix.data(), prefix.size()),
      OSSL_PARAM_construct_octet_string("label", label.data(), label.size()),
      OSSL_PARAM_construct_end()};

  const auto derive = [&](const Library& library, bool opaque_input) {
    const support::Handle<EVP_KDF, EVP_KDF_free> kdf{
        EVP_KDF_fetch(library.get(), "TLS13-KDF", nullptr)};
    const support::Handle<EVP_KDF_CTX, EVP_KDF_CTX_free> context{EVP_KDF_CTX_new(kdf.get())};
    const OpaqueKey key{EVP_SKEY_import_raw_key(library.get(), "GENERIC-SECRET", input.data(),
                                                input.size(), nullptr)};
    if (opaque_input) {
      REQUIRE(EVP_KDF_CTX_set_params(context.get(), &parameters.at(1)) == 1);
      REQUIRE(EVP_KDF_CTX_set_SKEY(context.get(), key.get(), nullptr) == 1);
    }
    return bytes_in(OpaqueKey{EVP_KDF_derive_SKEY(context.get(), nullptr, "AES", nullptr, 16,
                                                  &parameters.at(opaque_input ? 1 : 0))});
  };
  const evp::Blob expected =
      same_key([&](const Library& library) { return derive(library, false); });
  CHECK(expected.size() == 16);
  CHECK(same_key([&](const Library& library) { return derive(library, true); }) == expected);
}

}  // namespace
}  // namespace gbp::test

#endif
