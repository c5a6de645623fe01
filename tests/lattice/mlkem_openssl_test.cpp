// ML-KEM against an OpenSSL that has it.

#include "cases.hpp"
#include "support/mlkem.hpp"

namespace gbp::test::of_mlkem {
namespace {

using namespace fips203;

void require_mlkem() {
  if (!support::has_mlkem(support::Library{})) skip("this OpenSSL has no ML-KEM");
}

TEST_SUITE("openssl") {
  TEST_CASE_TEMPLATE("random exchanges equal OpenSSL's", P, Set512, Set768, Set1024) {
    require_mlkem();
    UnderTest test;
    constexpr std::size_t at_once = 1U << 16;
    for (std::size_t done = 0; done < test.random_cases(); done += at_once) {
      const Exchanges<P> all{test, std::min(at_once, test.random_cases() - done)};
      std::vector<Ciphertext<P>> received;
      for (const auto& one : all.sent) {
        received.push_back(one.ciphertext);
        if (received.size() % 4 == 0) flip_a_bit(test.random, std::span{received.back()});
        if (received.size() % 64 == 0) randomise(test.random, received.back());
      }
      const auto secrets = all.open(test, received);
      REQUIRE(disagreements(secrets.size(), [&](const support::Library& stock, std::size_t i) {
                const auto key = support::mlkem_from_seed(stock, set_of<P>, all.seeds[i]);
                return std::ranges::equal(support::expanded_form(key), all.keys[i]) &&
                       std::ranges::equal(support::encapsulation_of(stock, key, all.messages[i]),
                                          view(all.sent[i])) &&
                       std::ranges::equal(support::decapsulation_of(stock, key, received[i]),
                                          secrets[i]);
              }) == 0);
    }
  }

  TEST_CASE_TEMPLATE("extreme keys and messages equal OpenSSL's", P, Set512, Set768, Set1024) {
    require_mlkem();
    std::vector<typename Encaps<P>::Request> requests;
    for (const unsigned value : std::array<unsigned, 4>{0, 1, q / 2, q - 1}) {
      for (const int byte : {0x00, 0xff}) {
        auto& [key, message] = requests.emplace_back();
        key.fill(static_cast<std::uint8_t>(byte));
        message.emplace().fill(static_cast<std::uint8_t>(byte));
        for (unsigned i = 0; i < degree * P::k; ++i) set_coefficient(key, i, value);
      }
    }
    const auto sent = UnderTest{}.run_both<Encaps<P>>(requests).responses;
    CHECK(disagreements(sent.size(), [&](const support::Library& stock, std::size_t i) {
            const auto key = support::mlkem_from_public(stock, set_of<P>, requests[i].public_key);
            return std::ranges::equal(
                support::encapsulation_of(stock, key, *requests[i].randomness), view(sent[i]));
          }) == 0);
  }
}

}  // namespace
}  // namespace gbp::test::of_mlkem
