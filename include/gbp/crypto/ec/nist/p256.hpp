// P-256 (SP 800-186, section 3.2.1.3): its public byte strings, and its parameters for the
// templates in this folder.
#pragma once

#include <cstddef>

#include "gbp/crypto/bn/uint.hpp"

namespace gbp::p256 {

// Every number is 32 bytes, big-endian. A public key is x and then y, which is SEC 1's uncompressed
// form without its first byte. A signature is r and then s.
using PrivateKey = Bytes<32, struct P256PrivateKey>;
using PublicKey = Bytes<64, struct P256PublicKey>;
using SharedSecret = Bytes<32, struct P256SharedSecret>;
using Digest = Bytes<32, detail::EcdsaDigest>;
using Signature = Bytes<64, struct P256Signature>;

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

}  // namespace gbp::p256

namespace gbp::detail::nist {

// Another curve's struct needs the same members, except for the optional divide_by_radix. The
// templates take curves of 256 or 384 bits.
struct P256 {
  using PrivateKey = p256::PrivateKey;
  using PublicKey = p256::PublicKey;
  using SharedSecret = p256::SharedSecret;
  using Digest = p256::Digest;
  using Signature = p256::Signature;
  using KeyPair = p256::KeyPair;
  using Exchange = p256::Exchange;
  using Claim = p256::Claim;

  // p = 2^256 - 2^224 + 2^192 + 2^96 - 1.
  struct Prime {
    GBP_HD static constexpr U256 value() { return {~0U, ~0U, ~0U, 0, 0, 0, 1, ~0U}; }

    // a / 2^256 mod p, at most p, by additions alone. Each round divides by 2^64. As p = -1 mod
    // 2^64, adding q * p clears the low 64 bits q. What is left is
    // a / 2^64 + q * 2^32 + q * (2^64 - 2^32 + 1) * 2^128, which is below 2^256.
    GBP_HD static U256 divide_by_radix(U256 a) {
      GBP_UNROLL
      for (int round = 0; round < 4; ++round) {
        SubtractChain less;
        const U256 multiple{0,
                            a[0],
                            a[1],
                            0,
                            a[0],
                            less.subtract(a[1], a[0]),
                            less.subtract(a[0], a[1]),
                            less.subtract(a[1], 0)};
        AddChain chain;
        a[0] = a[2];
        GBP_UNROLL
        for (std::size_t i = 1; i < 8; ++i) a[i] = chain.add(i < 6 ? a[i + 2] : 0, multiple[i]);
      }
      return a;
    }
  };

  // n, the number of points.
  struct Order {
    GBP_HD static constexpr U256 value() {
      return {0xfc632551, 0xf3b9cac2, 0xa7179e84, 0xbce6faad, ~0U, ~0U, 0, ~0U};
    }
  };

  GBP_HD static constexpr U256 b() {
    return {0x27d2604b, 0x3bce3c3e, 0xcc53b0f6, 0x651d06b0,
            0x769886bc, 0xb3ebbd55, 0xaa3a93e7, 0x5ac635d8};
  }
  static constexpr U256 generator_x() {
    return {0xd898c296, 0xf4a13945, 0x2deb33a0, 0x77037d81,
            0x63a440f2, 0xf8bce6e5, 0xe12c4247, 0x6b17d1f2};
  }
  static constexpr U256 generator_y() {
    return {0x37bf51f5, 0xcbb64068, 0x6b315ece, 0x2bce3357,
            0x7c0f9e16, 0x8ee7eb4a, 0xfe1a7f9b, 0x4fe342e2};
  }

  // Whether some point has x = 1 or x = -1, for which the ladder needs another formula. P-384 has
  // such a point. Setting this is always safe, and costs two multiplications for each item.
  static constexpr bool has_horizontal_tangent = false;
};

}  // namespace gbp::detail::nist
