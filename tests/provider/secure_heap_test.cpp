// Private keys with OpenSSL's secure heap, which cannot be turned off again while it is in use. So
// each test runs in a child.

#include <openssl/crypto.h>

#include <string>
#include <vector>

#include "kem.hpp"
#include "support/rsa.hpp"

namespace gbp::test::evp {
namespace {

TEST_SUITE_BEGIN("fork");

struct SecureHeap : WithProvider {
  static constexpr std::size_t heap_size = 1 << 20;

  // This uses the host back end, because a child cannot use a card that its parent has opened.
  [[nodiscard]] Library start() const {
    support::require(CRYPTO_secure_malloc_init(heap_size, 16) != 0, "no secure heap");
    return load({{"GBP_BACKEND", "host"}, {"GBP_OFFLOAD", "always"}});
  }

  static bool works(const Library& library, const Key& key) {
    if (EVP_PKEY_can_sign(key.get()) == 1) {
      const Blob signature = Scheme{key}.sign(library, {1}, 5000).bytes;
      return Scheme{key}.verify(library, signature, {1}) == 1;
    }
    if (EVP_PKEY_is_a(key.get(), "X25519") == 1) return agree(library, key, key).result == 1;
    const Encapsulated sent = encapsulate(library, key);
    return sent.result == 1 && decapsulate(library, key, sent.ciphertext).bytes == sent.secret;
  }
};

TEST_CASE_FIXTURE(SecureHeap, "a private key that gbp makes lies in the secure heap until freed") {
  std::vector<std::string> types{"X25519", "EC", "ED25519", "ML-KEM-768", "X25519MLKEM768"};
  if (is_at_least(5)) types.emplace_back("ML-DSA-44");
  for (const std::string& type : types) {
    CAPTURE(type);
    CHECK(in_child([&] {
            const Library library = start();
            const auto make = [&] {
              return type == "EC" ? generate_p256(library) : generate(library, type.c_str());
            };
            if (!works(library, make())) return false;  // OpenSSL's generators now have their share
            const std::size_t before = CRYPTO_secure_used();
            Key key = make();
            const bool is_there = CRYPTO_secure_used() >= before + 32 && works(library, key);
            key.reset();
            return is_there && CRYPTO_secure_used() == before;
          }) == 0);
  }
}

TEST_CASE_FIXTURE(SecureHeap, "an RSA key's prepared form lies in the secure heap") {
  CHECK(in_child([&] {
          const Library library = start();
          const Key key = import_key(library, support::seeded_rsa_numbers(2048));
          if (!works(library, import_key(library, support::seeded_rsa_numbers(2048)))) return false;
          const std::size_t before = CRYPTO_secure_used();
          constexpr std::size_t primes_and_exponents = 4 * 2048 / 16;
          return works(library, key) && CRYPTO_secure_used() >= before + primes_and_exponents;
        }) == 0);
}

TEST_CASE_FIXTURE(SecureHeap, "a full secure heap makes new keys fail, as it does without gbp") {
  CHECK(in_child([&] {
          const Library library = start();
          const Key earlier = generate(library, "X25519");
          if (!works(library, earlier)) return false;
          std::vector<void*> taken;
          while (void* block = OPENSSL_secure_malloc(16)) taken.push_back(block);
          const bool refused = !support::generate(support::key_generator(library));
          for (void* block : taken) OPENSSL_secure_free(block);
          return refused && works(library, earlier) && works(library, generate(library, "X25519"));
        }) == 0);
}

TEST_SUITE_END();

}  // namespace
}  // namespace gbp::test::evp
