#include <gbp/buffer.hpp>

#include <array>
#include <span>
#include <utility>
#include <vector>

#include "check.hpp"

int main() {
  CHECK(gbp::Buffer{}.bytes().empty());

  std::array<std::uint8_t, 3> three{1, 2, 3};
  const gbp::Buffer from_array = three;
  const gbp::Buffer from_span = std::span{three}.first(2);
  three = {};
  CHECK(spells(from_array.bytes(), "010203") && spells(from_span.bytes(), "0102"));

  const std::vector<std::uint8_t> many(gbp::Buffer::inline_size + 1, 7);
  gbp::Buffer original = many;
  gbp::Buffer copy = original;
  const gbp::Buffer moved = std::move(original);
  const std::span<const std::uint8_t> bytes = moved.bytes();
  CHECK(std::vector(bytes.begin(), bytes.end()) == many && copy.bytes().size() == many.size());
  copy = from_array;
  CHECK(spells(copy.bytes(), "010203"));
  return 0;
}
