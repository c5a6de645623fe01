// ML-DSA against an OpenSSL that has it.

#include "sets.hpp"
#include "support/mldsa.hpp"

namespace gbp::test::of_mldsa {
namespace {

using support::Library;

void require_mldsa() {
  if (!support::has_mldsa(Library{})) skip("this OpenSSL has no ML-DSA");
}

// Half of the changes fall among the hints, whose encoding has the most rules.
template <class S>
void spoil(std::mt19937& random, mldsa::Claim<S::number>& claim) {
  const std::span hints = std::span{claim.signature}.subspan(S::P::hints_offset);
  switch (random() % 6) {
    case 0: flip_a_bit(random, std::span{claim.public_key}); break;
    case 1: flip_a_bit(random, std::span{claim.signature}); break;
    case 2: flip_a_bit(random, hints); break;
    case 3: std::swap(hints[random() % hints.size()], hints[random() % hints.size()]); break;
    default: break;
  }
}

template <class S>
void compare_with_openssl(UnderTest& test, std::size_t count) {
  constexpr std::size_t for_each_key = 4;
  const auto seeds = test.random_records<typename S::Seed>(count / for_each_key + 1);
  const auto pairs = test.run_both<typename S::KeygenFromSeed>(seeds).responses;
  std::vector<typename S::SigningKey> keys;
  keys.reserve(seeds.size());
  for (const auto& seed : seeds) keys.push_back(*S::SigningKey::prepare(seed));

  std::vector<Text> texts;
  std::vector<Text> contexts;
  typename S::Requests requests;
  for (const auto& randomness : test.random_records<mldsa::Randomness>(count)) {
    const std::size_t i = requests.size();
    texts.push_back(random_text(test, test.random() % (i % 8 == 7 ? 8192 : 300)));
    contexts.push_back(random_text(test, i % 2 == 0 ? 0 : test.random() % 256));
    requests.push_back({keys[i / for_each_key], {texts[i], contexts[i]}, randomness});
  }
  const auto signatures = test.run<typename S::Sign>(requests).responses;

  typename S::Claims claims;
  for (std::size_t i = 0; i < count; ++i) {
    claims.push_back({pairs[i / for_each_key].public_key, signatures[i], requests[i].message});
    spoil<S>(test.random, claims.back());
  }
  const auto verdicts = test.run_both<typename S::Verify>(claims).statuses;

  REQUIRE(disagreements(count, [&](const Library& stock, std::size_t i) {
            const auto key = support::mldsa_from_seed(stock, S::number, seeds[i / for_each_key]);
            const bool valid = support::mldsa_verifies(stock, S::number, claims[i].public_key,
                                                       texts[i], contexts[i], claims[i].signature);
            return std::ranges::equal(support::expanded_form(key),
                                      pairs[i / for_each_key].expanded_key) &&
                   std::ranges::equal(support::mldsa_signature(stock, key, texts[i], contexts[i],
                                                               *requests[i].randomness),
                                      signatures[i]) &&
                   verdicts[i] == (valid ? Status::ok : Status::bad_signature);
          }) == 0);
}

TEST_SUITE("openssl") {
  TEST_CASE_TEMPLATE("random keys, signatures and verdicts equal OpenSSL's", S, Of<44>, Of<65>,
                     Of<87>) {
    require_mldsa();
    UnderTest test;
    const std::size_t cases = test.on_card ? test.random_cases() / 40 : test.random_cases();
    constexpr std::size_t at_once = 1U << 13;
    for (std::size_t done = 0; done < cases; done += at_once) {
      compare_with_openssl<S>(test, std::min(at_once, cases - done));
    }
  }
}

}  // namespace
}  // namespace gbp::test::of_mldsa
