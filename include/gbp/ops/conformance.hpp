// The conformance suite over every built-in operation. It compiles all their kernels for the CPU,
// which takes minutes, so give it a file of its own.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "gbp/conformance.hpp"
#include "gbp/ops/aes.hpp"
#include "gbp/ops/detail/builtin.hpp"
#include "gbp/ops/hmac.hpp"
#include "gbp/ops/sha3.hpp"

namespace gbp {
namespace detail {

template <class Op>
struct Varied : Op {
  struct SelfTest : Op::SelfTest {
    // A record that has no slice begins with a key, a seed or a number, which may be anything.
    static void vary(InOf<Op>& in, Packer& packer, unsigned n) {
      std::array<std::uint8_t, 300> text{};
      text.fill(static_cast<std::uint8_t>(n));
      if constexpr (requires { in.iv.offset; }) {
        in.iv = packer.input(std::span{text}.first(in.iv.size));
      } else if constexpr (requires { in.message.offset; }) {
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

// One operation for each of the symmetric kernels, which only the library has.
template <class... Shipped>
using AndSymmetric =
    OperationList<Shipped..., aes::Ctr, aes::CbcEncrypt, aes::CbcDecrypt, aes::GcmSeal,
                  aes::GcmOpen, sha::Compute<sha::Hash::sha1>, sha::Compute<sha::Hash::sha256>,
                  sha::Compute<sha::Hash::sha512>, hmac::Compute<sha::Hash::sha1>,
                  hmac::Compute<sha::Hash::sha256>, hmac::Compute<sha::Hash::sha512>,
                  sha3::Compute<256>, sha3::Shake<128>>;
using LibraryOperations = ShippedOperations::Apply<AndSymmetric>;

}  // namespace detail

template <class B>
Conformance check_builtin_conformance(B& backend) {
  return detail::LibraryOperations::Apply<detail::AllVaried>::check(backend);
}

}  // namespace gbp
