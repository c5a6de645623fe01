#include <gbp/spsc_ring.hpp>

#include <array>

#include "check.hpp"

int main() {
  gbp::SpscRing<int> ring{3};
  CHECK(ring.push(1));
  CHECK(ring.push_some(std::array{2, 3, 4}) == 2);
  CHECK(!ring.push(5));

  int oldest = 0;
  CHECK(ring.pop(oldest) && oldest == 1);
  std::array<int, 3> rest{};
  CHECK(ring.pop_some(rest) == 2 && rest == std::array{2, 3, 0});
  CHECK(!ring.pop(oldest));
  return 0;
}
