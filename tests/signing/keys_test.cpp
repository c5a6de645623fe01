#include <openssl/encoder.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>

#include <filesystem>
#include <fstream>
#include <optional>
#include <regex>

#include "signing.hpp"

namespace gbp::test::signing {
namespace {

using Cause = KeyError::Cause;
using support::Handle;

std::string written_by(auto write) {
  const Handle<BIO, BIO_free> memory{BIO_new(BIO_s_mem())};
  REQUIRE(write(memory.get()) == 1);
  std::string text(BIO_ctrl_pending(memory.get()), '\0');
  BIO_read(memory.get(), text.data(), static_cast<int>(text.size()));
  return text;
}

std::string encoded(EVP_PKEY* key, const char* form, const char* structure,
                    std::string_view password = "", int selection = EVP_PKEY_KEYPAIR) {
  const Handle<OSSL_ENCODER_CTX, OSSL_ENCODER_CTX_free> encoder{
      OSSL_ENCODER_CTX_new_for_pkey(key, selection, form, structure, nullptr)};
  if (!password.empty()) {
    OSSL_ENCODER_CTX_set_cipher(encoder.get(), "AES-128-CBC", nullptr);
    OSSL_ENCODER_CTX_set_passphrase(encoder.get(), BytesView{password}.data(), password.size());
  }
  return written_by([&](BIO* to) { return OSSL_ENCODER_to_bio(encoder.get(), to); });
}

struct KeyFiles {
  KeyFiles() {
    X509_gmtime_adj(X509_getm_notBefore(certificate.get()), 0);
    X509_gmtime_adj(X509_getm_notAfter(certificate.get()), 60);
    X509_set_pubkey(certificate.get(), key);
    REQUIRE(X509_sign(certificate.get(), key, EVP_sha256()) > 0);
    certificate_pem =
        written_by([&](BIO* to) { return PEM_write_bio_X509(to, certificate.get()); });
  }

  [[nodiscard]] std::string pkcs12(const char* password) const {
    const Handle<PKCS12, PKCS12_free> both{
        PKCS12_create(password, nullptr, key, certificate.get(), nullptr, 0, 0, 0, 0, 0)};
    return written_by([&](BIO* to) { return i2d_PKCS12_bio(to, both.get()); });
  }

  static void expect_error(auto load, Cause cause, const char* words) {
    std::optional<KeyError> error;
    try {
      load();
    } catch (const KeyError& thrown) {
      error = thrown;
    }
    INFO(std::string{words}, " / ", std::string{error ? error->what() : "nothing was thrown"});
    CHECK((error && error->cause() == cause &&
           std::string_view{error->what()}.find(words) != std::string_view::npos));
    CHECK(ERR_peek_error() == 0);
  }
  static void expect_refusal(const std::string& bytes, Password password, Cause cause,
                             const char* words) {
    expect_error([&] { return PrivateKey::from_bytes(bytes, password); }, cause, words);
  }

  EVP_PKEY* key = key_of_kind("P-384");
  Handle<X509, X509_free> certificate{X509_new()};
  std::string certificate_pem;
  std::string pem = encoded(key, "PEM", "PrivateKeyInfo");
  std::string public_pem = encoded(key, "PEM", "SubjectPublicKeyInfo", "", EVP_PKEY_PUBLIC_KEY);
};

TEST_SUITE("keys") {
  TEST_CASE_FIXTURE(KeyFiles, "a private key is read in every form, and as people save it") {
    const std::string curve = encoded(key, "PEM", "type-specific", "", EVP_PKEY_KEY_PARAMETERS);
    for (const std::string& bytes :
         {pem, encoded(key, "DER", "PrivateKeyInfo"), encoded(key, "PEM", "type-specific"),
          encoded(key, "DER", "type-specific"), encoded(key, "PEM", "PrivateKeyInfo", "secret"),
          encoded(key, "DER", "PrivateKeyInfo", "secret"),
          encoded(key, "PEM", "type-specific", "secret"), pkcs12("secret"), pkcs12(""), curve + pem,
          certificate_pem + pem, public_pem + pem, "\xef\xbb\xbf" + pem,
          "Bag Attributes\n  name: mine\n\n" + pem + "\nthe end\n", pem.substr(0, pem.size() - 1),
          std::regex_replace(pem, std::regex{"\n"}, "\r\n")}) {
      INFO(bytes.substr(0, 40));
      const PrivateKey read = PrivateKey::from_bytes(bytes, "secret");
      CHECK(read.type() == "P-384");
      CHECK(read.is_accelerated());
      CHECK(EVP_PKEY_eq(read.get(), key) == 1);
      CHECK(ERR_peek_error() == 0);
    }
  }

  TEST_CASE_FIXTURE(KeyFiles, "a public key comes from any file that has one, without its secret") {
    const std::string certificate_der =
        written_by([&](BIO* to) { return i2d_X509_bio(to, certificate.get()); });
    for (const PublicKey& read :
         {PublicKey::from_bytes(public_pem), PublicKey::from_bytes(certificate_pem),
          PublicKey::from_bytes(certificate_der), PublicKey::from_bytes(pem),
          PublicKey{certificate.get()}, PublicKey{key}, PrivateKey{key}.public_key()}) {
      CHECK(EVP_PKEY_eq(read.get(), key) == 1);
      expect_error([&] { return PrivateKey{read.get()}; }, Cause::not_private, "no private part");
    }
  }

  TEST_CASE_FIXTURE(KeyFiles, "an error names its cause") {
    for (const std::string& locked :
         {encoded(key, "PEM", "PrivateKeyInfo", "secret"),
          encoded(key, "DER", "PrivateKeyInfo", "secret"),
          encoded(key, "PEM", "type-specific", "secret"), pkcs12("secret"),
          certificate_pem + encoded(key, "PEM", "PrivateKeyInfo", "secret")}) {
      expect_refusal(locked, {}, Cause::needs_password, "needs a password");
      expect_refusal(locked, "guess", Cause::wrong_password, "password");
      expect_refusal(locked, "", Cause::wrong_password, "password");
    }
    expect_refusal(certificate_pem, {}, Cause::not_private, "certificate");
    expect_refusal(public_pem, {}, Cause::not_private, "public key");
    expect_refusal(encoded(key_of_kind("X25519"), "PEM", "PrivateKeyInfo"), {}, Cause::cannot_sign,
                   "X25519");
    expect_refusal("", {}, Cause::no_key, "empty");
    expect_refusal("hello", {}, Cause::no_key, "no key");
    expect_refusal(pem.substr(0, 100), {}, Cause::no_key, "cut short");
    expect_refusal("\xff\xfe" + pem.substr(0, 10), {}, Cause::no_key, "UTF-16");
    expect_refusal(std::regex_replace(pem, std::regex{"\n"}, "\\n"), {}, Cause::no_key,
                   "line breaks");
    expect_refusal(std::string(longest_key_file + 1, 'a'), {}, Cause::too_large, "1 MiB");
    expect_error([] { return PrivateKey{nullptr}; }, Cause::no_key, "null");
  }

  TEST_CASE_FIXTURE(KeyFiles, "a damaged or locked object is not replaced by a later one") {
    const auto damaged = [](std::string text) { return text.erase(text.find('\n') + 1, 65); };
    const std::string locked = encoded(key, "PEM", "PrivateKeyInfo", "secret");
    expect_error([&] { return PublicKey::from_bytes(damaged(certificate_pem) + certificate_pem); },
                 Cause::no_key, "damaged");
    expect_refusal(damaged(pem) + pem, {}, Cause::no_key, "damaged");
    expect_refusal(certificate_pem + damaged(pem), {}, Cause::no_key, "damaged");
    expect_refusal(locked + pem, {}, Cause::needs_password, "password");
    expect_refusal(locked + pem, "guess", Cause::wrong_password, "password");
    CHECK(EVP_PKEY_eq(PrivateKey::from_bytes(pem + locked).get(), key) == 1);
    CHECK(EVP_PKEY_eq(PublicKey::from_bytes(certificate_pem + certificate_pem).get(), key) == 1);
    CHECK(EVP_PKEY_eq(PublicKey::from_bytes(locked + certificate_pem).get(), key) == 1);
  }

  TEST_CASE("an RSA public key is read from the DER of PKCS #1") {
    EVP_PKEY* const key = key_of_kind("RSA-2048");
    const std::string der = encoded(key, "DER", "type-specific", "", EVP_PKEY_PUBLIC_KEY);
    CHECK(EVP_PKEY_eq(PublicKey::from_bytes(der).get(), key) == 1);
  }

  TEST_CASE_FIXTURE(KeyFiles, "a file is read, and an error names it") {
    const auto file =
        std::filesystem::temp_directory_path() / ("gbp key " + std::to_string(::getpid()));
    std::ofstream{file} << pem;
    CHECK(EVP_PKEY_eq(PrivateKey::from_file(file).get(), key) == 1);
    CHECK(EVP_PKEY_eq(PublicKey::from_file(file).get(), key) == 1);
    std::filesystem::remove(file);
    expect_error([&] { return PrivateKey::from_file(file); }, Cause::unreadable, "No such file");
    expect_error([] { return PrivateKey::from_file("/"); }, Cause::unreadable, "Is a directory");
    expect_error([] { return PublicKey::from_file("/dev/zero"); }, Cause::too_large, "/dev/zero");
  }

  TEST_CASE_FIXTURE(KeyFiles, "a damaged file gives a key or an error, and nothing worse") {
    std::mt19937 random{26};  // NOLINT(cert-msc32-c,cert-msc51-cpp): repeatable on purpose
    int refused = 0;
    for (const std::string& whole :
         {pem, encoded(key, "DER", "PrivateKeyInfo"), certificate_pem + pem}) {
      for (int round = 0; round < 60; ++round) {
        std::string bytes =
            whole.substr(0, round % 3 == 0 ? 1 + random() % whole.size() : whole.size());
        flip_a_bit(random, std::span{bytes});
        try {
          CHECK(PrivateKey::from_bytes(bytes).get() != nullptr);
        } catch (const KeyError&) {
          ++refused;
        }
      }
    }
    CHECK(refused > 40);
  }
}

}  // namespace
}  // namespace gbp::test::signing
