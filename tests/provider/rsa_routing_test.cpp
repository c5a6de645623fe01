// Where an RSA signature is computed, also under faults, threads and fork.

#include <array>
#include <deque>
#include <future>
#include <set>

#include "rsa_fixture.hpp"

namespace gbp::test::evp {
namespace {

TEST_CASE_FIXTURE(Rsa, "offload = auto pauses a busy thread's job for RSA, and no other caller") {
  const Library library = load({{"GBP_FALLBACK", "no"}});
  const Key mine = key(unmodified);
  const Scheme scheme{mine, "SHA256", {pss}};
  Output made = scheme.sign(library, message);
  CHECK(test::on_cpu(library, "rsa2048_private", "cannot_pause") == 1);
  CHECK(library.parameter("backend") == "none");

  CHECK(pauses_under_load([&] { made = scheme.sign(library, message); }));
  CHECK(scheme.verify(unmodified, made.bytes, message) == 1);
  CHECK(counts(library, "rsa2048_private").backend == 1);
}

TEST_CASE_FIXTURE(Rsa, "jobs that wait together get RSA signatures of their own") {
  const Library library = load({{"GBP_OFFLOAD", "always"}, {"GBP_FALLBACK", "no"}});
  const Key mine = import_key(unmodified, support::seeded_rsa_numbers(4096));
  const Scheme scheme{mine, "SHA256", {pss}};
  std::set<Blob> signatures;
  std::deque<Job> jobs;
  for (int i = 0; i < 4; ++i) {
    REQUIRE(jobs.emplace_back([&] { signatures.insert(scheme.sign(library, message, 512).bytes); })
                .run());
  }
  for (Job& job : jobs) finish(job);
  CHECK(signatures.size() == 4);
  for (const Blob& signature : signatures)
    CHECK(scheme.verify(unmodified, signature, message) == 1);
  CHECK(counts(library, "rsa4096_private") == Counts{.backend = 4});
}

TEST_CASE_FIXTURE(Rsa, "without a back end RSA signs on the CPU, or with fallback = no fails") {
  for (const bool fallback : {true, false}) {
    const Library library = load({{"GBP_BACKEND", "daemon"},
                                  {"GBP_OFFLOAD", "always"},
                                  {"GBP_FALLBACK", fallback ? "yes" : "no"}});
    CHECK(Scheme{key(library), "SHA256"}.sign(library, message) ==
          (fallback ? Scheme{key(unmodified), "SHA256"}.sign(unmodified, message) : Output{}));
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
  const Output right = Scheme{import_key(unmodified, flawed), "SHA256"}.sign(unmodified, message);
  REQUIRE(Scheme{import_key(unmodified, flawed), "SHA256"}.verify(unmodified, right.bytes,
                                                                  message) == 1);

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

TEST_CASE_FIXTURE(Rsa, "a key with a false prime is sent to the back end only once") {
  const Library library = load({{"GBP_OFFLOAD", "always"}});
  const Key flawed = import_key(library, numbers_with_false_prime());
  const auto signs = [&](const Key& mine) {
    return Scheme{mine, "SHA256"}.sign(library, message).result == 1;
  };
  CHECK(signs(flawed));
  const Key sound = key(library);
  REQUIRE(
      eventually([&] { return signs(sound) && counts(library, "rsa2048_private").backend != 0; }));
  CHECK(signs(flawed));
  CHECK(test::on_cpu(library, "rsa2048_private", "unsupported") == 1);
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
