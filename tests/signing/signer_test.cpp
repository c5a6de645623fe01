// The suite "routes" runs on the back end that GBP_TEST_BACKEND names.

#include <atomic>
#include <stdexcept>
#include <vector>

#include "coroutine.hpp"
#include "gbp/dispatcher.hpp"
#include "signing.hpp"

namespace gbp::test::signing {
namespace {

using sha::Hash;

struct Named {
  Named() {
    if (backend.name() == wanted) return;
    INFO(backend.description());
    REQUIRE((wanted == "cuda" || wanted == "multibuffer"));
    skip(wanted == "cuda" ? "no usable card, or built without CUDA"
                          : "no AVX-512 IFMA, or built without it");
  }

  const std::string wanted = environment("GBP_TEST_BACKEND", "host");
  AutoBackend backend{wanted};
  Signer signer{backend};
  Verifier verifier{backend};
};

struct Kind {
  const char* name;
  const char* hash;
  bool is_accelerated;
};

constexpr std::array kinds{Kind{"P-256", "SHA256", true},      Kind{"P-384", "SHA384", true},
                           Kind{"ED25519", nullptr, true},     Kind{"RSA-2048", "SHA256", true},
                           Kind{"RSA-3072", "SHA256", true},   Kind{"RSA-4096", "SHA256", true},
                           Kind{"ML-DSA-44", nullptr, true},   Kind{"ML-DSA-65", nullptr, true},
                           Kind{"ML-DSA-87", nullptr, true},   Kind{"P-521", "SHA512", false},
                           Kind{"secp256k1", "SHA256", false}, Kind{"ED448", nullptr, false},
                           Kind{"RSA-1024", "SHA256", false},  Kind{"RSA-PSS", nullptr, false}};

TEST_SUITE("routes") {
  TEST_CASE_FIXTURE(
      Named, "every kind of key signs and verifies as OpenSSL does, by the route that suits it") {
    for (const Kind& kind : kinds) {
      EVP_PKEY* const raw = key_of_kind(kind.name);
      if (raw == nullptr) continue;  // ML-DSA needs OpenSSL 3.5
      INFO(std::string{kind.name});
      const PrivateKey key{raw};
      const PublicKey public_key = key.public_key();
      CHECK(key.is_accelerated() == kind.is_accelerated);
      const Usage signed_before = signer.usage();
      const Usage verified_before = verifier.usage();

      // Empty, hashed by gbp, hashed by OpenSSL, and too long for a batch.
      for (const std::size_t size : {0U, 100U, 4096U, 70000U}) {
        const std::string message(size, 'm');
        Signature signature = *signer.call({key, message});
        CHECK(openssl_verifies(raw, kind.hash, signature, message));
        CHECK(verifier.call({public_key, signature, message}));
        CHECK(verifier.call({public_key, signature, message + "!"}).status() ==
              Status::bad_signature);
        signature.push_back(0);
        CHECK(verifier.call({public_key, signature, message}).status() == Status::bad_signature);
      }
      CHECK(verifier.call({public_key, {}, "message"}).status() == Status::bad_signature);

      const bool is_lattice = std::string_view{kind.name}.starts_with("ML-DSA");
      const bool is_batched =
          kind.is_accelerated && wanted != "openssl" && !(is_lattice && wanted == "multibuffer");
      CHECK(signer.usage().backend - signed_before.backend == (is_batched ? 3 : 0));
      CHECK(signer.usage().openssl - signed_before.openssl == (is_batched ? 1 : 4));
      CHECK((verifier.usage().backend != verified_before.backend) == is_batched);
      CHECK(ERR_peek_error() == 0);
    }
  }

  TEST_CASE_FIXTURE(Named, "parameters choose the encoding, the hash and the padding") {
    for (const auto& [curve, size] : {std::pair{"P-256", 64U}, {"P-384", 96U}, {"P-521", 132U}}) {
      const PrivateKey key{key_of_kind(curve)};
      for (const Hash hash : {Hash::sha1, Hash::sha512}) {
        const Parameters raw{Encoding::raw, hash};
        const Signature plain = *signer.call({key, "text", raw});
        const Signature der = *signer.call({key, "text", {.hash = hash}});
        CHECK(plain.size() == size);
        CHECK(openssl_verifies(key.get(), hash == Hash::sha1 ? "SHA1" : "SHA512", der, "text"));
        CHECK(verifier.call({key.public_key(), plain, "text", raw}));
        CHECK(verifier.call({key.public_key(), der, "text", raw}).status() ==
              Status::bad_signature);
        CHECK(verifier.call({key.public_key(), plain, "text", {.hash = hash}}).status() ==
              Status::bad_signature);
        CHECK(verifier.call({key.public_key(), der, "text", {.hash = Hash::sha224}}).status() ==
              Status::bad_signature);
      }
    }
    for (const char* size : {"RSA-2048", "RSA-1024"}) {
      const PrivateKey key{key_of_kind(size)};
      const Signature usual = *signer.call({key, "text", {.pss = rsa::Pss{}}});
      const Signature short_salt =
          *signer.call({key, "text", {.hash = Hash::sha384, .pss = rsa::Pss{7}}});
      CHECK(openssl_verifies(key.get(), "SHA256", usual, "text", 32));
      CHECK(openssl_verifies(key.get(), "SHA384", short_salt, "text", 7));
      const auto verdict = [&](std::optional<rsa::Pss> pss) {
        return verifier
            .call({key.public_key(), short_salt, "text", {.hash = Hash::sha384, .pss = pss}})
            .status();
      };
      CHECK(verdict(rsa::Pss{7}) == Status::ok);
      CHECK(verdict(rsa::Pss{rsa::Pss::any_salt}) == Status::ok);
      CHECK(verdict(rsa::Pss{}) == Status::bad_signature);
      CHECK(verdict(rsa::Pss{7, Hash::sha256}) == Status::bad_signature);
      CHECK(verdict(std::nullopt) == Status::bad_signature);
      for (const std::size_t salt : {std::size_t{300}, rsa::Pss::any_salt}) {
        CHECK(signer.call({key, "text", {.pss = rsa::Pss{salt}}}).status() ==
              Status::invalid_input);
      }
    }
  }

  TEST_CASE_FIXTURE(Named, "an unsuitable request fails alone in a span of mixed keys") {
    const PrivateKey edwards{key_of_kind("ED25519")};
    const PrivateKey curve{key_of_kind("P-256")};
    const std::vector<KeyAndMessage> cycle{{curve, "a"},
                                           {{}, "no key"},
                                           {edwards, "b"},
                                           {edwards, "a hash", {.hash = Hash::sha256}},
                                           {PrivateKey{key_of_kind("secp256k1")}, "c"},
                                           {curve, "a padding", {.pss = rsa::Pss{}}}};
    std::vector<KeyAndMessage> requests;
    for (int round = 0; round < 10; ++round)
      requests.insert(requests.end(), cycle.begin(), cycle.end());
    std::vector<Signature> signatures(requests.size(), Signature{1, 2, 3});
    std::vector<Status> statuses(requests.size());
    CHECK(signer.run(requests, signatures, statuses) == Status::invalid_input);

    std::vector<Claim> claims;
    for (std::size_t i = 0; i < requests.size(); ++i) {
      CHECK(statuses[i] == (i % 2 == 0 ? Status::ok : Status::invalid_input));
      CHECK(signatures[i].empty() == (i % 2 != 0));
      claims.push_back({requests[i].key.public_key(), signatures[i], requests[i].message,
                        requests[i].parameters});
    }
    std::vector<Nothing> nothing(claims.size());
    std::vector<Status> verdicts(claims.size());
    verifier.run(claims, nothing, verdicts);
    CHECK(verdicts == statuses);
    CHECK(signer.run(requests, std::span{signatures}.first(1), statuses) == Status::invalid_input);
  }

  TEST_CASE_FIXTURE(Named, "a key that the back end refuses is left to OpenSSL") {
    const support::KeyContext context{EVP_PKEY_CTX_new_from_name(nullptr, "RSA", nullptr)};
    EVP_PKEY* made = nullptr;
    REQUIRE((EVP_PKEY_keygen_init(context.get()) == 1 &&
             EVP_PKEY_CTX_set_rsa_keygen_primes(context.get(), 3) == 1 &&
             EVP_PKEY_keygen(context.get(), &made) == 1));
    const PrivateKey key{support::Key{made}.get()};
    CompletionQueue queue;
    Signature signature;
    REQUIRE(signer.submit({key, "text"}, queue,
                          [&](Result<Signature>&& result) { signature = *result; }));
    REQUIRE(readable(queue.fd(), 60000));
    queue.drain();
    CHECK(openssl_verifies(key.get(), "SHA256", signature, "text"));
    CHECK(signer.usage().backend == 0);
    CHECK(signer.usage().openssl == 1);
  }

  TEST_CASE_FIXTURE(Named, "callbacks, queues and coroutines get signatures, unless abandoned") {
    const PrivateKey key{key_of_kind("ED25519")};
    const Signature expected = *signer.call({key, "text"});
    std::atomic<int> right{0};
    const auto judge = [&](const Result<Signature>& result) {
      right += result && *result == expected ? 1 : 0;
    };
    const auto await = [](Signer& on, KeyAndMessage request, CompletionQueue* queue,
                          auto done) -> Detached {
      auto pending = queue == nullptr ? on.async(request) : on.async(request, *queue);
      done(co_await pending);
    };
    {
      CompletionQueue queue;
      REQUIRE(signer.submit({key, "text"}, [&, only_moved = std::make_unique<int>()](
                                               Result<Signature>&& result) { judge(result); }));
      REQUIRE(signer.submit({key, "text"}, queue, judge));
      await(signer, {key, "text"}, nullptr, judge);
      await(signer, {key, "text"}, &queue, judge);
      CHECK(signer.submit({key, "text"}, queue, judge)->abandon() == Abandoned::in_time);
      await(signer, {key, "text"}, &queue, judge).handle.destroy();
    }
    CHECK(eventually([&] { return right == 4; }));
  }
}

TEST_CASE("a back end is chosen by name or by merit, and says why") {
  CHECK_THROWS_WITH_AS(AutoBackend{"gpu"}, doctest::Contains("choose one of openssl, auto, cuda"),
                       std::invalid_argument);
  CHECK(AutoBackend{"host"}.description() == "host");
  CHECK(AutoBackend{"openssl"}.description() == "openssl");
  const AutoBackend best;
  const AutoBackend missing{"daemon"};
  CHECK(missing.name() == best.name());
  CHECK(best.name() != "host");
  CHECK(missing.description().find("; not daemon: ") != std::string_view::npos);
}

TEST_CASE("the chosen back end also serves a dispatcher, whatever its operation") {
  AutoBackend backend;
  Dispatcher<sha::Compute<Hash::sha256>, AutoBackend> hash{backend};
  Dispatcher<p256::Sign, AutoBackend> sign{backend};
  Dispatcher<p256::Verify, AutoBackend> verify{backend};
  const auto key = *p256::SigningKey::prepare({{1, 2, 3}});
  const sha::Digest digest = *hash.call({"text"});
  CHECK(verify.call(
      {key.public_key(), *sign.call({key, digest}), sha::Digest::of(Hash::sha256, "text")}));
}

TEST_CASE("a lone request stays with OpenSSL, on the caller's thread") {
  AutoBackend backend;
  Signer signer{backend};
  CHECK(signer.call({PrivateKey{key_of_kind("P-256")}, "text"}));
  CHECK(signer.usage().openssl == 1);
  CHECK_THROWS_AS((Signer{backend, {.own_threads = false}}), std::invalid_argument);
}

// The callback runs in the library, and the ticket is used in this program.
TEST_CASE("a callback may make a blocking call, and abandon itself") {
  AutoBackend backend{"host"};
  Signer signer{backend};
  const PrivateKey key{key_of_kind("P-256")};
  std::atomic<const Ticket*> own{nullptr};
  std::atomic<bool> done{false};
  const auto ticket = signer.submit({key, "text"}, [&](Result<Signature>&& /*result*/) {
    CHECK(signer.call({key, "more"}));
    CHECK(eventually([&] { return own != nullptr; }));
    CHECK(own.load()->abandon() == Abandoned::while_running);
    done = true;
  });
  own = &*ticket;
  CHECK(eventually([&] { return done.load(); }));
}

TEST_CASE("a forked child goes on signing" * doctest::test_suite("fork")) {
  AutoBackend backend{"host"};
  Signer signer{backend};
  const PrivateKey key{key_of_kind("ED25519")};
  const Signature expected = *signer.call({key, "text"});
  CHECK(in_child([&] { return *signer.call({key, "text"}) == expected; }) == 0);
}

}  // namespace
}  // namespace gbp::test::signing
