// Modular arithmetic where carries are most likely to go wrong.

#include <cstring>
#include <vector>

#include "curve_kernels.hpp"
#include "modulo.hpp"
#include "under_test.hpp"

namespace gbp::test {
namespace {

using detail::U256;
using detail::curve25519::Fe;

U256 extreme(std::mt19937& random) {
  constexpr std::array limbs{0U, 0U, 1U, ~0U, ~0U, ~0U, ~1U, 1U << 31, ~0U >> 1, ~0U / 38, 0U - 19};
  U256 value{};
  for (u32& limb : value) {
    limb = random() % 8 == 0 ? static_cast<u32>(random()) : limbs.at(random() % limbs.size());
  }
  return value;
}

// Every pair of values within 39 of 0, 2^255 and 2^256, and then values made of extreme limbs.
std::vector<FieldKernel::In> boundary_pairs(std::mt19937& random, std::size_t random_pairs) {
  std::vector<Fe> edges;
  for (const u32 top : {0U, 1U << 31}) {
    for (const u32 distance : {0U, 1U, 18U, 19U, 20U, 37U, 38U, 39U}) {
      edges.push_back({{distance, 0, 0, 0, 0, 0, 0, top}});
      edges.push_back({{~distance, ~0U, ~0U, ~0U, ~0U, ~0U, ~0U, top - 1}});
    }
  }
  std::vector<FieldKernel::In> pairs;
  for (const Fe& a : edges) {
    for (const Fe& b : edges) pairs.push_back({a, b});
  }
  for (std::size_t i = 0; i < random_pairs; ++i)
    pairs.push_back({{extreme(random)}, {extreme(random)}});
  return pairs;
}

TEST_CASE_FIXTURE(UnderTest, "field arithmetic equals the portable code, limb for limb") {
  const auto pairs = boundary_pairs(random, on_card ? 200000 : 100);
  const auto answers = run<Online<FieldKernel>>(pairs);
  REQUIRE(answers.overall == Status::ok);
  std::size_t equal = 0;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    FieldKernel::Out portable{};
    FieldKernel::run(pairs[i], portable);
    equal += std::memcmp(&portable, &answers.responses[i], sizeof portable) == 0 ? 1U : 0U;
  }
  CHECK(equal == pairs.size());
}

TEST_CASE_FIXTURE(UnderTest, "field arithmetic equals OpenSSL's big numbers") {
  const auto pairs = boundary_pairs(random, 10000);
  const auto answers = run<Online<FieldKernel>>(pairs);
  const Modulo p{detail::curve25519::Prime::value()};
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    CAPTURE(i);
    const U256 a = pairs[i].a.limbs;
    const U256 b = pairs[i].b.limbs;
    const FieldKernel::Out& got = answers.responses[i];
    REQUIRE(p.reduce(got.sum.limbs) == p.add(a, b));
    REQUIRE(p.reduce(got.masked_sum.limbs) == p.add(a, b));
    REQUIRE(p.reduce(got.difference.limbs) == p.subtract(a, b));
    REQUIRE(p.reduce(got.masked_difference.limbs) == p.subtract(a, b));
    REQUIRE(p.reduce(got.product.limbs) == p.multiply(a, b));
    REQUIRE(p.reduce(got.square.limbs) == p.multiply(a, a));
    REQUIRE(p.reduce(got.scaled.limbs) == p.add(p.multiply(a, {FieldKernel::factor}), b));
    REQUIRE(got.canonical.limbs == p.reduce(a));
    REQUIRE(got.inverse.limbs == p.invert(a));
  }
}

template <class Modulus>
void check_residues(UnderTest& test) {
  using K = ResidueKernel<Modulus>;
  const Modulo m{Modulus::value()};
  std::vector<U256> edges{Modulus::value(), U256{~0U, ~0U, ~0U, ~0U, ~0U, ~0U, ~0U, ~0U}};
  for (const u32 small : {0U, 1U, 2U})
    edges.insert(edges.end(), {{small}, m.subtract({}, {small})});
  std::vector<typename K::In> pairs;
  for (const U256& a : edges) {
    for (const U256& b : edges) pairs.push_back({a, b});
  }
  while (pairs.size() < (test.on_card ? 50000U : 1500U)) {
    pairs.push_back({extreme(test.random), extreme(test.random)});
  }

  const auto answers = test.run<Online<K>>(pairs);
  const U256 radix = m.multiply({0, 0, 0, 0, 1}, {0, 0, 0, 0, 1});
  const U256 over_radix = m.invert(radix);
  CHECK(disagreements(pairs.size(), [&](const support::Library&, std::size_t i) {
          const auto [a, b] = pairs[i];
          const auto& got = answers.responses[i];
          const U256 product = m.multiply(m.multiply(a, b), over_radix);
          return got.a.limbs == m.reduce(a) && got.b.limbs == m.reduce(b) &&
                 got.sum.limbs == m.add(a, b) && got.difference.limbs == m.subtract(a, b) &&
                 got.product.limbs == product && got.mixed_product == product &&
                 got.with_addend == m.add(product, m.multiply(b, over_radix)) &&
                 got.portable == got.with_addend &&
                 got.square.limbs == m.multiply(m.multiply(a, a), over_radix) &&
                 got.inverse.limbs == m.multiply(m.invert(a), m.multiply(radix, radix)) &&
                 got.wide == m.add(a, m.multiply(b, radix));
        }) == 0);
}

TEST_CASE_FIXTURE(UnderTest, "Montgomery arithmetic equals OpenSSL's big numbers") {
  check_residues<detail::nist::P256::Prime>(*this);
  check_residues<detail::nist::P256::Order>(*this);
  check_residues<detail::eddsa::Order>(*this);
}

}  // namespace
}  // namespace gbp::test
