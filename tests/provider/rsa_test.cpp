// The provider's answers for RSA, beside the default provider's.

#include "support/rsa.hpp"

#include <openssl/pem.h>
#include <openssl/rsa.h>

#include <array>
#include <deque>
#include <future>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "evp.hpp"

namespace gbp::test::evp {
namespace {

struct Rsa : Compared {
  static constexpr std::array hashes{"SHA1",     "SHA224",     "SHA256",     "SHA384",
                                     "SHA512",   "SHA512-224", "SHA512-256", "SHA3-224",
                                     "SHA3-256", "SHA3-384",   "SHA3-512",   "MD5-SHA1"};
  static constexpr Options::value_type pss{"rsa_padding_mode", "pss"};
  static constexpr Options::value_type unsalted{"rsa_pss_saltlen", "0"};
  static constexpr Options::value_type unpadded{"rsa_padding_mode", "none"};

  const support::RsaNumbers numbers = support::seeded_rsa_numbers(2048);
  const Blob message = Blob(130, 7);
  const Library on_cpu = load({{"GBP_OFFLOAD", "never"}});

  [[nodiscard]] Key key(const Library& library, const char* type = "RSA") const {
    return import_key(library, numbers, type);
  }

  // It takes only that hash, MGF1 with SHA-1, and salts of at least 24 bytes.
  [[nodiscard]] Key restricted(const Library& library, std::string hash = "SHA384") const {
    std::string mask = "SHA1";
    int salt = 24;
    const std::array options{
        OSSL_PARAM_construct_utf8_string(OSSL_PKEY_PARAM_RSA_DIGEST, hash.data(), 0),
        OSSL_PARAM_construct_utf8_string(OSSL_PKEY_PARAM_RSA_MGF1_DIGEST, mask.data(), 0),
        OSSL_PARAM_construct_int(OSSL_PKEY_PARAM_RSA_PSS_SALTLEN, &salt),
        OSSL_PARAM_construct_end()};
    return import_key(library, numbers, "RSA-PSS", options.data());
  }

  [[nodiscard]] Counts privates() const { return counts(offloaded, "rsa2048_private"); }

  [[nodiscard]] Blob digest(const char* hash) const {
    return output(EVP_MAX_MD_SIZE,
                  [&](unsigned char* out, std::size_t* size) {
                    return EVP_Q_digest(stock.get(), hash, nullptr, message.data(), message.size(),
                                        out, size);
                  })
        .bytes;
  }

  [[nodiscard]] Output sign_directly(const Options& options, const Blob& input,
                                     std::size_t room = 256) const {
    return same([&](const Library& library) {
      return sign(begin(library, key(library), EVP_PKEY_sign_init, options), input, room);
    });
  }

  // Checks a PSS signature from each path against the default provider's, up to its salt.
  void check_salt(auto make_key, const char* hash, const Options& options, int size) const {
    const std::string digits = std::to_string(size);
    Options exact = options;
    exact.emplace_back("rsa_pss_saltlen", digits.c_str());
    for (const Library* library : {&stock, &offloaded, &on_cpu}) {
      const Output made = Scheme{make_key(*library), hash, options}.sign(*library, message);
      CHECK(Scheme{make_key(stock), hash, exact}.verify(stock, made.bytes, message) == 1);
    }
  }
};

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
  CHECK(Scheme{make(stock)}.verify(stock, signature, message) == 1);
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
  const Key unnamed = restricted(stock, "SHA3-256");
  REQUIRE(unnamed);
  for (const auto init : {EVP_DigestSignInit_ex, EVP_DigestVerifyInit_ex}) {
    CHECK(same([&](const Library& library) {
            const HashContext context{EVP_MD_CTX_new()};
            return init(context.get(), nullptr, "SHA1", library.get(), nullptr, unnamed.get(),
                        nullptr);
          }) <= 0);
  }

  const Key old = restricted(stock, "SHA1");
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
  const Output whole = Scheme{key(stock), "SHA256"}.sign(stock, join(message, Blob{1}));
  CHECK(same(observe) == whole);
  CHECK(observe(on_cpu) == whole);
  CHECK(privates() == Counts{.backend = 1});
}

TEST_CASE_FIXTURE(Rsa, "RSA verification and recovery are the default provider's") {
  const Blob signature = Scheme{key(stock), "SHA256"}.sign(stock, message).bytes;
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

TEST_CASE_FIXTURE(Rsa, "RSA keys are gbp's, and are described, copied and written as stock ones") {
  CHECK(std::string{OSSL_PROVIDER_get0_name(EVP_PKEY_get0_provider(key(offloaded).get()))} ==
        "gbp");
  CHECK(EVP_PKEY_eq(key(offloaded).get(), key(stock).get()) == 1);
  CHECK(EVP_PKEY_eq(restricted(stock).get(), restricted(offloaded).get()) == 1);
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
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
      RSA* legacy = EVP_PKEY_get1_RSA(copy.get());
      CHECK(RSA_print(text.get(), legacy, 0) == 1);
      RSA_free(legacy);
#pragma GCC diagnostic pop
      values.push_back(exported(copy));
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

TEST_CASE_FIXTURE(Rsa, "an RSA key of gbp's prints its public half, and not its parameters alone") {
  for (const Key& mine : {key(offloaded), key(offloaded, "RSA-PSS"), restricted(offloaded)}) {
    const support::Handle<BIO, BIO_free> text{BIO_new(BIO_s_mem())};
    CHECK(EVP_PKEY_print_params(text.get(), mine.get(), 0, nullptr) <= 0);
    CHECK(BIO_ctrl_pending(text.get()) == 0);
    ERR_clear_error();
    CHECK(EVP_PKEY_print_public(text.get(), mine.get(), 0, nullptr) == 1);
  }
}

TEST_CASE_FIXTURE(Rsa, "offload = auto pauses a job for an RSA signature, and no other caller") {
  const Library library = load({{"GBP_FALLBACK", "no"}});
  const Key mine = import_key(stock, support::seeded_rsa_numbers(4096));
  const Scheme scheme{mine, "SHA256", {pss}};
  CHECK(scheme.sign(library, message, 512).result == 1);
  CHECK(library.parameter("backend") == "none");

  std::set<Blob> signatures;
  std::deque<Job> jobs;
  for (int i = 0; i < 4; ++i) {
    REQUIRE(jobs.emplace_back([&] { signatures.insert(scheme.sign(library, message, 512).bytes); })
                .run());
  }
  for (Job& job : jobs) finish(job);
  CHECK(signatures.size() == 4);
  for (const Blob& signature : signatures) CHECK(scheme.verify(stock, signature, message) == 1);
  CHECK(counts(library, "rsa4096_private") == Counts{.backend = 4, .cpu = 1});
}

TEST_CASE_FIXTURE(Rsa, "without a back end RSA signs on the CPU, or with fallback = no fails") {
  for (const bool fallback : {true, false}) {
    const Library library = load({{"GBP_BACKEND", "daemon"},
                                  {"GBP_OFFLOAD", "always"},
                                  {"GBP_FALLBACK", fallback ? "yes" : "no"}});
    CHECK(Scheme{key(library), "SHA256"}.sign(library, message) ==
          (fallback ? Scheme{key(stock), "SHA256"}.sign(stock, message) : Output{}));
    CHECK(counts(library, "rsa2048_private") == Counts{.cpu = fallback ? 1U : 0U});
    ERR_clear_error();
  }
}

// Its p is the product of two primes, and its d is right for all three.
support::RsaNumbers numbers_with_false_prime() {
  const support::Handle<BN_CTX, BN_CTX_free> scratch{BN_CTX_new()};
  const auto bytes = [](const Number& value) {
    Blob made(static_cast<std::size_t>(BN_num_bytes(value.get())));
    BN_bn2bin(value.get(), made.data());
    return made;
  };
  const auto times = [&](const Blob& a, const Blob& b) {
    const Number product{BN_new()};
    REQUIRE(BN_mul(product.get(), number(a).get(), number(b).get(), scratch.get()) == 1);
    return bytes(product);
  };
  const auto less_one = [](Blob odd) {
    --odd.back();
    return odd;
  };
  const Blob& a = support::seeded_prime(512, 0);
  const Blob& q = support::seeded_prime(1024, 0);
  for (unsigned index = 1;; ++index) {
    const Blob& b = support::seeded_prime(512, index);
    auto made = support::rsa_numbers(times(a, b), q);
    if (!made || made->n.front() < 0x80) continue;
    const Number order = number(times(times(less_one(a), less_one(b)), less_one(q)));
    const Number d{BN_mod_inverse(nullptr, number(made->e).get(), order.get(), scratch.get())};
    if (!d) continue;
    made->d = bytes(d);
    return *made;
  }
}

TEST_CASE_FIXTURE(Rsa, "a false prime fails the back end's check, and other RSA keys go on") {
  const support::RsaNumbers flawed = numbers_with_false_prime();
  const Output right = Scheme{import_key(stock, flawed), "SHA256"}.sign(stock, message);
  REQUIRE(Scheme{import_key(stock, flawed), "SHA256"}.verify(stock, right.bytes, message) == 1);

  const Library lenient = load({{"GBP_OFFLOAD", "always"}});
  CHECK(Scheme{import_key(lenient, flawed), "SHA256"}.sign(lenient, message) == right);
  CHECK(ERR_peek_error() == 0);
  CHECK(counts(lenient, "rsa2048_private") == Counts{.cpu = 1});

  const KeyContext strict = begin(offloaded, import_key(offloaded, flawed), EVP_PKEY_sign_init);
  Blob untouched(256, 5);
  std::size_t size = untouched.size();
  CHECK(EVP_PKEY_sign(strict.get(), untouched.data(), &size, message.data(), 32) <= 0);
  CHECK(ERR_GET_REASON(ERR_peek_error()) == ERR_R_OPERATION_FAIL);
  CHECK(untouched == Blob(256, 5));

  CHECK(sign_directly({}, Blob(32)).result == 1);
  CHECK(privates() == Counts{.backend = 1});
}

TEST_CASE_FIXTURE(Rsa, "threads share an RSA key, and never draw the same salt") {
  const Key mine = key(offloaded);
  const Scheme scheme{mine, "SHA256", {pss, {"rsa_pss_saltlen", "max"}}};
  std::array<std::future<std::array<Blob, 6>>, 3> threads;
  for (auto& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      std::array<Blob, 6> made;
      for (Blob& signature : made) signature = scheme.sign(offloaded, message).bytes;
      return made;
    });
  }
  std::set<Blob> distinct;
  for (auto& thread : threads) {
    for (const Blob& signature : thread.get()) distinct.insert(signature);
  }
  CHECK(distinct.size() == 18);
  for (const Blob& signature : distinct) CHECK(scheme.verify(offloaded, signature, message) == 1);
}

TEST_CASE_FIXTURE(Rsa, "a forked child signs with its parent's RSA key, and salts of its own" *
                           doctest::test_suite("fork")) {
  const Library library = load({{"GBP_OFFLOAD", "always"}});
  const Key mine = key(library);
  const Scheme scheme{mine, "SHA256", {pss, {"rsa_pss_saltlen", "8"}}};
  REQUIRE(scheme.sign(library, message).result == 1);
  std::array<int, 2> pipe{};
  REQUIRE(::pipe(pipe.data()) == 0);

  const bool on_card = backend != "host";  // which the parent has opened
  CHECK(in_child([&] {
          const Blob signature = scheme.sign(library, message).bytes;
          return ::write(pipe[1], signature.data(), signature.size()) == 256 &&
                 counts(library, "rsa2048_private") ==
                     (on_card ? Counts{.cpu = 1} : Counts{.backend = 1});
        }) == 0);
  ::close(pipe[1]);
  Blob childs(256);
  CHECK(::read(pipe[0], childs.data(), childs.size()) == 256);
  ::close(pipe[0]);
  CHECK(scheme.verify(library, childs, message) == 1);
  CHECK(scheme.sign(library, message).bytes != childs);
}

}  // namespace
}  // namespace gbp::test::evp
