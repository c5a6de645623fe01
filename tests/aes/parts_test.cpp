// The S-box and GHASH's product, against their definitions.

#include <bit>

#include "cases.hpp"
#include "field.hpp"

namespace gbp::test::of_aes {
namespace {

// FIPS 197, 4.2.
unsigned byte_product(unsigned a, unsigned b) {
  unsigned product = 0;
  for (; b != 0; b >>= 1, a = a << 1 ^ (a >> 7) * 0x11b) product ^= (b & 1) * a;
  return product;
}

// FIPS 197, 5.1.1.
unsigned defined_sbox(unsigned byte) {
  std::uint8_t reciprocal = 0;
  while (byte != 0 && byte_product(byte, reciprocal) != 1) ++reciprocal;
  unsigned mapped = 0x63;
  for (int turn = 0; turn < 5; ++turn) mapped ^= std::rotl(reciprocal, turn);
  return mapped;
}

detail::fips197::Planes in_every_place(unsigned byte) {
  detail::fips197::Planes planes{};
  for (std::size_t b = 0; b < 8; ++b) planes[b] = 0U - (byte >> b & 1);
  return planes;
}

TEST_CASE("the S-box and its inverse meet the definition for every byte") {
  REQUIRE(defined_sbox(0x53) == 0xed);
  for (unsigned byte = 0; byte < 256; ++byte) {
    CAPTURE(byte);
    const auto substituted = in_every_place(defined_sbox(byte));
    CHECK(detail::fips197::substitute(in_every_place(byte)) == substituted);
    CHECK(detail::fips197::unsubstitute(substituted) == in_every_place(byte));
  }
}

// All ones make the most carries in the integer products.
TEST_CASE("GHASH's product equals the standard's") {
  using namespace detail::fips197;
  UnderTest test;
  auto elements = test.random_records<Element>(32);
  for (const int byte : {0x00, 0xff, 0x11, 0x88, 0x55}) {
    elements.emplace_back().fill(static_cast<std::uint8_t>(byte));
  }
  elements.push_back({0x80});
  elements.emplace_back().back() = 1;
  const auto limbs = [](const Element& a) { return reversed(std::bit_cast<Block>(a)); };
  const Element x{0x40};
  for (const Element& a : elements) {
    for (const Element& b : elements) {
      CHECK(dot(limbs(a), hash_key(std::bit_cast<Block>(b))) == limbs(times(a, b)));
      CHECK(dot(limbs(a), limbs(b)) == limbs(times(times(a, b), x)));
    }
  }
}

}  // namespace
}  // namespace gbp::test::of_aes
