// Tests what the settings do, by the counters.

#include <malloc.h>
#include <sys/mman.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <future>
#include <set>
#include <string>
#include <vector>

#include "faulty_fixture.hpp"

namespace gbp::test {
namespace {

TEST_CASE_FIXTURE(WithProvider,
                  "offload = auto tries the back end for a busy thread's jobs alone") {
  const Library library = load();
  const auto context = exchange(library);
  const auto derive = [&] { return support::derive(context) == secret; };
  support::measure({1, 0, std::chrono::milliseconds{400}}, [&] { return derive; });
  CHECK(on_cpu(library, "x25519_derive", "cannot_pause") == derives(library).cpu);

  Job job{derive};
  for (int i = 0; i < 40; ++i) {
    CHECK(finish(job) == 0);
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
  }
  CHECK(on_cpu(library, "x25519_derive", "light_load") == 40);
  CHECK(library.parameter("backend") == "none");

  CHECK(pauses_under_load(derive));
  CHECK(derives(library).backend > 0);
  CHECK(library.parameter("backend").starts_with(backend));
}

TEST_CASE_FIXTURE(WithProvider,
                  "offload = auto never waits for a key, and a few keys open nothing") {
  const Library library = load();
  const auto generator = support::key_generator(library);
  Job job{[&] { support::generate(generator); }};
  for (int i = 0; i < 32; ++i) {
    CHECK(finish(job) == 0);
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
  }
  CHECK(on_cpu(library, "x25519_keygen", "light_load") == 32);
  CHECK(library.parameter("backend") == "none");
  CHECK(eventually([&] {
    REQUIRE(finish(job) == 0);
    return keygens(library).stock > 0;
  }));
}

TEST_CASE_FIXTURE(WithFaults, "by default a card is opened for keys alone only after very many") {
  const Library library = load_faulty({{"GBP_BACKEND", "auto"}, {"GBP_STOCK_MEMORY", "128K"}});
  const auto generator = support::key_generator(library);
  for (int i = 0; i < 400; ++i) {
    support::generate(generator);
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
  CHECK(on_cpu(library, "x25519_keygen", "light_load") == 400);
  CHECK(library.parameter("backend") == "none");
  CHECK(eventually([&] {
    for (int i = 0; i < 1000; ++i) support::generate(generator);
    return keygens(library).stock > 0;
  }));
}

TEST_CASE_FIXTURE(WithProvider, "offload = always waits, also outside a job") {
  for (const bool precompute : {true, false}) {
    const Library library =
        load({{"GBP_OFFLOAD", "always"}, {"GBP_PRECOMPUTE", precompute ? "yes" : "no"}});
    const auto generator = support::key_generator(library);
    std::set<x25519::PrivateKey> distinct;
    for (int i = 0; i < 150; ++i) {
      const x25519::KeyPair pair = support::export_key(support::generate(generator));
      REQUIRE(support::is_pair(unmodified, pair.private_key, pair.public_key));
      distinct.insert(pair.private_key);
    }
    CHECK(distinct.size() == 150);
    CHECK(keygens(library) == (precompute ? Counts{.stock = 150} : Counts{.backend = 150}));
    CHECK(support::derive(library, keys) == secret);
    CHECK(derives(library) == Counts{.backend = 1});
  }
}

TEST_CASE_FIXTURE(WithProvider, "with precomputed nonces, offload = auto never waits for one") {
  const Library library = load({{"GBP_PRECOMPUTE_NONCES_UNSAFE_IF_CLONED", "yes"}});
  const auto signer = evp::begin(library, evp::generate_p256(unmodified), EVP_PKEY_sign_init);
  const auto signs = [&] { return evp::sign(signer, evp::Blob(32)).result == 1; };
  Job job{signs};
  CHECK(finish(job) == 0);
  CHECK(counts(library, "p256_sign") == Counts{.cpu = 1});
  CHECK(eventually([&] { return signs() && counts(library, "p256_sign").stock > 0; }));
  CHECK(counts(library, "p256_sign").backend == 0);
}

TEST_CASE_FIXTURE(WithProvider, "by default, signatures go where derivations do") {
  const Library library = load({{"GBP_FALLBACK", "no"}});
  for (const auto& [key, operation] :
       {std::pair{evp::generate_p256(unmodified), "p256_sign"},
        std::pair{evp::generate(unmodified, "ED25519"), "ed25519_sign"}}) {
    const evp::Scheme scheme{key};
    const evp::Blob message(130);
    evp::Output made;
    for (int i = 0; i < 40; ++i) REQUIRE(scheme.sign(library, message).result == 1);
    CHECK(counts(library, operation) == Counts{.cpu = 40});
    CHECK(pauses_under_load([&] { made = scheme.sign(library, message); }));
    CHECK(scheme.verify(unmodified, made.bytes, message) == 1);
    CHECK(counts(library, operation).backend == 1);
    CHECK(counts(library, operation).stock == 0);
  }
}

TEST_CASE_FIXTURE(WithProvider, "offload = never and backend = none stay on the CPU") {
  for (const Library::Settings& settings :
       {Library::Settings{{"GBP_OFFLOAD", "never"}},
        Library::Settings{
            {"GBP_BACKEND", "none"}, {"GBP_OFFLOAD", "always"}, {"GBP_FALLBACK", "no"}}}) {
    const Library library = load(settings);
    const auto context = exchange(library);
    std::optional<x25519::SharedSecret> derived;
    Job job{[&] { derived = support::derive(context); }};
    CHECK(finish(job) == 0);
    CHECK(derived == secret);
    CHECK(derives(library) == Counts{.cpu = 1});
  }
}

TEST_CASE_FIXTURE(WithProvider,
                  "a missing back end means the CPU, or with fallback = no an error") {
  const Library lenient = load({{"GBP_BACKEND", "daemon"}, {"GBP_OFFLOAD", "always"}});
  CHECK(support::derive(lenient, keys) == secret);
  CHECK(support::generate(support::key_generator(lenient)));
  CHECK(derives(lenient) == Counts{.cpu = 1});
  CHECK(keygens(lenient) == Counts{.cpu = 1});
  CHECK(ERR_peek_error() == 0);

  const Library strict =
      load({{"GBP_BACKEND", "daemon"}, {"GBP_OFFLOAD", "always"}, {"GBP_FALLBACK", "no"}});
  CHECK_THROWS_WITH(support::require(support::derive(exchange(strict)).has_value(), "derive"),
                    doctest::Contains("gbp: no usable device (gbpd is not listening"));
  CHECK_FALSE(support::generate(support::key_generator(strict)));
  CHECK(derives(strict) == Counts{});
  for (const auto& key : {evp::generate_p256(lenient), evp::generate(lenient, "ED25519")}) {
    const evp::Scheme scheme{key};
    const evp::Blob signature = scheme.sign(lenient, {1}).bytes;
    CHECK(scheme.verify(lenient, signature, {1}) == 1);
    CHECK(scheme.verify(strict, signature, {1}) == -1);
    CHECK(scheme.sign(strict, {1}).result == 0);
  }
  ERR_clear_error();
}

TEST_CASE_FIXTURE(WithProvider, "no Ed25519 key is prepared for a back end that has failed") {
  const Library library = load({{"GBP_BACKEND", "daemon"}, {"GBP_OFFLOAD", "always"}});
  std::array<support::Key, 500> signers;
  for (auto& key : signers) key = evp::generate(library, "ED25519");
  const auto signs = [&](const auto& key) { return evp::Scheme{key}.sign(library, {1}).result; };
  REQUIRE(signs(signers[0]) == 1);
  const std::size_t before = ::mallinfo2().uordblks;
  CHECK(std::ranges::all_of(signers, signs));
  CHECK(::mallinfo2().uordblks < before + 32 * signers.size());  // a prepared key takes 96 bytes
}

// This thread's allocations in OpenSSL's code for curves and big numbers.
thread_local unsigned curve_allocations = 0;

// OpenSSL takes these only before its first allocation.
// NOLINTNEXTLINE(cert-err58-cpp): a C function does not throw
const bool counts_allocations =
    CRYPTO_set_mem_functions(
        [](std::size_t size, const char* file, int) {
          const auto is_in = [&](const char* folder) {
            return std::strstr(file, folder) != nullptr;
          };
          if (file != nullptr && (is_in("crypto/ec/") || is_in("crypto/bn/"))) ++curve_allocations;
          return std::malloc(size);
        },
        [](void* old, std::size_t size, const char*, int) { return std::realloc(old, size); },
        [](void* old, const char*, int) { std::free(old); }) == 1;

TEST_CASE_FIXTURE(Compared, "a P-256 handshake builds no group, point or number in OpenSSL") {
  REQUIRE(counts_allocations);
  const support::Key certificate = evp::generate_p256(unmodified);
  const evp::Blob share = evp::octets(certificate);
  const evp::Blob message(130);
  const auto allocations = [&](const Library& library) {
    curve_allocations = 0;
    const support::Key mine = evp::generate_p256(library);
    const support::Key theirs{EVP_PKEY_new()};
    CHECK(EVP_PKEY_copy_parameters(theirs.get(), mine.get()) == 1);
    CHECK(EVP_PKEY_set1_encoded_public_key(theirs.get(), share.data(), share.size()) == 1);
    CHECK(evp::octets(mine, OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY).size() == share.size());
    CHECK(evp::agree(library, mine, theirs).result == 1);
    const evp::Blob signature = evp::Scheme{certificate, "SHA256"}.sign(library, message).bytes;
    const support::Key signer = evp::import(library, "P-256", share);
    CHECK(evp::Scheme{signer, "SHA256"}.verify(library, signature, message) == 1);
    return curve_allocations;
  };
  allocations(offloaded);  // which also imports the certificate's key
  CHECK(allocations(offloaded) == 0);
  CHECK(allocations(unmodified) > 50);
}

TEST_CASE_FIXTURE(WithProvider,
                  "a process may exit with work in flight, and use gbp in an exit handler" *
                      doctest::test_suite("fork")) {
  CHECK(in_child([&]() -> bool {
          static const Library* library =
              new Library{load({{"GBP_BACKEND", "host"}, {"GBP_OFFLOAD", "always"}})};
          static const WithProvider* const fixture = this;
          const auto last_words = [] {
            const bool right = support::derive(*library, fixture->keys) == fixture->secret;
            std::_Exit(right && derives(*library) == Counts{.cpu = 1} ? 0 : 1);
          };
          if (std::atexit(last_words) != 0 || derives(*library) != Counts{}) return false;
          const auto context = exchange(*library);
          Job job{[&] { support::derive(context); }};
          if (!job.run()) return false;
          std::exit(3);  // NOLINT(concurrency-mt-unsafe): that is the test
        }) == 0);
}

// Notes nonces, public keys and seeds, in memory that children share.
struct Drawing : WithProvider {
  static constexpr std::size_t rounds = 20;
  static constexpr std::size_t each_draw = 5 * rounds;
  struct Record {
    std::atomic<std::size_t> count;
    std::array<std::array<std::uint8_t, 24>, 8 * each_draw> values;
  };
  static void unmap(Record* shared) { ::munmap(shared, sizeof(Record)); }
  const support::Handle<Record, unmap> record{static_cast<Record*>(
      ::mmap(nullptr, sizeof(Record), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0))};

  // The bytes that it keeps of a signature lie within r.
  [[nodiscard]] bool draw(const Library& library, const support::Key& key) const {
    for (std::size_t i = 0; i < rounds; ++i) {
      for (const evp::Blob& value : {evp::sign_digest(library, key, evp::Blob(32)).bytes,
                                     evp::octets(evp::generate_p256(library)),
                                     evp::octets(evp::generate(library, "ED25519")),
                                     evp::octets(evp::generate(library, "X25519")),
                                     evp::octets(evp::generate(library, "ML-KEM-512"), "seed")}) {
        if (value.size() < 32) return false;
        std::copy_n(value.begin() + 5, 24, record->values.at(record->count++).begin());
      }
    }
    return true;
  }

  [[nodiscard]] std::size_t distinct() const {
    return std::set(record->values.begin(), record->values.begin() + record->count).size();
  }
};

TEST_CASE_FIXTURE(Drawing, "threads that share a key never draw the same nonce or key") {
  const Library library = load({{"GBP_OFFLOAD", "always"},
                                {"GBP_FALLBACK", "no"},
                                {"GBP_PRECOMPUTE_NONCES_UNSAFE_IF_CLONED", "yes"}});
  const support::Key key = evp::generate_p256(library);
  std::array<std::future<bool>, 6> threads;
  for (auto& thread : threads)
    thread = std::async(std::launch::async, [&] { return draw(library, key); });
  for (auto& thread : threads) CHECK(thread.get());
  CHECK(distinct() == threads.size() * each_draw);
  CHECK(counts(library, "p256_sign") == Counts{.stock = threads.size() * rounds});
}

TEST_CASE_FIXTURE(Drawing, "no nonce or key comes twice, however a process forks" *
                               doctest::test_suite("fork")) {
  for (const char* precompute : {"yes", "no"}) {
    record->count = 0;
    const Library library = load({{"GBP_OFFLOAD", "always"},
                                  {"GBP_PRECOMPUTE", precompute},
                                  {"GBP_PRECOMPUTE_NONCES_UNSAFE_IF_CLONED", precompute}});
    const support::Key key = evp::generate_p256(library);
    const auto draws = [&] { return draw(library, key); };
    // _Fork leaves malloc's locks as they are, so the workers must have finished refilling.
    const auto draws_and_rests = [&] {
      const bool drew = draws();
      std::this_thread::sleep_for(std::chrono::milliseconds{200});
      return drew;
    };
    REQUIRE(draws_and_rests());
    CHECK(in_child(draws) == 0);
    CHECK(in_child(draws, &::_Fork) == 0);
    CHECK(in_child([&] { return draws_and_rests() && in_child(draws) == 0 && draws(); }) == 0);
    CHECK(in_child([&] { return in_child(draws) == 0; }) == 0);
    REQUIRE(draws());
    CHECK(distinct() == 8 * each_draw);
  }
}

TEST_CASE_FIXTURE(WithProvider, "a forked child works, with counters and keys of its own" *
                                    doctest::test_suite("fork")) {
  const Library library = load({{"GBP_OFFLOAD", "always"}});
  const auto generator = support::key_generator(library);
  REQUIRE(support::generate(generator));
  std::array<int, 2> pipe{};
  REQUIRE(::pipe(pipe.data()) == 0);
  std::this_thread::sleep_for(std::chrono::milliseconds{100});

  const bool on_card = backend != "host";  // which the parent has opened
  CHECK(in_child([&] {
          const auto key = support::export_key(support::generate(generator)).public_key;
          return ::write(pipe[1], key.data(), key.size()) == 32 &&
                 support::derive(library, keys) == secret &&
                 keygens(library) == (on_card ? Counts{.cpu = 1} : Counts{.stock = 1}) &&
                 derives(library) == (on_card ? Counts{.cpu = 1} : Counts{.backend = 1});
        }) == 0);
  ::close(pipe[1]);
  x25519::PublicKey childs{};
  CHECK(::read(pipe[0], childs.data(), childs.size()) == 32);
  ::close(pipe[0]);
  for (int i = 0; i < 100; ++i) {
    REQUIRE(support::export_key(support::generate(generator)).public_key != childs);
  }
  CHECK(keygens(library) == Counts{.stock = 101});
}

}  // namespace
}  // namespace gbp::test
