// Compiles the ladders for AVX-512 IFMA.

#include "ladders.hpp"

#include "ifma.hpp"

namespace gbp::detail::multibuffer {

[[gnu::flatten]] EightStrings x25519_with_ifma(const EightStrings& scalars,
                                               const EightStrings& points) noexcept {
  return Ladders<Ifma>::x25519(scalars, points);
}

}  // namespace gbp::detail::multibuffer
