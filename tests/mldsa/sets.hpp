// ML-DSA's operations and types under one name for each set.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "gbp/ops/mldsa.hpp"
#include "under_test.hpp"

namespace gbp::test::of_mldsa {

namespace fips204 = detail::fips204;
using mldsa::Message;
using Text = std::vector<std::uint8_t>;

template <int Set>
struct Of {
  static constexpr int number = Set;
  using P = fips204::MlDsa<Set>;
  using Seed = mldsa::PrivateKey<Set>;
  using PublicKey = mldsa::PublicKey<Set>;
  using ExpandedKey = mldsa::ExpandedKey<Set>;
  using SigningKey = mldsa::SigningKey<Set>;
  using Signature = mldsa::Signature<Set>;
  using Keygen = mldsa::Keygen<Set>;
  using KeygenFromSeed = mldsa::KeygenFromSeed<Set>;
  using Sign = mldsa::Sign<Set>;
  using Verify = mldsa::Verify<Set>;
  using Requests = std::vector<mldsa::KeyAndMessage<Set>>;
  using Claims = std::vector<mldsa::Claim<Set>>;

  static SigningKey random_key(UnderTest& test) {
    return *SigningKey::prepare(test.random_records<Seed>(1).front());
  }
};

inline Text random_text(UnderTest& test, std::size_t size) {
  return test.random_records<std::uint8_t>(size);
}

}  // namespace gbp::test::of_mldsa
