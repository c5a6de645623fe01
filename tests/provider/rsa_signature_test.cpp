// RSA signatures, against the default provider.

#include <array>
#include <string>
#include <tuple>
#include <vector>

#include "rsa_fixture.hpp"

namespace gbp::test::evp {
namespace {

Blob algorithm_id(const HashContext& context) {
  Blob id(128);
  std::array wanted{
      OSSL_PARAM_construct_octet_string(OSSL_SIGNATURE_PARAM_ALGORITHM_ID, id.data(), id.size()),
      OSSL_PARAM_construct_end()};
  REQUIRE(EVP_PKEY_CTX_get_params(EVP_MD_CTX_get_pkey_ctx(context.get()), wanted.data()) == 1);
  id.resize(wanted[0].return_size);
  return id;
}

TEST_CASE_FIXTURE(Rsa, "RSA signs a message or its digest, with either padding and every hash") {
  for (const char* hash : hashes) {
    CAPTURE(hash);
    for (Options options : {Options{}, Options{pss, unsalted}}) {
      const Output whole = same([&](const Library& library) {
        return Scheme{key(library), hash, options}.sign(library, message);
      });
      CHECK(whole.result == 1);
      CHECK(Scheme{key(on_cpu), hash, options}.sign(on_cpu, message) == whole);
      options.emplace_back("digest", hash);
      CHECK(sign_directly(options, digest(hash)) == whole);
    }
  }
  CHECK(privates() == Counts{.backend = 4 * hashes.size()});
  CHECK(counts(on_cpu, "rsa2048_private") == Counts{.cpu = 2 * hashes.size()});
}

TEST_CASE_FIXTURE(Rsa, "PSS takes any size of salt and any hash for its mask") {
  std::vector<std::pair<const char*, int>> salts{{"digest", 32}, {"max", 222}, {"auto", 222},
                                                 {"1", 1},       {"100", 100}, {"222", 222}};
  if (is_at_least(1)) salts.emplace_back("auto-digestmax", 32);
  const auto plain = [&](const Library& library) { return key(library); };
  const auto typed = [&](const Library& library) { return key(library, "RSA-PSS"); };
  for (const auto& [name, size] : salts) {
    check_salt(plain, "SHA256", {pss, {"rsa_pss_saltlen", name}}, size);
  }
  check_salt(typed, "SHA256", {}, is_at_least(1) ? 32 : 222);
  for (const char* mask : hashes) {
    check_salt(typed, "SHA384", {{"rsa_mgf1_md", mask}, {"rsa_pss_saltlen", "digest"}}, 48);
  }
  CHECK(privates() == Counts{.backend = salts.size() + 1 + hashes.size()});
}

TEST_CASE_FIXTURE(Rsa, "an RSA-PSS key keeps to its restrictions") {
  const auto make = [&](const Library& library) { return restricted(library); };
  check_salt(make, "SHA384", {}, 24);
  check_salt(make, nullptr, {{"rsa_pss_saltlen", "digest"}}, 48);
  const Blob signature = sign_digest(offloaded, make(offloaded), digest("SHA384")).bytes;
  CHECK(Scheme{make(unmodified)}.verify(unmodified, signature, message) == 1);
  CHECK(privates() == Counts{.backend = 3});

  for (const auto& option : Options{{"digest", "SHA256"},
                                    {"rsa_mgf1_md", "SHA384"},
                                    {"rsa_pss_saltlen", "23"},
                                    {"rsa_padding_mode", "pkcs1"},
                                    unpadded}) {
    CHECK(same([&](const Library& library) {
            const KeyContext context = begin(library, make(library), EVP_PKEY_sign_init);
            return EVP_PKEY_CTX_ctrl_str(context.get(), option.first, option.second);
          }) <= 0);
  }
  CHECK(same([&](const Library& library) {
          const HashContext context{EVP_MD_CTX_new()};
          return EVP_DigestSignInit_ex(context.get(), nullptr, "SHA256", library.get(), nullptr,
                                       make(library).get(), nullptr);
        }) <= 0);
}

TEST_CASE_FIXTURE(Rsa, "a restriction that OpenSSL cannot export does not turn into SHA-1") {
  const Key unnamed = restricted(unmodified, "SHA3-256");
  REQUIRE(unnamed);
  for (const auto init : {EVP_DigestSignInit_ex, EVP_DigestVerifyInit_ex}) {
    CHECK(same([&](const Library& library) {
            const HashContext context{EVP_MD_CTX_new()};
            return init(context.get(), nullptr, "SHA1", library.get(), nullptr, unnamed.get(),
                        nullptr);
          }) <= 0);
  }

  const Key old = restricted(unmodified, "SHA1");
  check_salt([&](const Library&) { return Key{EVP_PKEY_dup(old.get())}; }, "SHA1", {}, 24);
  CHECK(sign_digest(offloaded, old, digest("SHA1")).result == 1);
  CHECK(ERR_peek_error() == 0);
  CHECK(privates() == Counts{});
  CHECK(sign_digest(offloaded, restricted(offloaded, "SHA1"), digest("SHA1")).result == 1);
  CHECK(privates() == Counts{.backend = 1});
}

TEST_CASE_FIXTURE(Rsa, "an RSA signature names its algorithm as OpenSSL's does") {
  same([&](const Library& library) {
    const auto id = [&](const Key& key, const char* hash, const Options& options) {
      return algorithm_id(Scheme{key, hash, options}.begin(library, EVP_DigestSignInit_ex));
    };
    return std::array{id(key(library), "SHA256", {}), id(key(library), "SHA512", {pss}),
                      id(restricted(library), nullptr, {})};
  });
}

TEST_CASE_FIXTURE(Rsa, "RSA signs without a hash, and without padding below the modulus") {
  for (const std::size_t size : {0U, 1U, 36U, 245U}) {
    CHECK(sign_directly({}, Blob(size, 9)).result == 1);
  }
  Blob last = numbers.n;
  --last.back();
  for (const Blob& block : {Blob(256, 0), join(Blob(255, 0), Blob{1}), Blob(256, 9), last}) {
    CHECK(sign_directly({unpadded}, block).result == 1);
  }
  for (const Blob& block : {numbers.n, Blob(256, 0xff)}) {
    CHECK(sign_directly({unpadded}, block).result <= 0);
  }
  CHECK(privates() == Counts{.backend = 10});
}

TEST_CASE_FIXTURE(Rsa, "an RSA input or buffer of the wrong size is the default provider's error") {
  CHECK(sign_directly({}, Blob(246)).result <= 0);
  CHECK(sign_directly({}, Blob(32), 255).result <= 0);
  CHECK(sign_directly({unpadded}, Blob(255)).result <= 0);
  CHECK(sign_directly({unpadded}, Blob(257)).result <= 0);
  CHECK(sign_directly({{"digest", "SHA256"}}, Blob(31)).result <= 0);
  CHECK(sign_directly({pss}, Blob(32)).result <= 0);  // its hash is SHA-1
  for (const auto& each : {std::pair{"223", 256U}, {"5000", 256U}, {"0", 255U}}) {
    CHECK(same([&](const Library& library) {
            return Scheme{key(library), "SHA256", {pss, {"rsa_pss_saltlen", each.first}}}.sign(
                library, message, each.second);
          }).result <= 0);
  }
  CHECK(sign_directly({}, Blob(32), 0) == Output{1, Blob(256)});  // which asks for the size
  CHECK(privates() == Counts{.cpu = 9});
}

TEST_CASE_FIXTURE(Rsa, "X9.31, MD5 and keys that gbp cannot take are left to OpenSSL") {
  const auto signs = [&](auto make_key, const char* hash = "SHA256", const Options& options = {}) {
    return same([&](const Library& library) {
             return Scheme{make_key(library), hash, options}.sign(library, message);
           }).result == 1;
  };
  const auto with = [](const support::RsaNumbers& changed) {
    return [changed](const Library& library) { return import_key(library, changed); };
  };
  CHECK(signs(with(numbers), "SHA256", {{"rsa_padding_mode", "x931"}}));
  CHECK(signs(with(numbers), "MD5"));
  CHECK(signs(with({numbers.n, numbers.e, numbers.d, {}, {}, {}, {}, {}})));
  CHECK_FALSE(signs(with({numbers.n, numbers.e, {}, {}, {}, {}, {}, {}})));
  for (const auto part : {&support::RsaNumbers::dp, &support::RsaNumbers::qinv}) {
    support::RsaNumbers wrong = numbers;
    (wrong.*part).back() ^= 2;
    CHECK(signs(with(wrong)));
  }
  const Key three = generate(offloaded, "RSA", {{"rsa_keygen_primes", "3"}});
  CHECK(signs([&](const Library&) { return Key{EVP_PKEY_dup(three.get())}; }));
  CHECK(privates() == Counts{.cpu = 7});

  CHECK(signs(with(support::seeded_rsa_numbers(1024)), "SHA256", {pss, unsalted}));
  CHECK(privates() == Counts{.cpu = 7});
}

TEST_CASE_FIXTURE(Rsa, "RSA signs with each size of key, and either order of primes") {
  for (const int bits : {2048, 3072, 4096}) {
    const support::RsaNumbers usual = support::seeded_rsa_numbers(bits);
    const auto swapped = support::rsa_numbers(usual.q, usual.p, Blob{1, 0, 0, 0, 15});
    for (const auto& each : {usual, swapped.value_or(support::RsaNumbers{})}) {
      CHECK(same([&](const Library& library) {
              return Scheme{import_key(library, each), "SHA512", {pss, unsalted}}.sign(
                  library, message, 512);
            }).result == 1);
    }
    CHECK(counts(offloaded, "rsa" + std::to_string(bits) + "_private") == Counts{.backend = 2});
  }
}

TEST_CASE_FIXTURE(Rsa, "an RSA context follows its options, and may be copied and used again") {
  const auto observe = [&](const Library& library) {
    const KeyContext direct = begin(library, key(library), EVP_PKEY_sign_init);
    std::vector seen{sign(direct, Blob(32))};
    for (const auto& option : Options{{"digest", "SHA256"}, {"digest", "SHA3-256"}}) {
      evp::apply(direct.get(), {option});
      seen.push_back(sign(direct, Blob(32)));
    }
    evp::apply(direct.get(), {pss, unsalted});
    seen.push_back(sign(direct, Blob(32)));
    seen.push_back(sign(KeyContext{EVP_PKEY_CTX_dup(direct.get())}, Blob(32, 1)));

    const HashContext whole =
        Scheme{key(library), "SHA256", {pss, unsalted}}.begin(library, EVP_DigestSignInit_ex);
    const HashContext copy{EVP_MD_CTX_new()};
    REQUIRE(EVP_DigestSignUpdate(whole.get(), message.data(), message.size()) == 1);
    REQUIRE(EVP_MD_CTX_copy_ex(copy.get(), whole.get()) == 1);
    seen.push_back(Scheme::sign(copy, Blob(5000, 1)));
    EVP_MD_CTX_set_flags(whole.get(), EVP_MD_CTX_FLAG_FINALISE);
    seen.push_back(Scheme::sign(whole, {}));
    REQUIRE(EVP_DigestSignInit(whole.get(), nullptr, EVP_sha384(), nullptr, nullptr) == 1);
    seen.push_back(Scheme::sign(whole, message));
    return seen;
  };
  const auto expected = same(observe);
  CHECK(observe(on_cpu) == expected);
  CHECK(privates() == Counts{.backend = expected.size()});
}

TEST_CASE_FIXTURE(Rsa, "an RSA context that refuses to begin again still signs the whole message") {
  const auto observe = [&](const Library& library) {
    const HashContext context =
        Scheme{key(library), "SHA256"}.begin(library, EVP_DigestSignInit_ex);
    REQUIRE(EVP_DigestSignUpdate(context.get(), message.data(), message.size()) == 1);
    REQUIRE(EVP_DigestSignInit(context.get(), nullptr, EVP_sha384(), nullptr, nullptr) <= 0);
    ERR_clear_error();
    return Scheme::sign(context, {1});
  };
  const Output whole = Scheme{key(unmodified), "SHA256"}.sign(unmodified, join(message, Blob{1}));
  CHECK(same(observe) == whole);
  CHECK(observe(on_cpu) == whole);
  CHECK(privates() == Counts{.backend = 1});
}

TEST_CASE_FIXTURE(Rsa, "RSA verification and recovery are the default provider's") {
  const Blob signature = Scheme{key(unmodified), "SHA256"}.sign(unmodified, message).bytes;
  const Options options{{"digest", "SHA256"}};
  CHECK(same([&](const Library& library) {
          const Key mine = key(library);
          const KeyContext recovery = begin(library, mine, EVP_PKEY_verify_recover_init, options);
          return std::tuple{Scheme{mine, "SHA256"}.verify(library, signature, message),
                            Scheme{mine, "SHA256"}.verify(library, signature, {1}),
                            verify(begin(library, mine, EVP_PKEY_verify_init, options), signature,
                                   digest("SHA256")),
                            output(256, [&](unsigned char* out, std::size_t* size) {
                              return EVP_PKEY_verify_recover(recovery.get(), out, size,
                                                             signature.data(), 256);
                            })};
        }) == std::tuple{1, 0, 1, Output{1, digest("SHA256")}});
  CHECK(counts(offloaded, "rsa2048_public") == Counts{.cpu = 4});
}

}  // namespace
}  // namespace gbp::test::evp
