// ML-KEM's operations for any parameter set, and keys to run them on.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "gbp/ops/kyber768.hpp"
#include "gbp/ops/mlkem.hpp"
#include "under_test.hpp"

namespace gbp::test::of_mlkem {

namespace fips203 = detail::fips203;
using detail::i32;
using fips203::Kyber768;
using fips203::Message;
using fips203::MlKem;
using fips203::PrivateKey;
using fips203::SharedSecret;

using Set512 = MlKem<512>;
using Set768 = MlKem<768>;
using Set1024 = MlKem<1024>;

template <class P>
inline constexpr int set_of = 256 * P::k;

std::span<const std::uint8_t> view(const auto& record) {
  return {reinterpret_cast<const std::uint8_t*>(&record), sizeof record};
}

// Coefficient i of an encoded vector.
inline void set_coefficient(std::span<std::uint8_t> vector, std::size_t i, unsigned value) {
  for (std::size_t bit = 0; bit < 12; ++bit) {
    std::uint8_t& byte = vector[(12 * i + bit) / 8];
    const auto place = static_cast<unsigned>((12 * i + bit) % 8);
    byte = static_cast<std::uint8_t>((byte & ~(1U << place)) | (value >> bit & 1) << place);
  }
}

// Whole exchanges, from random seeds and messages. Every step has run in both shapes.
template <class P>
struct Exchanges {
  std::vector<PrivateKey<P>> seeds;
  std::vector<Message> messages;
  std::vector<fips203::ExpandedKey<P>> keys;
  std::vector<fips203::Encapsulation<P>> sent;

  Exchanges(UnderTest& test, std::size_t count)
      : seeds{test.random_records<PrivateKey<P>>(count)},
        messages{test.random_records<Message>(count)},
        keys{test.run_both<fips203::KeygenFromSeed<P>>(seeds).responses} {
    std::vector<typename fips203::Encaps<P>::Request> requests;
    requests.reserve(count);
    for (std::size_t i = 0; i < count; ++i)
      requests.push_back({public_key_of(keys[i]), messages[i]});
    sent = test.run_both<fips203::Encaps<P>>(requests).responses;
  }

  // What key i makes of ciphertext i. Both forms of the key must agree.
  std::vector<SharedSecret> open(UnderTest& test,
                                 const std::vector<fips203::Ciphertext<P>>& ciphertexts) const {
    std::vector<typename fips203::Decaps<P>::Request> with_seed;
    std::vector<typename fips203::DecapsExpanded<P>::Request> with_expanded;
    for (std::size_t i = 0; i < ciphertexts.size(); ++i) {
      with_seed.push_back({seeds[i], ciphertexts[i]});
      with_expanded.push_back({keys[i], ciphertexts[i]});
    }
    auto answers = test.run_both<fips203::Decaps<P>>(with_seed);
    CHECK(answers.overall == Status::ok);
    CHECK(answers.responses == test.run_both<fips203::DecapsExpanded<P>>(with_expanded).responses);
    return std::move(answers.responses);
  }
};

}  // namespace gbp::test::of_mlkem
