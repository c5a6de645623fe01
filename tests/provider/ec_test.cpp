// The provider's answers for EC keys, beside the default provider's.

#include <openssl/x509.h>

#include <array>
#include <tuple>
#include <vector>

#include "ec_fixture.hpp"

namespace gbp::test::evp {
namespace {

TEST_CASE_FIXTURE(Ec, "a point is accepted, checked and used as OpenSSL does, in any encoding") {
  const auto odd = static_cast<std::uint8_t>(q.back() & 1);
  const auto tagged = [&](int tag, const Blob& rest) {
    return join({static_cast<std::uint8_t>(tag)}, rest);
  };
  const Blob both = join(x(q), y(q));
  const Blob low = first_above({0});
  const std::vector<std::pair<Blob, bool>> points{
      {q, true},
      {tagged(2 + odd, x(q)), true},
      {tagged(6 + odd, both), true},
      {tagged(7 - odd, both), false},
      {tagged(5, both), false},
      {tagged(4, join(x(q), x(q))), false},
      {tagged(4, Blob(64, 0)), false},
      {tagged(4, join(plus(x(low), p), y(low))), false},
      {tagged(4, x(q)), false},
      {join(q, Blob{0}), false},
      {Blob{0}, false},
  };
  const Blob signature = sign_digest(unmodified, key(unmodified), digest).bytes;
  const auto use = [&](const Library& library, const Key& peer) {
    return std::tuple{EVP_PKEY_public_check(context_for(library, peer).get()),
                      EVP_PKEY_public_check_quick(context_for(library, peer).get()),
                      verify_digest(library, peer, signature, digest),
                      agree(library, key(library), peer), octets(peer)};
  };
  for (const auto& each : points) {
    const Blob& point = each.first;
    const auto imported = same([&](const Library& library) {
      const Key peer = import(library, "P-256", point);
      return peer ? std::optional{use(library, peer)} : std::nullopt;
    });
    CHECK((imported && std::get<0>(*imported) == 1) == each.second);

    // Takes a key share as libssl does, but carries on after a refusal.
    same([&](const Library& library) {
      const Key peer{EVP_PKEY_new()};
      REQUIRE(EVP_PKEY_copy_parameters(peer.get(), generate_p256(library).get()) == 1);
      const int accepted = EVP_PKEY_set1_encoded_public_key(peer.get(), point.data(), point.size());
      return std::pair{accepted, use(library, peer)};
    });
  }
  CHECK(count("p256_ecdh") == Counts{.backend = 6});
}

TEST_CASE_FIXTURE(Ec, "a private key that is absent or out of range is OpenSSL's business") {
  for (const Blob& scalar : {Blob{}, Blob{0}, n, plus(n, {1}), Blob(33, 1)}) {
    same([&](const Library& library) {
      const Key odd = import(library, "P-256", q, scalar);
      return std::tuple{EVP_PKEY_check(context_for(library, odd).get()),
                        sign_digest(library, odd, digest).result,
                        agree(library, odd, key(library))};
    });
  }
  CHECK(count("p256_sign") == Counts{.cpu = 5});
}

TEST_CASE_FIXTURE(Ec, "EC size queries, short buffers, and digests of the wrong size") {
  for (const std::size_t room : {0U, 16U, 31U, 32U, 71U, 72U}) {
    same([&](const Library& library) {
      return agree(library, key(library), key(library), {}, room);
    });
    same([&](const Library& library) {
      const Output made = sign(begin(library, key(library), EVP_PKEY_sign_init), digest, room);
      const Output whole = Scheme{key(library), "SHA256"}.sign(library, digest, room);
      return std::tuple{made.result, whole.result,
                        room == 0 ? made.bytes.size() + whole.bytes.size() : 0};
    });
  }
  CHECK(count("p256_ecdh") == Counts{.backend = 3, .cpu = 2});
  CHECK(count("p256_sign") == Counts{.backend = 2, .cpu = 8});

  const Blob signature = sign_digest(unmodified, key(unmodified), digest).bytes;
  for (const char* hash : {"SHA256", "SHA384"}) {
    same([&](const Library& library) {
      const Options options{{"digest", hash}};
      return std::pair{
          sign(begin(library, key(library), EVP_PKEY_sign_init, options), digest).result,
          verify(begin(library, key(library), EVP_PKEY_verify_init, options), signature, digest)};
    });
  }
  CHECK(count("p256_verify") == Counts{.backend = 1, .cpu = 1});
}

TEST_CASE_FIXTURE(Ec, "contexts follow an EC key that changes, and outlive it") {
  const Blob other = combine(draw(32));
  const Blob signature = sign_digest(unmodified, key(unmodified), digest).bytes;
  const auto seen = same([&](const Library& library) {
    Key peer = generate_p256(library);
    const KeyContext verifier = begin(library, peer, EVP_PKEY_verify_init);
    const KeyContext exchanger = begin(library, key(library), EVP_PKEY_derive_init);
    EVP_PKEY_derive_set_peer(exchanger.get(), peer.get());
    std::vector<std::pair<int, Output>> results;
    for (const Blob& point : {q, other, q}) {
      EVP_PKEY_set1_encoded_public_key(peer.get(), point.data(), point.size());
      results.emplace_back(verify(verifier, signature, digest),
                           secret_from(KeyContext{EVP_PKEY_CTX_dup(exchanger.get())}));
    }
    peer.reset();
    results.emplace_back(verify(verifier, signature, digest), secret_from(exchanger));
    return results;
  });
  CHECK(seen[0].first == 1);
  CHECK(seen[1].first == 0);
  CHECK(seen[0].second != seen[1].second);
  CHECK(seen[3] == seen[0]);
  CHECK(count("p256_ecdh") == Counts{.backend = 4});
}

TEST_CASE_FIXTURE(Ec, "an EC_KEY reaches gbp, and a new context sees it change") {
  const Blob signature = sign_digest(unmodified, key(unmodified), digest).bytes;
  EC_KEY* legacy = EVP_PKEY_get1_EC_KEY(key(unmodified).get());
  const Key wrapped{EVP_PKEY_new()};
  REQUIRE(EVP_PKEY_assign_EC_KEY(wrapped.get(), legacy) == 1);
  const KeyContext earlier = begin(offloaded, wrapped, EVP_PKEY_verify_init);
  const Blob other = combine(draw(32));
  REQUIRE(EC_KEY_oct2key(legacy, other.data(), other.size(), nullptr) == 1);
  CHECK(verify_digest(offloaded, wrapped, signature, digest) == 0);
  CHECK(verify(earlier, signature, digest) == 1);  // OpenSSL has freed the copy that this one uses
  CHECK(count("p256_verify") == Counts{.backend = 2});
}

TEST_CASE_FIXTURE(Ec, "a generated EC key describes itself as unmodified OpenSSL's does") {
  same([&](const Library& library) {
    const Key made = generate_p256(library);
    const Blob share = octets(made, OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY);
    const std::array sizes{EVP_PKEY_get_bits(made.get()), EVP_PKEY_get_security_bits(made.get()),
                           EVP_PKEY_get_size(made.get()), i2d_PUBKEY(made.get(), nullptr),
                           i2d_PrivateKey(made.get(), nullptr)};
    CHECK(share == octets(made));
    CHECK(EVP_PKEY_check(context_for(library, made).get()) == 1);
    CHECK(EVP_PKEY_eq(Key{EVP_PKEY_dup(made.get())}.get(),
                      import(unmodified, "P-256", share).get()) == 1);
    CHECK(EVP_PKEY_eq(made.get(), key(library).get()) == 0);
    const support::Handle<EC_KEY, EC_KEY_free> legacy{EVP_PKEY_get1_EC_KEY(made.get())};
    CHECK(EC_KEY_check_key(legacy.get()) == 1);

    std::vector<std::string> names;
    for (const auto& each : exported(made)) names.push_back(each.first);
    const auto settable = [&](auto init) {
      return names_in(EVP_PKEY_CTX_settable_params(begin(library, made, init).get()));
    };
    return std::tuple{sizes,
                      names,
                      names_in(EVP_PKEY_gettable_params(made.get())),
                      settable(EVP_PKEY_sign_init),
                      settable(EVP_PKEY_derive_init),
                      settable(EVP_PKEY_keygen_init)};
  });
  CHECK(count("p256_keygen") == Counts{.stock = 1});
}

TEST_CASE_FIXTURE(Ec, "an import is OpenSSL's, whatever is selected, added or repeated") {
  const auto text = [](const char* name, const char* value) {
    return OSSL_PARAM_construct_utf8_string(name, const_cast<char*>(value), 0);
  };
  Blob mine = q;
  Blob other = combine({2});
  Blob scalar = d;
  int one = 1;
  const OSSL_PARAM group = text("group", "P-256");
  const OSSL_PARAM point = OSSL_PARAM_construct_octet_string("pub", mine.data(), mine.size());
  for (const OSSL_PARAM& extra :
       {OSSL_PARAM_construct_end(), text("group", "P-384"), text("encoding", "explicit"),
        text("encoding", "none"), text("point-format", "compressed"), text("group-check", "named"),
        text("group-check", "default"), text("pub", "text"), text("priv", "text"),
        OSSL_PARAM_construct_int("use-cofactor-flag", &one),
        OSSL_PARAM_construct_int("decoded-from-explicit", &one),
        OSSL_PARAM_construct_octet_string("pub", other.data(), other.size()),
        OSSL_PARAM_construct_BN("priv", scalar.data(), scalar.size())}) {
    for (const int selection :
         {EVP_PKEY_KEY_PARAMETERS, EVP_PKEY_PUBLIC_KEY, EVP_PKEY_KEYPAIR,
          OSSL_KEYMGMT_SELECT_KEYPAIR, EVP_PKEY_KEY_PARAMETERS | OSSL_KEYMGMT_SELECT_PRIVATE_KEY}) {
      for (auto list : {std::array{group, point, extra, OSSL_PARAM_construct_end()},
                        std::array{point, extra, group, OSSL_PARAM_construct_end()}}) {
        same([&](const Library& library) {
          const KeyContext context{EVP_PKEY_CTX_new_from_name(library.get(), "EC", nullptr)};
          EVP_PKEY* made = nullptr;
          EVP_PKEY_fromdata_init(context.get());
          const int result = EVP_PKEY_fromdata(context.get(), &made, selection, list.data());
          return std::pair{result, exported(Key{made})};
        });
      }
    }
  }
}

TEST_CASE_FIXTURE(Ec, "a key is generated from stock after an imported model") {
  for (const Key& model :
       {import(offloaded, "P-256", q), key(offloaded), import(offloaded, "P-256", {})}) {
    const Key made = support::generate(begin(offloaded, model, EVP_PKEY_keygen_init));
    CHECK(EVP_PKEY_check(context_for(offloaded, made).get()) == 1);
  }
  CHECK(count("p256_keygen") == Counts{.stock = 3});
}

TEST_CASE_FIXTURE(Ec, "a context keeps the group of its first key") {
  for (const auto& groups :
       {std::array{"P-256", "P-384", "P-256"}, std::array{"P-384", "P-256", "P-521"},
        std::array{"none", "P-256", "none"}}) {
    for (const Options& later : {Options{}, Options{{"encoding", "explicit"}}}) {
      same([&](const Library& library) {
        const KeyContext context{EVP_PKEY_CTX_new_from_name(library.get(), "EC", nullptr)};
        EVP_PKEY_keygen_init(context.get());
        std::vector<int> bits;
        for (const char* group : groups) {
          apply(context.get(), {{"group", group}});
          const Key made = support::generate(context);
          bits.push_back(made ? EVP_PKEY_get_bits(made.get()) : 0);
          evp::apply(context.get(), later);
        }
        return bits;
      });
    }
  }
}

TEST_CASE_FIXTURE(Ec, "other curves and explicit parameters pass through, uncounted") {
  const std::string before = offloaded.parameter("stats");
  for (const Options& options : {Options{{"group", "P-521"}}, Options{{"group", "secp256k1"}},
                                 Options{{"group", "P-256"}, {"encoding", "explicit"}}}) {
    const Key mine = generate(offloaded, "EC", options);
    const Key theirs = support::generate(begin(offloaded, mine, EVP_PKEY_keygen_init));
    const Blob signature = Scheme{mine, "SHA256"}.sign(offloaded, digest).bytes;
    CHECK(same([&](const Library& library) {
            return Scheme{mine, "SHA256"}.verify(library, signature, digest);
          }) == 1);
    CHECK(same([&](const Library& library) { return agree(library, mine, theirs); }).result == 1);
  }
  const Key sm2 = generate(offloaded, "SM2");
  CHECK(Scheme{sm2, "SM3"}.verify(offloaded, Scheme{sm2, "SM3"}.sign(offloaded, digest).bytes,
                                  digest) == 1);
  for (const bool swapped : {false, true}) {
    CHECK(same([&](const Library& library) {
            const Key larger = generate(library, "EC", {{"group", "P-521"}});
            return swapped ? agree(library, larger, key(library))
                           : agree(library, key(library), larger);
          }).result == 0);
  }
  CHECK(offloaded.parameter("stats") == before);
}

TEST_CASE_FIXTURE(Ec, "P-384 is offloaded, has a switch of its own, and does not mix with P-256") {
  const Library without = load({{"GBP_P384", "no"}, {"GBP_OFFLOAD", "always"}});
  for (const Library* library : {&offloaded, &without}) {
    const Key mine = generate(*library, "EC", {{"group", "P-384"}});
    const Key theirs = generate(unmodified, "EC", {{"group", "secp384r1"}});
    const Blob signature = Scheme{mine, "SHA384"}.sign(*library, digest).bytes;
    CHECK(Scheme{mine, "SHA384"}.verify(unmodified, signature, digest) == 1);
    CHECK(Scheme{mine, "SHA384"}.verify(*library, signature, digest) == 1);
    // NOLINTNEXTLINE(readability-suspicious-call-argument): this is the other side
    CHECK(agree(*library, mine, theirs) == agree(unmodified, theirs, mine));
    CHECK(agree(*library, mine, key(*library)).result == 0);
    const bool is_on = library == &offloaded;
    CHECK(counts(*library, "p384_keygen") == (is_on ? Counts{.stock = 1} : Counts{.cpu = 1}));
    for (const char* operation : {"p384_sign", "p384_verify", "p384_ecdh"}) {
      CHECK(counts(*library, operation) == (is_on ? Counts{.backend = 1} : Counts{.cpu = 1}));
    }
  }
}

TEST_CASE_FIXTURE(Ec, "options that shape a P-256 key, secret or signature go to the CPU") {
  CHECK(generate(offloaded, "EC", {{"group", "prime256v1"}, {"encoding", "named_curve"}}));
  CHECK(generate(offloaded, "EC", {{"group", "P-256"}, {"point-format", "compressed"}}));
  CHECK(count("p256_keygen") == Counts{.stock = 1, .cpu = 1});

  for (const Options& options :
       {Options{{"kdf-type", "X963KDF"}, {"kdf-digest", "SHA256"}, {"kdf-outlen", "48"}},
        Options{{"ecdh-cofactor-mode", "1"}}}) {
    for (const std::size_t room : {0U, 64U}) {
      CHECK(same([&](const Library& library) {
              return agree(library, key(library), key(library), options, room);
            }).result == 1);
    }
  }
  CHECK(count("p256_ecdh") == Counts{.cpu = 2});

  // OpenSSL 3.0 ignores this option, and gbp need not know which versions do.
  const auto deterministic = [&](const Library& library) {
    const Key mine = key(library);
    const HashContext context = Scheme{mine, "SHA256"}.begin(library, EVP_DigestSignInit_ex);
    EVP_DigestSignUpdate(context.get(), q.data(), q.size());
    unsigned type = 1;
    const std::array list{OSSL_PARAM_construct_uint("nonce-type", &type),
                          OSSL_PARAM_construct_end()};
    REQUIRE(EVP_PKEY_CTX_set_params(EVP_MD_CTX_get_pkey_ctx(context.get()), list.data()) == 1);
    return Scheme::sign(context, digest);
  };
  CHECK((deterministic(unmodified) == deterministic(offloaded)) == is_at_least(2));
  CHECK(count("p256_sign") == Counts{.cpu = 1});
}

}  // namespace
}  // namespace gbp::test::evp
