// What a program has chosen for its library context applies to gbp's keys too.

#include <openssl/rand.h>
#include <sys/mman.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "kem.hpp"
#include "key_origins.hpp"
#include "support/rsa.hpp"

namespace gbp::test::evp {
namespace {

TEST_CASE_FIXTURE(Compared, "a signature may use another provider's hash") {
  OSSL_PROVIDER_set_default_search_path(offloaded.get(), OPENSSL_info(OPENSSL_INFO_MODULES_DIR));
  const support::LoadedProvider theirs{OSSL_PROVIDER_load(unmodified.get(), "legacy")};
  const support::LoadedProvider ours{OSSL_PROVIDER_load(offloaded.get(), "legacy")};
  REQUIRE((theirs && ours));
  const Blob message(100, 1);
  const Output signature = same([&](const Library& library) {
    const Key key = import_key(library, support::seeded_rsa_numbers(2048));
    return Scheme{key, "MD4"}.sign(library, message);
  });
  CHECK(signature.result == 1);
}

TEST_CASE_FIXTURE(Compared, "an operation's query chooses its hash, and may still name gbp") {
  const auto begins = [&](const Library& library, const char* query) {
    const Key key = generate_p256(library);
    const HashContext context{EVP_MD_CTX_new()};
    const std::array list{
        OSSL_PARAM_construct_utf8_string("digest", const_cast<char*>("SHA256"), 0),
        OSSL_PARAM_construct_utf8_string("properties", const_cast<char*>(query), 0),
        OSSL_PARAM_construct_end()};
    return EVP_DigestSignInit_ex(context.get(), nullptr, "SHA256", library.get(), nullptr,
                                 key.get(), list.data());
  };
  CHECK(same([&](const Library& library) { return begins(library, "provider=default"); }) == 1);
  CHECK(same([&](const Library& library) { return begins(library, "provider=legacy"); }) != 1);

  const Key key = generate_p256(offloaded);
  const HashContext context{EVP_MD_CTX_new()};
  REQUIRE(EVP_DigestSignInit_ex(context.get(), nullptr, "SHA256", offloaded.get(), "provider=gbp",
                                key.get(), nullptr) == 1);
  CHECK(Scheme::sign(context, Blob(10)).result == 1);
  CHECK(counts(offloaded, "p256_sign").backend == 1);
}

// While it lives, all of the process's randomness is a count from one.
class CountingGenerator {
 public:
  CountingGenerator() {
    next_ = 0;
    REQUIRE(RAND_set_rand_method(&method) == 1);
  }
  CountingGenerator(const CountingGenerator&) = delete;
  CountingGenerator& operator=(const CountingGenerator&) = delete;
  ~CountingGenerator() { RAND_set_rand_method(nullptr); }

 private:
  static int draw(unsigned char* bytes, int count) {
    std::generate_n(bytes, count, [] { return ++next_; });
    return 1;
  }

  static inline unsigned char next_ = 0;
  static constexpr RAND_METHOD method{nullptr, &draw, nullptr, nullptr, &draw, [] { return 1; }};
};

TEST_CASE_FIXTURE(Compared, "keys and nonces come from the generator that the program has chosen") {
  same([&](const Library& library) {
    generate(library, "X25519");  // the change must count at once
    const CountingGenerator counting;
    const Key curve = generate_p256(library);
    std::vector drawn{octets(curve), octets(generate(library, "X25519")),
                      octets(generate(library, "ED25519")),
                      sign_digest(library, curve, Blob(32, 1)).bytes};
    if (is_at_least(5)) {
      const Key signer = generate(library, "ML-DSA-44");
      drawn.push_back(Scheme{signer}.sign(library, Blob(10), 4096).bytes);
      drawn.push_back(encapsulate(library, generate(library, "X25519MLKEM768")).ciphertext);
    }
    CHECK(std::ranges::none_of(drawn, &Blob::empty));
    return drawn;
  });
  CHECK(on_cpu(offloaded, "x25519_keygen", "unsupported") >= 1);
}

TEST_CASE_FIXTURE(Compared, "a generator that does not work makes no key") {
  const Library unused;
  for (const Library* library : {&unused, &offloaded}) {
    REQUIRE(RAND_set_DRBG_type(library->get(), "NO-SUCH-DRBG", nullptr, nullptr, nullptr) == 1);
    CHECK_FALSE(support::generate(support::key_generator(*library)));
    ERR_clear_error();
  }
}

TEST_CASE_FIXTURE(WithProvider, "a thread may end after the library context that it used") {
  for (const bool has_default : {true, false}) {
    std::thread{[&] {
      const support::LibraryContext library{OSSL_LIB_CTX_new()};
      OSSL_PROVIDER_set_default_search_path(library.get(),
                                            support::provider_module().parent_path().c_str());
      const support::LoadedProvider gbp{OSSL_PROVIDER_load(library.get(), "gbp")};
      const support::LoadedProvider other{
          OSSL_PROVIDER_load(library.get(), has_default ? "default" : "null")};
      std::thread{[&] {
        CHECK(Key{EVP_PKEY_Q_keygen(library.get(), "provider=gbp", "X25519")} != nullptr);
      }}.join();
      CHECK(Key{EVP_PKEY_Q_keygen(library.get(), "provider=gbp", "X25519")} != nullptr);
    }}.join();
  }
}

TEST_CASE_FIXTURE(WithProvider, "the default provider's settings for seeds are obeyed") {
  if (!is_at_least(5)) {
    CHECK(load().provider_of("ML-KEM-768") == "gbp");  // it has no such settings
    return;
  }
  const detail::Descriptor file{::memfd_create("openssl.cnf", 0)};
  const std::string path = "/proc/self/fd/" + std::to_string(file.get());
  std::ofstream{path} << "openssl_conf = a\n[a]\nproviders = b\nalg_section = e\n"
                         "[b]\ngbp = c\ndefault = d\n[c]\nactivate = 1\nmodule = "
                      << support::provider_module().string()
                      << "\n[d]\nactivate = 1\nml-kem.retain_seed = no\nml-dsa.retain_seed = no\n"
                         "[e]\ndefault_properties = ?provider=gbp\n";
  const Library library = Library::configured_by(path, {});
  CHECK(library.provider_of("X25519MLKEM768") == "gbp");
  for (const char* type : {"ML-KEM-768", "ML-DSA-65"}) {
    const Key key = generate(library, type);
    CHECK_FALSE(octets(key).empty());
    CHECK(library.provider_of(type) == "default");
    // OpenSSL 4.0 keeps the seed of a key that it generates, whatever the setting.
    if (OPENSSL_version_major() == 3) CHECK(octets(key, "seed").empty());
  }
  ERR_clear_error();
}

}  // namespace
}  // namespace gbp::test::evp
