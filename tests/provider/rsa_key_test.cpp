// RSA keys, and their uses other than signing.

#include <openssl/pem.h>
#include <openssl/rsa.h>

#include <algorithm>
#include <string>
#include <tuple>
#include <vector>

#include "rsa_fixture.hpp"

namespace gbp::test::evp {
namespace {

TEST_CASE_FIXTURE(Rsa, "an RSA key of gbp's encrypts, decrypts and encapsulates") {
  const Key mine = key(offloaded);
  const auto run = [&](auto init, auto call, const Options& options, const Blob& input) {
    const KeyContext context = begin(offloaded, mine, init, options);
    return output(256, [&](unsigned char* out, std::size_t* size) {
      return call(context.get(), out, size, input.data(), input.size());
    });
  };
  for (const Options& options : {Options{}, Options{{"rsa_padding_mode", "oaep"}}}) {
    const Blob sealed = run(EVP_PKEY_encrypt_init, EVP_PKEY_encrypt, options, message).bytes;
    CHECK(run(EVP_PKEY_decrypt_init, EVP_PKEY_decrypt, options, sealed).bytes == message);
  }

  const KeyContext kem = context_for(offloaded, mine);
  Blob sealed(256);
  std::size_t sealed_size = sealed.size();
  REQUIRE(EVP_PKEY_encapsulate_init(kem.get(), nullptr) == 1);
  REQUIRE(EVP_PKEY_CTX_set_kem_op(kem.get(), "RSASVE") == 1);
  const Output sent = output(256, [&](unsigned char* out, std::size_t* size) {
    return EVP_PKEY_encapsulate(kem.get(), sealed.data(), &sealed_size, out, size);
  });
  CHECK(sent.result == 1);
  CHECK(run(EVP_PKEY_decrypt_init, EVP_PKEY_decrypt, {unpadded}, sealed) == sent);
  REQUIRE(EVP_PKEY_decapsulate_init(kem.get(), nullptr) == 1);
  REQUIRE(EVP_PKEY_CTX_set_kem_op(kem.get(), "RSASVE") == 1);
  CHECK(output(256, [&](unsigned char* out, std::size_t* size) {
          return EVP_PKEY_decapsulate(kem.get(), out, size, sealed.data(), sealed.size());
        }) == sent);
  CHECK(privates() == Counts{});
}

TEST_CASE_FIXTURE(
    Rsa, "RSA keys are gbp's, and are described, copied and written as unmodified OpenSSL's") {
  CHECK(std::string{OSSL_PROVIDER_get0_name(EVP_PKEY_get0_provider(key(offloaded).get()))} ==
        "gbp");
  CHECK(EVP_PKEY_eq(key(offloaded).get(), key(unmodified).get()) == 1);
  CHECK(EVP_PKEY_eq(restricted(unmodified).get(), restricted(offloaded).get()) == 1);
  same([&](const Library& library) {
    const support::Handle<BIO, BIO_free> text{BIO_new(BIO_s_mem())};
    std::vector<std::vector<std::pair<std::string, Blob>>> values;
    std::vector<std::vector<std::string>> names;
    for (const Key& original : {key(library), key(library, "RSA-PSS"), restricted(library)}) {
      const Key copy{EVP_PKEY_dup(original.get())};
      CHECK(EVP_PKEY_eq(copy.get(), original.get()) == 1);
      CHECK(PEM_write_bio_PrivateKey(text.get(), copy.get(), nullptr, nullptr, 0, nullptr,
                                     nullptr) == 1);
      CHECK(PEM_write_bio_PUBKEY(text.get(), copy.get()) == 1);
      CHECK(EVP_PKEY_print_private(text.get(), copy.get(), 0, nullptr) == 1);
      RSA* legacy = EVP_PKEY_get1_RSA(copy.get());
      CHECK(RSA_print(text.get(), legacy, 0) == 1);
      RSA_free(legacy);
      values.push_back(exported(copy));
      std::ranges::sort(values.back());
      // Only gbp's export names a restriction that has its default value.
      std::erase(values.back(), std::pair{std::string{"mgf1-digest"}, Blob{'S', 'H', 'A', '1'}});
      names.push_back(names_in(EVP_PKEY_gettable_params(copy.get())));
      for (const auto init : {EVP_PKEY_keygen_init, EVP_PKEY_sign_init}) {
        names.push_back(names_in(EVP_PKEY_CTX_settable_params(begin(library, copy, init).get())));
      }
    }
    char* written = nullptr;
    const auto size = static_cast<std::size_t>(BIO_get_mem_data(text.get(), &written));
    return std::tuple{values, names, std::string(written, size)};
  });
}

TEST_CASE_FIXTURE(Rsa, "an RSA key of gbp's gives its parameters as unmodified OpenSSL's does") {
  same([&](const Library& library) {
    return written([&](BIO* out) {
      for (const Key& mine : {key(library), key(library, "RSA-PSS"), restricted(library)}) {
        CHECK(EVP_PKEY_print_params(out, mine.get(), 0, nullptr) == 1);
        const auto ignore = [](const OSSL_PARAM*, void*) { return 1; };
        CHECK(EVP_PKEY_export(mine.get(), OSSL_KEYMGMT_SELECT_ALL_PARAMETERS, ignore, nullptr) ==
              1);
      }
    });
  });
}

// OpenSSL's export has no name for SHA-3, and its import takes a missing name for SHA-1.
TEST_CASE_FIXTURE(Rsa, "an RSA-PSS key that requires SHA-3 never passes for one with SHA-1") {
  const auto requiring = std::to_array<std::pair<const char*, const char*>>(
      {{"SHA3-256", "SHA3-256"}, {"SHA3-384", "SHA256"}, {"SHA256", "SHA3-512"}, {"SHA1", "SHA1"}});
  for (const auto& hashes_of_key : requiring) {
    const auto make = [&](const Library& library) {
      return restricted(library, hashes_of_key.first, hashes_of_key.second);
    };
    CAPTURE(std::string{hashes_of_key.first} + " and MGF1 with " + hashes_of_key.second);
    const auto all_of = [](const Key& one) {
      return written([&](BIO* out) {
        PEM_write_bio_PrivateKey(out, one.get(), nullptr, nullptr, 0, nullptr, nullptr);
        PEM_write_bio_PUBKEY(out, one.get());
        EVP_PKEY_print_public(out, one.get(), 0, nullptr);
      });
    };
    const auto signs_with = [&](const Library& library, const Key& one) {
      std::vector<std::string> accepted;
      for (const char* hash : {"SHA1", "SHA256", "SHA3-256", "SHA3-384"}) {
        const HashContext context{EVP_MD_CTX_new()};
        if (EVP_DigestSignInit_ex(context.get(), nullptr, hash, library.get(), nullptr, one.get(),
                                  nullptr) != 1) {
          continue;
        }
        accepted.emplace_back(hash);
        const Blob signature = Scheme::sign(context, message).bytes;
        CHECK(Scheme{make(unmodified), hash}.verify(unmodified, signature, message) == 1);
      }
      ERR_clear_error();
      return accepted;
    };
    CHECK(all_of(make(offloaded)) == all_of(make(unmodified)));
    const auto expected = signs_with(unmodified, make(unmodified));
    CHECK(signs_with(offloaded, make(offloaded)) == expected);
    CHECK(signs_with(offloaded, make(unmodified)) == expected);
    CHECK(signs_with(unmodified, make(offloaded)) == expected);
  }
}

}  // namespace
}  // namespace gbp::test::evp
