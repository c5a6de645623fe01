// Long products whose digits lie at the ends of their range, against OpenSSL.

#include <openssl/bn.h>

#include <array>
#include <utility>

#include "lane_bigint_kernel.hpp"
#include "under_test.hpp"

namespace gbp::test {
namespace {
namespace of_lane_bigint {

using Big = support::Handle<BIGNUM, BN_free>;

template <std::size_t N>
Big to_big(const std::array<u32, N>& words) {
  return Big{BN_lebin2bn(reinterpret_cast<const unsigned char*>(words.data()), 4 * N, nullptr)};
}

// Whether x is below m, and x * 2^r_bits = a * b modulo m.
bool is_product(const Big& x, const Big& a, const Big& b, const Big& m, int r_bits) {
  const support::Handle<BN_CTX, BN_CTX_free> scratch{BN_CTX_new()};
  const Big left{BN_new()};
  const Big right{BN_new()};
  return BN_mod_lshift(left.get(), x.get(), r_bits, m.get(), scratch.get()) == 1 &&
         BN_mod_mul(right.get(), a.get(), b.get(), m.get(), scratch.get()) == 1 &&
         BN_cmp(left.get(), right.get()) == 0 && BN_cmp(x.get(), m.get()) < 0;
}

Big squared(const Big& x) {
  const support::Handle<BN_CTX, BN_CTX_free> scratch{BN_CTX_new()};
  Big square{BN_new()};
  return BN_sqr(square.get(), x.get(), scratch.get()) == 1 ? std::move(square) : Big{BN_new()};
}

// Mostly one awkward field, over and over, so that whole columns are as large as they can be.
template <class S>
detail::Natural<S::bits> awkward_number(std::mt19937& random) {
  constexpr std::size_t width = detail::Radix30::bits;
  constexpr u64 half = u64{1} << (width - 1);
  const auto pick = [&] {
    const u64 any = u64{random()} << 32 | random();
    return std::array{u64{0}, u64{1}, half - 1, half, half + 1, 2 * half - 1, any}[random() % 7];
  };
  const u64 usual = pick();
  const auto rarity = 1U << random() % 8;
  detail::Natural<S::bits> number{};
  u64 field = 0;
  for (std::size_t bit = 0; bit < S::bits; ++bit) {
    if (bit % width == 0) field = random() % rarity == 0 ? pick() : usual;
    number[bit / 32] |= static_cast<u32>(field >> bit % width & 1) << bit % 32;
  }
  return number;
}

template <class S>
void check_products(UnderTest& test) {
  std::vector<typename LaneProductKernel<S>::In> cases(
      std::max<std::size_t>(test.random_cases() / 20, 400));
  for (auto& [m, a, b] : cases) {
    for (auto* number : {&m.value, &a, &b}) *number = awkward_number<S>(test.random);
    m.value.front() |= 1;
    m.value.back() |= 1U << 31;
  }
  const auto answers = test.run<Online<LaneProductKernel<S>>>(cases, {.max_batch = 1024});
  REQUIRE(answers.overall == Status::ok);
  CHECK(disagreements(cases.size(), [&](const auto&, std::size_t i) {
          constexpr int r_bits = S::r_bits;
          const auto& [product, square, square_of_difference, lagged] = answers.responses[i];
          const Big m = to_big(cases[i].m.value);
          const Big a = to_big(cases[i].a);
          const Big b = to_big(cases[i].b);
          const Big difference{BN_new()};
          return BN_sub(difference.get(), a.get(), b.get()) == 1 &&
                 is_product(to_big(product), a, b, m, r_bits) &&
                 is_product(to_big(square), a, a, m, r_bits) &&
                 is_product(to_big(square_of_difference), difference, difference, m, r_bits) &&
                 (S::lanes != 8 ||
                  is_product(to_big(lagged), squared(to_big(product)), b, m, 2 * r_bits));
        }) == 0);
}

TEST_CASE_FIXTURE(UnderTest, "Montgomery products of awkward numbers across lanes") {
  check_products<FullLayout>(*this);
  check_products<WideLayout>(*this);
  check_products<LongLayout>(*this);
  check_products<WidestLayout>(*this);
}

}  // namespace of_lane_bigint
}  // namespace
}  // namespace gbp::test
