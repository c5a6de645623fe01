// The benchmarks' ladder for the FP64 unit, on that unit's portable twin, against the library's.

#include "../../bench/fp64_ladder.hpp"

#include <vector>

#include "under_test.hpp"
#include "weak_points.hpp"

namespace gbp::test::of_fp64_ladder {
namespace {

namespace fp64 = bench::fp64;
namespace curve = detail::curve25519;

TEST_CASE("the FP64 field multiplies elements whose digits are all at their bounds") {
  const auto extreme = [](unsigned signs) {
    constexpr detail::i64 bound = (detail::i64{1} << 50) + (1 << 14);
    fp64::Element element{};
    for (std::size_t i = 0; i < fp64::digits; ++i) {
      element.digit[i] = (signs >> i) % 2 == 0 ? bound : -bound;
    }
    return element;
  };
  for (unsigned signs = 0; signs < 1U << (2 * fp64::digits); ++signs) {
    const fp64::Element a = extreme(signs);
    const fp64::Element b = extreme(signs >> fp64::digits);
    const curve::Fe twice_a = to_field(a) + to_field(a);
    const curve::Fe twice_b = to_field(b) + to_field(b);
    CHECK(canonical(to_field((a + a) * (b + b))) == canonical(twice_a * twice_b));
    CHECK(canonical(to_field(square(a + a))) == canonical(square(twice_a)));
  }
}

TEST_CASE_FIXTURE(UnderTest, "the FP64 ladder gives what the integer one does") {
  std::vector<x25519::PublicKey> points = random_records<x25519::PublicKey>(50);
  for (const auto& weak : small_order_points()) points.push_back(weak);
  for (int offset = -3; offset <= 18; ++offset) points.push_back(p_plus(offset));
  for (const x25519::PublicKey& point : points) {
    const detail::U256 scalar = detail::to_limbs(random_records<x25519::PrivateKey>(1)[0]);
    const detail::U256 u = detail::to_limbs(point);
    CHECK(fp64::multiply_u(scalar, u) == curve::multiply_u(detail::LoopGroup<1>{}, scalar, u));
  }
}

}  // namespace
}  // namespace gbp::test::of_fp64_ladder
