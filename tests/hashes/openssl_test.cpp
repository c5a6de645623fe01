#include "subjects.hpp"

namespace gbp::test::of_hashes {
namespace {

TEST_SUITE("openssl") {
  // The widest block has 168 bytes.
  TEST_CASE("every length of message, key and output up to two blocks and a word, in one batch") {
    UnderTest test;
    constexpr std::size_t lengths = 347;  // a prime, so each product below takes every value
    std::vector<Case> cases{Case{}};
    for (std::size_t i = 0; i < lengths; ++i) {
      cases.push_back({random_bytes(test.random, 101 * i % lengths),
                       random_bytes(test.random, (7 * i + 3) % lengths), (59 * i + 9) % lengths});
    }
    for (const Subject& subject : all_subjects) subject.check_against_openssl(test, cases);
  }

  TEST_CASE("random lengths of every magnitude, mixed in one batch") {
    UnderTest test;
    const auto length = [&](unsigned bits) { return test.random() % (2U << test.random() % bits); };
    for (const Subject& subject : all_subjects) {
      std::vector<Case> cases(test.random_cases() / all_subjects.size() + 30);
      for (Case& one : cases) {
        one = {random_bytes(test.random, length(13)), random_bytes(test.random, length(9)),
               length(11)};
      }
      subject.check_against_openssl(test, cases);
    }
  }
}

}  // namespace
}  // namespace gbp::test::of_hashes
