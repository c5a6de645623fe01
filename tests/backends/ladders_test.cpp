// The multi-buffer back end's X25519, on a portable twin of its two instructions.

#include "../../backends/multibuffer/ladders.hpp"

#include <bit>
#include <vector>

#include "portable_ifma.hpp"
#include "support/x25519.hpp"
#include "testing.hpp"
#include "weak_points.hpp"

namespace gbp::test::of_ladders {
namespace {

using detail::multibuffer::EightStrings;

TEST_CASE("eight ladders in a vector give OpenSSL's secrets, near 0 and p too") {
  std::mt19937 random{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): repeatable on purpose
  std::vector<x25519::PublicKey> all = small_order_points();
  for (int offset = -20; offset <= 18; ++offset) all.push_back(p_plus(offset));
  for (std::uint8_t small = 2; small < 20; ++small) all.push_back({{small}});
  while (all.size() < 128) randomise(random, all.emplace_back());

  const support::Library stock;
  for (std::size_t first = 0; first < all.size(); first += 8) {
    EightStrings scalars{};
    EightStrings points{};
    randomise(random, scalars);
    for (std::size_t lane = 0; lane < 8; ++lane) {
      scalars[lane][0] &= ~std::uint64_t{7};
      scalars[lane][3] = scalars[lane][3] >> 2 | std::uint64_t{1} << 62;
      points[lane] = std::bit_cast<EightStrings::value_type>(all[first + lane]);
    }
    const auto secrets = detail::multibuffer::Ladders<PortableIfma>::x25519(scalars, points);
    for (std::size_t lane = 0; lane < 8; ++lane) {
      const x25519::Exchange keys{std::bit_cast<x25519::PrivateKey>(scalars[lane]),
                                  all[first + lane]};
      CHECK(std::bit_cast<x25519::SharedSecret>(secrets[lane]) ==
            support::derive(stock, keys).value_or(x25519::SharedSecret{}));
    }
  }
  CHECK_FALSE(PortableIfma::overflowed);
}

}  // namespace
}  // namespace gbp::test::of_ladders
