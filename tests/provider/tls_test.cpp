// Handshakes in memory, between an unmodified OpenSSL client and a server that prefers gbp.

#include "tls.hpp"

#include <array>
#include <string>

#include "evp.hpp"

namespace gbp::test {
namespace {

TEST_CASE_FIXTURE(WithProvider, "TLS 1.2 and 1.3 servers pause, by descriptor and by callback") {
  for (const int version : {TLS1_2_VERSION, TLS1_3_VERSION}) {
    for (const bool by_callback : {false, true}) {
      const Library library =
          load({{"GBP_OFFLOAD", "always"}, {"GBP_FALLBACK", "no"}, {"GBP_PRECOMPUTE", "no"}});
      const Handshake seen =
          shake_hands(unmodified, library, unmodified, {"X25519:P-256", version, by_callback});
      CHECK(seen.group == "x25519");
      CHECK(seen.pauses == 3);
      CHECK(keygens(library) == Counts{.backend = 1});
      CHECK(derives(library) == Counts{.backend = 1});
      CHECK(counts(library, "p256_sign") == Counts{.backend = 1});
    }
  }
}

TEST_CASE_FIXTURE(WithProvider, "mutual TLS has all its public-key work on gbp, on either side") {
  for (const int version : {TLS1_2_VERSION, TLS1_3_VERSION}) {
    for (const bool ed25519 : {false, true}) {
      const Library library = load({{"GBP_OFFLOAD", "always"}, {"GBP_FALLBACK", "no"}});
      const Terms terms{.groups = "P-256", .version = version, .ed25519 = ed25519, .mutual = true};
      CHECK(shake_hands(unmodified, library, unmodified, terms).pauses >= 2);
      shake_hands(library, unmodified, unmodified, terms);
      CHECK(counts(library, "p256_keygen") == Counts{.stock = 2});
      CHECK(counts(library, "p256_ecdh") == Counts{.backend = 2});
      CHECK(counts(library, ed25519 ? "ed25519_verify" : "p256_verify") == Counts{.backend = 2});
      CHECK(counts(library, ed25519 ? "ed25519_sign" : "p256_sign") == Counts{.backend = 2});
    }
  }
}

TEST_CASE_FIXTURE(WithProvider, "a server with an RSA certificate pauses to sign") {
  const Library library = load({{"GBP_OFFLOAD", "always"}, {"GBP_FALLBACK", "no"}});
  const std::array all{
      Terms{.rsa = "RSA", .schemes = "rsa_pss_rsae_sha256"},
      Terms{.by_callback = true, .rsa = "RSA-PSS", .schemes = "rsa_pss_pss_sha384"},
      Terms{.version = TLS1_2_VERSION, .rsa = "RSA", .schemes = "rsa_pss_rsae_sha512"},
      Terms{.version = TLS1_2_VERSION, .rsa = "RSA", .schemes = "rsa_pkcs1_sha256"},
      Terms{.version = TLS1_1_VERSION, .rsa = "RSA", .ciphers = "ECDHE:@SECLEVEL=0"}};
  for (const Terms& terms : all)
    CHECK(shake_hands(unmodified, library, unmodified, terms).pauses >= 1);
  CHECK(counts(library, "rsa2048_private") == Counts{.backend = all.size()});
}

TEST_CASE_FIXTURE(WithProvider, "a signature is offloaded though OpenSSL 4 names the TLS version") {
  const Library library = load({{"GBP_OFFLOAD", "always"}, {"GBP_FALLBACK", "no"}});
  int version = TLS1_3_VERSION;
  const std::array told{OSSL_PARAM_construct_int("tls-version", &version),
                        OSSL_PARAM_construct_end()};
  const auto signs = [&](const support::Key& key, const char* hash, const std::string& operation) {
    CAPTURE(operation);
    const evp::HashContext context{EVP_MD_CTX_new()};
    REQUIRE(EVP_DigestSignInit_ex(context.get(), nullptr, hash, library.get(), nullptr, key.get(),
                                  told.data()) == 1);
    evp::Scheme::sign(context, evp::Blob(130, 'm'), 2420);
    CHECK(counts(library, operation) == Counts{.backend = 1});
  };
  signs(evp::generate_p256(library), "SHA256", "p256_sign");
  signs(evp::generate(library, "ED25519"), nullptr, "ed25519_sign");
  signs(evp::generate(library, "RSA"), "SHA256", "rsa2048_private");
  if (evp::is_at_least(5)) signs(evp::generate(library, "ML-DSA-44"), nullptr, "mldsa44_sign");
}

TEST_CASE_FIXTURE(WithProvider, "a client with an RSA certificate signs on the back end") {
  const Library library = load({{"GBP_OFFLOAD", "always"}, {"GBP_FALLBACK", "no"}});
  for (const int version : {TLS1_2_VERSION, TLS1_3_VERSION}) {
    shake_hands(library, unmodified, unmodified,
                {.version = version, .mutual = true, .rsa = "RSA"});
  }
  CHECK(counts(library, "rsa2048_private") == Counts{.backend = 2});
}

TEST_CASE_FIXTURE(WithProvider,
                  "gbp changes no offer or choice of group or scheme, on either side") {
  for (const char* offload : {"always", "never"}) {
    const Library library = load({{"GBP_OFFLOAD", offload}});
    for (const char* groups :
         {static_cast<const char*>(nullptr), "P-256", "P-384:X25519", "P-521", "X25519"}) {
      const Handshake expected = shake_hands(unmodified, unmodified, unmodified, {groups});
      CHECK(shake_hands(unmodified, library, unmodified, {groups}).group == expected.group);
      const Handshake seen = shake_hands(library, unmodified, unmodified, {groups});
      CHECK(seen.group == expected.group);
      CHECK(seen.offered_groups == expected.offered_groups);
      CHECK(seen.offered_schemes == expected.offered_schemes);
      CHECK(seen.offered_schemes.size() > 10);
    }
    CHECK(derives(library) != Counts{});
  }
}

}  // namespace
}  // namespace gbp::test
