#include <atomic>

#include "subjects.hpp"

namespace gbp::test::of_hashes {
namespace {

constexpr std::size_t longest_short = detail::longest_short_message;

// One for each kernel.
constexpr std::array kernels{"sha1",        "sha256",      "sha512",   "hmac_sha1",
                             "hmac_sha256", "hmac_sha384", "sha3_224", "shake128"};

TEST_CASE("a message, key or output over the limit fails alone") {
  UnderTest test;
  const ByteString over(longest_message + 1);
  const std::vector<Case> cases{{over, {}, 1}, {{}, over, over.size()}, {{1}, {2}, 3}};
  const support::Library stock;
  for (const char* name : {"sha256", "hmac_sha1", "sha3_256", "shake256"}) {
    CAPTURE(name);
    const Subject& subject = subject_named(name);
    const auto found = subject.run(test, cases, Shape::automatic);
    CHECK(found[0].status == Status::too_large);
    CHECK(found[1].status ==
          (subject.is_mac() || subject.is_xof() ? Status::too_large : Status::ok));
    CHECK((found[2] == subject.expected(stock, cases[2])));
  }
}

TEST_CASE("a request over the limit is refused before the back end opens") {
  UnderTest test;
  UnderTest::For<sha3::Shake<128>> shake{test.backend};
  CHECK(shake.call({{}, SIZE_MAX}).status() == Status::too_large);
  CHECK(shake.health() == Status::pending);
}

TEST_CASE("long and short requests mix in one call") {
  UnderTest test;
  std::vector<Case> cases;
  for (const std::size_t size :
       {longest_short, longest_short + 1, std::size_t{5}, 2 * longest_short + 77}) {
    cases.push_back({random_bytes(test.random, size), {1, 2, 3}, 32});
    cases.push_back({{4, 5}, random_bytes(test.random, size), size});
  }
  for (const char* name : kernels) subject_named(name).check_against_openssl(test, cases);
}

TEST_CASE("a long message that is stuck on the card holds up no short one") {
  UnderTest test;
  FakeMachine machine;
  decltype(test.backend) backend{nullptr, nullptr, nullptr, &machine.gpu, nullptr, nullptr};
  std::atomic<bool> is_right{false};
  UnderTest::For<sha::Compute<Hash::sha256>> hash{backend};
  const auto matches = [](const Result<sha::Digest>& found, const ByteString& message) {
    return found &&
           std::ranges::equal(found->bytes(), sha::Digest::of(Hash::sha256, message).bytes());
  };
  const ByteString long_one = random_bytes(test.random, longest_short + 1);
  const ByteString short_one = random_bytes(test.random, longest_short);
  REQUIRE(matches(hash.call({long_one}), long_one));

  machine.card.hold_confined(true);
  const std::size_t launches = machine.card.launches().size();
  CHECK(hash.submit({long_one}, [&](const auto& found) { is_right = matches(found, long_one); }));
  CHECK(eventually([&] { return machine.card.launches().size() > launches; }));
  CHECK(matches(hash.call({short_one}), short_one));
  CHECK(!is_right);
  machine.card.hold_confined(false);
  CHECK(eventually([&] { return is_right.load(); }));
  hash.close();
}

TEST_CASE("the longest message, key and output" * doctest::test_suite("longest")) {
  UnderTest test;
  const ByteString longest = random_bytes(test.random, longest_message);
  const std::vector<Case> cases{{longest, longest, longest_message}};
  const support::Library stock;
  for (const char* name : {"sha256", "hmac_sha512", "shake128"}) {
    CAPTURE(name);
    const Subject& subject = subject_named(name);
    CHECK((subject.run(test, cases, Shape::automatic)[0] == subject.expected(stock, cases[0])));
  }
}

}  // namespace
}  // namespace gbp::test::of_hashes
