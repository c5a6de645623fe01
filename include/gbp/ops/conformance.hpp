// The conformance suite over every built-in operation. It compiles all their kernels for the CPU,
// which takes minutes, so give it a file of its own.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "gbp/conformance.hpp"
#include "gbp/ops/builtin.hpp"

namespace gbp {
namespace detail {

template <class Op>
struct Varied : Op {
  struct SelfTest : Op::SelfTest {
    // A record that has no message begins with a key, a seed or a number, which may be anything.
    static void vary(InOf<Op>& in, Packer& packer, unsigned n) {
      if constexpr (requires { in.message.offset; }) {
        std::array<std::uint8_t, 300> text{};
        text.fill(static_cast<std::uint8_t>(n));
        in.message = packer.input(std::span{text}.first(std::size_t{11} * (n - 1) * (n - 1)));
      } else {
        reinterpret_cast<std::uint8_t*>(&in)[1] ^= static_cast<std::uint8_t>(n);
      }
    }
  };
};

template <class... Op>
struct AllVaried {
  static Conformance check(auto& backend) { return check_conformance<Varied<Op>...>(backend); }
};

}  // namespace detail

template <class B>
Conformance check_builtin_conformance(B& backend) {
  return detail::ShippedOperations::Apply<detail::AllVaried>::check(backend);
}

}  // namespace gbp
