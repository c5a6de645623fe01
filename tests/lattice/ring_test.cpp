// ML-KEM's arithmetic on the host, against its definitions, with GBP_BOUND watching.

#include <algorithm>
#include <array>
#include <random>
#include <vector>

#include "gbp/crypto/lattice/mlkem/mlkem.hpp"
#include "testing.hpp"

namespace gbp::test::of_ring {
namespace {

using namespace detail;
using namespace detail::fips203;
using Plain = std::array<i32, degree>;

i32 modulo_q(std::int64_t x) { return static_cast<i32>((x % q + q) % q); }

TEST_CASE("a product with any factor is exact at both ends of its range") {
  std::size_t wrong = 0;
  for (i32 w = 0; w < q; ++w) {
    for (i32 inward = 0; inward < q; inward += 1 + w % 3) {
      for (const i32 x : {largest_multiplicand - inward, inward - largest_multiplicand}) {
        const Factor factor = Factor::of(static_cast<u32>(w));
        const i32 product = modulo_q(std::int64_t{x} * w);
        wrong += multiply(x, factor) == product && multiply(-x, -factor) == product ? 0U : 1U;
      }
    }
  }
  CHECK(wrong == 0);
}

TEST_CASE("Barrett's reduction keeps its bounds at both ends of its range") {
  for (i32 inward = 1; inward <= q; ++inward) {
    for (const i32 x : {(1 << 30) - inward, inward - (1 << 30)}) {
      const i32 r = reduce(x);
      REQUIRE((modulo_q(r) == modulo_q(x) && r > -q / 8 && r < 9 * q / 8));
    }
  }
}

template <unsigned Bits>
void check_compression() {
  constexpr u32 fields = 1U << Bits;
  for (u32 x = 0; x < q; ++x) {
    REQUIRE(compress<Bits>(static_cast<i32>(x)) == (2 * fields * x + q) / (2 * q) % fields);
  }
  for (u32 field = 0; field < fields; ++field) {
    REQUIRE(decompress<Bits>(field) == (2 * q * field + fields) / (2 * fields));
  }
}

TEST_CASE("compression equals a division, for every input") {
  check_compression<1>();
  check_compression<4>();
  check_compression<5>();
  check_compression<10>();
  check_compression<11>();
}

// Four times a * b, by way of the transform.
template <int Width>
Plain by_transform(const Plain& a, const Plain& b) {
  const LoopGroup<Width> group;
  using Spread = Poly<LoopGroup<Width>>;
  const auto b_hat =
      transform_vector<MlKem<1024>>(group, [&](unsigned) { return __builtin_bit_cast(Spread, b); });
  auto a_hat = __builtin_bit_cast(Spread, a);
  ntt(group, a_hat);
  combine(group, a_hat, a_hat, [](i32 x, i32) {  // the largest twelve bits of each residue
    return canonical(x) + (canonical(x) + q < 1 << 12 ? q : 0);
  });
  auto product = b_hat.dot([&](unsigned) { return a_hat; });
  inverse_ntt(group, product);
  remove_gain(group, product, {});
  return __builtin_bit_cast(Plain, product);
}

TEST_CASE("products by the transform equal the schoolbook's, on one lane and on 32") {
  std::mt19937 random{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): repeatable on purpose
  std::vector<Plain> cases(8);
  cases[0].fill(q - 1);
  cases[1].fill(1 - q);
  cases[2].back() = 1;
  cases[3].front() = -1;
  for (i32& x : cases[4]) x = random() % 2 == 0 ? q - 1 : 1 - q;
  for (std::size_t i = 5; i < cases.size(); ++i) {
    for (i32& x : cases[i]) x = static_cast<i32>(random() % q);
  }
  for (const Plain& a : cases) {
    for (const Plain& b : cases) {
      Plain expected{};
      for (std::size_t i = 0; i < std::size_t{degree} * degree; ++i) {
        const std::size_t power = i / degree + i % degree;
        i32& sum = expected[power % degree];
        sum = modulo_q(sum + (power < degree ? 4 : -4) * a[i / degree] * b[i % degree]);
      }
      REQUIRE(by_transform<1>(a, b) == expected);
      REQUIRE(by_transform<32>(a, b) == expected);
    }
  }
}

TEST_CASE("the sieve keeps just what is below q, however rare, and stays inside its entry") {
  std::mt19937 random{2};  // NOLINT(cert-msc32-c,cert-msc51-cpp): repeatable on purpose
  for (u32 percent = 1; percent <= 100; ++percent) {
    std::array<Uniform, 2> entries{};
    Sieve sieve{entries[0]};
    std::vector<i32> expected;
    while (!sieve.is_full()) {
      REQUIRE(expected.size() < degree);
      Octet<12> octet;
      for (unsigned i = 0; i < 8; ++i) {
        const bool fits = random() % 100 < percent;
        const auto away =
            static_cast<u32>(random() % 2 == 0 ? 0 : random() % (fits ? q : 4096 - q));
        octet.set(i, fits ? q - 1 - away : q + away);
        if (fits) expected.push_back(static_cast<i32>(octet.get(i)));
      }
      sieve.offer_vartime(octet, 0);
      sieve.offer_vartime(octet, 4);
    }
    expected.resize(degree);
    REQUIRE(std::ranges::equal(read_uniform(LoopGroup<1>{}, entries[0])[0], expected));
    REQUIRE(entries[1].bytes == Uniform{}.bytes);
  }
}

}  // namespace
}  // namespace gbp::test::of_ring
