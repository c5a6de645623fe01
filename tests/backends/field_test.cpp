// Arithmetic modulo 2^255 - 19 where carries are most likely to go wrong.

#include <openssl/bn.h>

#include <cstring>
#include <vector>

#include "curve_kernels.hpp"
#include "support/handles.hpp"
#include "under_test.hpp"

namespace gbp::test {
namespace {

using detail::U256;
using detail::curve25519::Fe;
using Number = support::Handle<BIGNUM, BN_free>;

Number number(const U256& limbs) {
  return Number{BN_lebin2bn(reinterpret_cast<const unsigned char*>(limbs.data()), 32, nullptr)};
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
  const auto extreme = [&] {
    constexpr std::array limbs{0U,  0U,       1U,       ~0U,      ~0U,    ~0U,
                               ~1U, 1U << 31, ~0U >> 1, ~0U / 38, 0U - 19};
    Fe value{};
    for (u32& limb : value.limbs) {
      limb = random() % 8 == 0 ? static_cast<u32>(random()) : limbs.at(random() % limbs.size());
    }
    return value;
  };
  for (std::size_t i = 0; i < random_pairs; ++i) pairs.push_back({extreme(), extreme()});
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
  const support::Handle<BN_CTX, BN_CTX_free> context{BN_CTX_new()};
  const Number p = number(detail::curve25519::Prime::value());
  const auto modular = [&](auto operation, const Number& a, const Number& b) {
    Number result{BN_new()};
    REQUIRE(operation(result.get(), a.get(), b.get(), p.get(), context.get()) == 1);
    return result;
  };
  const auto reduced = [&](const Fe& value) {
    return modular(BN_mod_add, number(value.limbs), number({}));
  };
  const auto same = [](const Number& a, const Number& b) { return BN_cmp(a.get(), b.get()) == 0; };

  for (std::size_t i = 0; i < pairs.size(); ++i) {
    CAPTURE(i);
    const Number a = number(pairs[i].a.limbs);
    const Number b = number(pairs[i].b.limbs);
    const FieldKernel::Out& got = answers.responses[i];
    REQUIRE(same(reduced(got.sum), modular(BN_mod_add, a, b)));
    REQUIRE(same(reduced(got.masked_sum), modular(BN_mod_add, a, b)));
    REQUIRE(same(reduced(got.difference), modular(BN_mod_sub, a, b)));
    REQUIRE(same(reduced(got.masked_difference), modular(BN_mod_sub, a, b)));
    REQUIRE(same(reduced(got.product), modular(BN_mod_mul, a, b)));
    REQUIRE(same(reduced(got.square), modular(BN_mod_mul, a, a)));
    REQUIRE(same(reduced(got.scaled),
                 modular(BN_mod_add, modular(BN_mod_mul, a, number({FieldKernel::factor})), b)));
    REQUIRE(same(number(got.canonical.limbs), reduced(pairs[i].a)));

    const Number inverse = number(got.inverse.limbs);
    REQUIRE(same(inverse, reduced(got.inverse)));
    REQUIRE(BN_is_zero(reduced(pairs[i].a).get()) == BN_is_zero(inverse.get()));
    REQUIRE(BN_is_one(modular(BN_mod_mul, a, inverse).get()) != BN_is_zero(inverse.get()));
  }
}

}  // namespace
}  // namespace gbp::test
