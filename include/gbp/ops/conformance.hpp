// The conformance suite over every built-in operation. Include it in a source file of its own,
// because it compiles all their kernels for the CPU, which takes minutes.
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

// An operation whose self-test record can be varied, so that the items of a batch differ.
template <class Op>
struct Varied : Op {
  struct SelfTest : Op::SelfTest {
    // Changes the IV or the message. A record with neither begins with a key, a seed or a number,
    // in which any value is valid, so one byte of that is changed.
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

// Adds one operation for each symmetric kernel. Neither the provider nor gbpd serves those.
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
