// Keys that are read from files. OpenSSL never renews a copy that it has made of a key for another
// provider, so a decoded key has to be gbp's own, or it goes on acting as it did before a change.

#include <openssl/core_names.h>
#include <openssl/decoder.h>
#include <openssl/pem.h>
#include <openssl/store.h>
#include <openssl/x509.h>

#include <array>
#include <functional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "kem.hpp"
#include "key_origins.hpp"

namespace gbp::test::evp {
namespace {

std::string public_pem(const Key& key) {
  return written([&](BIO* out) { CHECK(PEM_write_bio_PUBKEY(out, key.get()) == 1); });
}

std::string private_pem(const Key& key) {
  return written([&](BIO* out) {
    CHECK(PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr) == 1);
  });
}

Key from_public_pem(const Library& library, const Key& key, const char* query = nullptr) {
  return Key{PEM_read_bio_PUBKEY_ex(stream_of(public_pem(key)).get(), nullptr, nullptr, nullptr,
                                    library.get(), query)};
}

Key from_private_pem(const Library& library, const Key& key) {
  return Key{PEM_read_bio_PrivateKey_ex(stream_of(private_pem(key)).get(), nullptr, nullptr,
                                        nullptr, library.get(), nullptr)};
}

Key from_der(const Library& library, const Key& key) {
  const std::string der = written([&](BIO* out) { i2d_PUBKEY_bio(out, key.get()); });
  const auto* next = reinterpret_cast<const unsigned char*>(der.data());
  return Key{d2i_PUBKEY_ex(nullptr, &next, static_cast<long>(der.size()), library.get(), nullptr)};
}

Key from_store(const Library& library, const Key& key) {
  const std::string text = public_pem(key);
  const Stream in = stream_of(text);
  const support::Handle<OSSL_STORE_CTX, OSSL_STORE_close> store{OSSL_STORE_attach(
      in.get(), "file", library.get(), nullptr, nullptr, nullptr, nullptr, nullptr, nullptr)};
  const support::Handle<OSSL_STORE_INFO, OSSL_STORE_INFO_free> found{OSSL_STORE_load(store.get())};
  REQUIRE(found);
  return Key{OSSL_STORE_INFO_get1_PUBKEY(found.get())};
}

struct Decoded : Compared {
  const Blob message = Blob(130, 7);

  Key from_certificate(const Library& library, const Key& key) const {
    using Certificate = support::Handle<X509, X509_free>;
    const Certificate made{X509_new_ex(unmodified.get(), nullptr)};
    X509_gmtime_adj(X509_getm_notBefore(made.get()), 0);
    X509_gmtime_adj(X509_getm_notAfter(made.get()), 3600);
    X509_set_pubkey(made.get(), key.get());
    REQUIRE(X509_sign(made.get(), generate_p256(unmodified).get(), EVP_sha256()) > 0);
    const std::string der = written([&](BIO* out) { i2d_X509_bio(out, made.get()); });
    const Certificate read{X509_new_ex(library.get(), nullptr)};
    X509* into = read.get();
    REQUIRE(d2i_X509_bio(stream_of(der).get(), &into) != nullptr);
    return Key{X509_get_pubkey(read.get())};
  }

  // Calls check(decode) for each way in which a program can read a key.
  void in_every_way(const auto& check) const {
    using Decode = std::function<Key(const Key&)>;
    const auto ways = std::to_array<std::pair<std::string, Decode>>({
        {"a public key in PEM", [&](const Key& key) { return from_public_pem(offloaded, key); }},
        {"a private key in PEM", [&](const Key& key) { return from_private_pem(offloaded, key); }},
        {"DER", [&](const Key& key) { return from_der(offloaded, key); }},
        {"a store", [&](const Key& key) { return from_store(offloaded, key); }},
        {"a certificate", [&](const Key& key) { return from_certificate(offloaded, key); }},
    });
    for (const auto& way : ways) {
      CAPTURE(way.first);
      check(way.second);
    }
  }

  // A null curve means X25519.
  [[nodiscard]] Key fresh(const char* curve) const {
    return curve == nullptr ? generate(unmodified, "X25519")
                            : generate(unmodified, "EC", {{"group", curve}});
  }

  static void change(const Key& key, const Key& model) {
    const Blob share = share_of(model);
    REQUIRE(EVP_PKEY_set1_encoded_public_key(key.get(), share.data(), share.size()) == 1);
  }
};

constexpr std::array<const char*, 3> curves{nullptr, "P-256", "P-384"};

TEST_CASE_FIXTURE(Decoded, "a decoded key that is used and changed derives the new secret") {
  for (const char* curve : curves) {
    const Key mine = fresh(curve);
    const Key first = fresh(curve);
    const Key second = fresh(curve);
    in_every_way([&](const auto& decode) {
      const Key peer = decode(first);
      for (const Key* model : {&first, &second, &first}) {
        change(peer, *model);
        const Output derived = agree(offloaded, from_private_pem(offloaded, mine), peer);
        CHECK(derived.result == 1);
        CHECK(derived == agree(unmodified, mine, *model));
        CHECK(public_pem(peer) == public_pem(*model));
        CHECK(EVP_PKEY_eq(peer.get(), from_der(offloaded, *model).get()) == 1);
      }
    });
  }
  CHECK(derives(offloaded) == Counts{.backend = 15});
  CHECK(counts(offloaded, "p256_ecdh").backend == 15);
}

TEST_CASE_FIXTURE(Decoded, "a decoded key that is used and changed refuses the old signature") {
  for (const char* curve : {"P-256", "P-384"}) {
    const Key first = fresh(curve);
    const Key second = fresh(curve);
    const Blob by_first = Scheme{first, "SHA256"}.sign(unmodified, message).bytes;
    const Blob by_second = Scheme{second, "SHA256"}.sign(unmodified, message).bytes;
    in_every_way([&](const auto& decode) {
      const Key signer = decode(first);
      const Scheme scheme{signer, "SHA256"};
      CHECK(scheme.verify(offloaded, by_first, message) == 1);
      change(signer, second);
      CHECK(scheme.verify(offloaded, by_first, message) == 0);
      CHECK(scheme.verify(offloaded, by_second, message) == 1);
    });
  }
  ERR_clear_error();
}

// OpenSSL has these KEMs from 3.2.
TEST_CASE_FIXTURE(Decoded, "a key that is used and changed encapsulates for its new owner") {
  if (!is_at_least(2)) return;
  for (const char* curve : curves) {
    const Key first = fresh(curve);
    const Key second = fresh(curve);
    const auto seen = same([&](const Library& library) {
      const Key peer = from_der(library, first);
      const auto send = [&] {
        const KeyContext context = context_for(library, peer);
        REQUIRE(EVP_PKEY_encapsulate_init(context.get(), nullptr) == 1);
        REQUIRE(EVP_PKEY_CTX_set_kem_op(context.get(), "DHKEM") == 1);
        REQUIRE(set_octets(context, "ikme", Blob(66, 1)) == 1);
        return encapsulate(context);
      };
      const Encapsulated before = send();
      change(peer, second);
      return std::pair{before, send()};
    });
    CHECK(seen.first.secret != seen.second.secret);
  }
}

TEST_CASE_FIXTURE(Decoded, "a key that a program passes between providers fails once it is stale") {
  for (const char* curve : curves) {
    const Key first = fresh(curve);
    const Key second = fresh(curve);
    for (const auto& pair :
         {std::pair{&unmodified, &offloaded}, std::pair{&offloaded, &unmodified}}) {
      const Library& owner = *pair.first;
      const Library& user = *pair.second;
      const Key mine = from_private_pem(user, fresh(curve));
      const Key peer = from_der(owner, first);
      const Output before = agree(user, mine, peer);
      CHECK(before.result == 1);
      CHECK(agree(user, mine, peer) == before);
      change(peer, second);
      const Output after = agree(user, mine, peer);
      CHECK((after.result <= 0 || after == agree(user, mine, from_der(user, second))));
      ERR_clear_error();
    }
  }
}

TEST_CASE_FIXTURE(Decoded, "a copy that is freed unused does not make other keys seem stale") {
  const auto legacy = [&] {
    Key wrapped{EVP_PKEY_new()};
    EVP_PKEY_assign_EC_KEY(wrapped.get(), EVP_PKEY_get1_EC_KEY(fresh("P-256").get()));
    return wrapped;
  };
  const auto drop_unused = [&](const Key& key) {
    const KeyContext duplicate{EVP_PKEY_CTX_dup(context_for(offloaded, key).get())};
  };
  const Key model = fresh("P-256");
  const Key own = from_private_pem(offloaded, model);
  const Key other = legacy();
  const auto signs = [&](const Key& key) { return sign_digest(offloaded, key, Blob(32)).result; };
  REQUIRE(signs(other) == 1);
  for (const bool is_legacy : {true, false}) {
    const auto drop_one = [&] { drop_unused(is_legacy ? legacy() : fresh("P-256")); };
    drop_one();
    CHECK(EVP_PKEY_get_size(from_private_pem(offloaded, model).get()) == 72);
    drop_one();
    CHECK(signs(own) == 1);
    drop_one();
    CHECK(signs(other) == 1);
  }
}

TEST_CASE_FIXTURE(Decoded, "keys are read and written as without gbp, with a passphrase too") {
  for (const char* curve : {curves[0], curves[1], curves[2], "SM2"}) {
    const Key model = fresh(curve);
    const std::string encrypted = written([&](BIO* out) {
      const Key mine = from_private_pem(offloaded, model);
      REQUIRE(mine);
      std::string passphrase = "open sesame";
      CHECK(PEM_write_bio_PrivateKey(out, mine.get(), EVP_aes_256_cbc(), nullptr, 0, nullptr,
                                     passphrase.data()) == 1);
    });
    CHECK(encrypted.starts_with("-----BEGIN ENCRYPTED"));
    for (std::string passphrase : {"open sesame", "wrong"}) {
      const std::string seen = same([&](const Library& library) {
        const Key key{PEM_read_bio_PrivateKey_ex(stream_of(encrypted).get(), nullptr, nullptr,
                                                 passphrase.data(), library.get(), nullptr)};
        if (!key) return std::string{};
        return private_pem(key) + public_pem(key) + written([&](BIO* out) {
                 i2d_PrivateKey_bio(out, key.get());
                 PEM_write_bio_Parameters(out, key.get());
                 EVP_PKEY_print_private(out, key.get(), 0, nullptr);
                 ERR_clear_error();
               });
      });
      CHECK(seen.empty() == (passphrase == "wrong"));
    }
  }
}

TEST_CASE_FIXTURE(Decoded, "a key is decoded for the provider that the program asks for") {
  const auto owner = [&](const Key& key) {
    return offloaded.name_of(EVP_PKEY_get0_provider(key.get()));
  };
  for (const char* curve : curves) {
    CHECK(owner(from_public_pem(offloaded, fresh(curve))) == "gbp");
    if (!is_at_least(5)) continue;  // OpenSSL 3.0 chooses a decoder without the query
    CHECK(owner(from_public_pem(offloaded, fresh(curve), "provider=default")) == "default");
  }
}

}  // namespace
}  // namespace gbp::test::evp
