// P-384 (SP 800-186, section 3.2.1.4): its public byte strings, and its parameters for the
// templates in this folder.
#pragma once

#include <cstddef>

#include "gbp/crypto/bn/uint.hpp"

namespace gbp::p384 {

// Every number is 48 bytes, big-endian. A public key is x and then y, which is SEC 1's uncompressed
// form without its first byte. A signature is r and then s.
using PrivateKey = Bytes<48, struct P384PrivateKey>;
using PublicKey = Bytes<96, struct P384PublicKey>;
using SharedSecret = Bytes<48, struct P384SharedSecret>;
using Digest = Bytes<48, detail::EcdsaDigest>;
using Signature = Bytes<96, struct P384Signature>;

struct KeyPair {
  PrivateKey private_key;
  PublicKey public_key;
};

struct Exchange {
  PrivateKey mine;
  PublicKey theirs;
};

// What verification checks: that the key's owner signed the digest.
struct Claim {
  PublicKey public_key;
  Signature signature;
  Digest digest;
};

}  // namespace gbp::p384

namespace gbp::detail::nist {

struct P384 {
  using PrivateKey = p384::PrivateKey;
  using PublicKey = p384::PublicKey;
  using SharedSecret = p384::SharedSecret;
  using Digest = p384::Digest;
  using Signature = p384::Signature;
  using KeyPair = p384::KeyPair;
  using Exchange = p384::Exchange;
  using Claim = p384::Claim;
  using U384 = UInt<12>;

  // p = 2^384 - c, where c = 2^128 + 2^96 - 2^32 + 1.
  struct Prime {
    GBP_HD static constexpr U384 value() {
      return {~0U, 0, 0, ~0U, 0xfffffffe, ~0U, ~0U, ~0U, ~0U, ~0U, ~0U, ~0U};
    }

    // a / 2^384 mod p, at most p, by additions alone. Montgomery's multiple q of p makes the low
    // twelve limbs of a + q * p zero. With p written out, that sum is
    //
    //   a + q * 2^32 - q * 2^96 - q * 2^128 + q * 2^384 - q.
    //
    // So each limb of q is that limb of the first five terms, which needs only lower limbs of q.
    // The next twelve limbs of those terms are the result. The two subtractions add the complement
    // and one, so the carry starts at 2 and never goes below zero.
    GBP_HD static U384 divide_by_radix(const U384& a) {
      U384 q{};
      U384 result{};
      u32 carry = 2;
      GBP_UNROLL_FULLY
      for (std::size_t i = 0; i < 16; ++i) {
        const auto q_times = [&](std::size_t shift) { return i - shift < 12 ? q[i - shift] : 0; };
        const u64 sum =
            u64{i < 12 ? a[i] : q_times(12)} + ~q_times(3) + ~q_times(4) + q_times(1) + carry;
        (i < 12 ? q[i] : result[i - 12]) = static_cast<u32>(sum);
        carry = static_cast<u32>(sum >> 32);
      }
      // Only q * 2^384 reaches the rest. The true carry is `carry` - 2, which is 0, -1 or -2.
      SubtractChain chain;
      GBP_UNROLL_FULLY
      for (std::size_t i = 4; i < 12; ++i) result[i] = chain.subtract(q[i], i == 4 ? 2 - carry : 0);
      return result;
    }
  };

  // n, the number of points.
  struct Order {
    GBP_HD static constexpr U384 value() {
      return {0xccc52973, 0xecec196a, 0x48b0a77a, 0x581a0db2, 0xf4372ddf, 0xc7634d81,
              ~0U,        ~0U,        ~0U,        ~0U,        ~0U,        ~0U};
    }
  };

  GBP_HD static constexpr U384 b() {
    return {0xd3ec2aef, 0x2a85c8ed, 0x8a2ed19d, 0xc656398d, 0x5013875a, 0x0314088f,
            0xfe814112, 0x181d9c6e, 0xe3f82d19, 0x988e056b, 0xe23ee7e4, 0xb3312fa7};
  }
  static constexpr U384 generator_x() {
    return {0x72760ab7, 0x3a545e38, 0xbf55296c, 0x5502f25d, 0x82542a38, 0x59f741e0,
            0x8ba79b98, 0x6e1d3b62, 0xf320ad74, 0x8eb1c71e, 0xbe8b0537, 0xaa87ca22};
  }
  static constexpr U384 generator_y() {
    return {0x90ea0e5f, 0x7a431d7c, 0x1d7e819d, 0x0a60b1ce, 0xb5f0b8c0, 0xe9da3113,
            0x289a147c, 0xf8f41dbd, 0x9292dc29, 0x5d9e98bf, 0x96262c6f, 0x3617de4a};
  }

  static constexpr bool has_horizontal_tangent = true;  // at x = -1
};

}  // namespace gbp::detail::nist
