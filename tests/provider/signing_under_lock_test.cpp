// A server signs the certificates that it makes while it holds a lock, so those must never pause.

#include <openssl/x509.h>

#include <string>
#include <utility>
#include <vector>

#include "evp.hpp"
#include "support/rsa.hpp"

namespace gbp::test::evp {
namespace {

struct Signer {
  Key key;
  const char* hash;
  std::string operation;

  void sign_handshake(const Library& library) const {
    CHECK(Scheme{key, hash}.sign(library, Blob(130, ' '), 2420).result == 1);
  }
};

struct UnderLock : WithProvider {
  [[nodiscard]] std::vector<Signer> signers() const {
    const support::RsaNumbers numbers = support::seeded_rsa_numbers(2048);
    std::vector<Signer> all;
    all.push_back({generate_p256(unmodified), "SHA256", "p256_sign"});
    all.push_back({generate(unmodified, "ED25519"), nullptr, "ed25519_sign"});
    all.push_back({import_key(unmodified, numbers), "SHA256", "rsa2048_private"});
    all.push_back({import_key(unmodified, numbers, "RSA-PSS"), "SHA256", "rsa2048_private"});
    if (is_at_least(5)) all.push_back({generate(unmodified, "ML-DSA-44"), nullptr, "mldsa44_sign"});
    return all;
  }

  // Makes, signs and checks a certificate, a request and a revocation list.
  void sign_all(const Library& library, const Signer& signer) const {
    const auto context = [&] {
      return Scheme{signer.key, signer.hash}.begin(library, EVP_DigestSignInit_ex);
    };
    EVP_PKEY* const key = signer.key.get();
    const support::Handle<X509, X509_free> certificate{X509_new_ex(unmodified.get(), nullptr)};
    X509_gmtime_adj(X509_getm_notBefore(certificate.get()), 0);
    X509_gmtime_adj(X509_getm_notAfter(certificate.get()), 3600);
    X509_set_pubkey(certificate.get(), key);
    CHECK(X509_sign_ctx(certificate.get(), context().get()) > 0);
    CHECK(X509_verify(certificate.get(), key) == 1);

    const support::Handle<X509_REQ, X509_REQ_free> request{
        X509_REQ_new_ex(unmodified.get(), nullptr)};
    X509_REQ_set_pubkey(request.get(), key);
    CHECK(X509_REQ_sign_ctx(request.get(), context().get()) > 0);

    const support::Handle<X509_CRL, X509_CRL_free> list{X509_CRL_new_ex(unmodified.get(), nullptr)};
    X509_CRL_set1_lastUpdate(list.get(), X509_get0_notBefore(certificate.get()));
    CHECK(X509_CRL_sign_ctx(list.get(), context().get()) > 0);
  }
};

TEST_CASE_FIXTURE(UnderLock, "with offload = always, a certificate's signature waits unpaused") {
  for (const Signer& signer : signers()) {
    CAPTURE(signer.operation);
    const Library library = load({{"GBP_OFFLOAD", "always"}, {"GBP_FALLBACK", "no"}});
    Job certifying{[&] { sign_all(library, signer); }};
    CHECK(finish(certifying) == 0);
    CHECK(counts(library, signer.operation) == Counts{.backend = 3});

    Job shaking_hands{[&] { signer.sign_handshake(library); }};
    CHECK(finish(shaking_hands) > 0);
  }
}

TEST_CASE_FIXTURE(UnderLock, "on a busy thread, a certificate's signature stays on the CPU") {
  for (const Signer& signer : signers()) {
    CAPTURE(signer.operation);
    const Library library = load();
    REQUIRE(pauses_under_load([&] { signer.sign_handshake(library); }));
    Job certifying{[&] { sign_all(library, signer); }};
    CHECK(finish(certifying) == 0);
    CHECK(on_cpu(library, signer.operation, "cannot_pause") == 3);
  }
}

TEST_CASE_FIXTURE(UnderLock,
                  "a DER sequence is recognised in any pieces, and only if it is whole") {
  const Library library = load({{"GBP_OFFLOAD", "always"}, {"GBP_FALLBACK", "no"}});
  const Key key = generate_p256(unmodified);
  const auto pauses = [&](const Blob& message, std::size_t first_piece) {
    Job job{[&] {
      const HashContext context = Scheme{key, "SHA256"}.begin(library, EVP_DigestSignInit_ex);
      CHECK(EVP_DigestSignUpdate(context.get(), message.data(), first_piece) == 1);
      const Blob rest{message.begin() + static_cast<std::ptrdiff_t>(first_piece), message.end()};
      CHECK(Scheme::sign(context, rest).result == 1);
    }};
    return finish(job) > 0;
  };
  for (const Blob& whole : {join({0x30, 0x7f}, Blob(127)), join({0x30, 0x81, 0x80}, Blob(128)),
                            join({0x30, 0x83, 1, 0, 0}, Blob(65536))}) {
    for (const std::size_t first_piece : {0U, 1U, 2U, 4U, 20U}) {
      CHECK_FALSE(pauses(whole, first_piece));
      CHECK(pauses(join(whole, Blob{0}), first_piece));
    }
  }
}

}  // namespace
}  // namespace gbp::test::evp
