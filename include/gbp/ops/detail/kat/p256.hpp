// The known answers that a channel must give before it serves P-256.
//
// The signer and the digest are those of RFC 6979, appendix A.2.5, for "sample". Each Draw is all
// zeros, and so expands to the first ChaCha20 block of RFC 8439, appendix A.1.
#pragma once

#include "gbp/crypto/ec/nist/ecdsa.hpp"
#include "gbp/ops/detail/kat/hex.hpp"
#include "gbp/packer.hpp"

namespace gbp::detail::nistp256 {

namespace known {

inline constexpr auto private_key =
    from_hex<p256::PrivateKey>("c9afa9d845ba75166b5c215767b1d6934e50c3db36e89b127b8a622b120f6721");
inline constexpr auto public_key = from_hex<p256::PublicKey>(
    "60fed4ba255a9d31c961eb74c6356d68c049b8923b61fa6ce669622e60f29fb6"
    "7903fe1008b8bc99a41ae9e95628bc64f2f1b20c2d7e9f5177a3c294d4462299");
inline constexpr auto digest =
    from_hex<p256::Digest>("af2bdbe1aa9b6ec1e2ade1d694f41fc71a831d0268e9891562113d8a62add1bf");

inline constexpr auto drawn_scalar =
    from_hex<p256::PrivateKey>("760bd60d610ead86d4a8e589f7bcd49111219f1583e218fc63cbff4d95e3d238");
inline constexpr auto drawn_point = from_hex<p256::PublicKey>(
    "704d1c5c5da101feb7e2da70df13830ae865bb69e2dc4514f9ef5717dd8d8e8b"
    "30e0b1e8493c40e8d3ab1d18804dfda66a128623ef5d6be215533ddabe4bebfe");
inline constexpr auto shared_secret = from_hex<p256::SharedSecret>(
    "da393a0c3b9d8c79f16d4507348216a3369fc60bb38cd7c258944d3cc903e85d");

inline constexpr auto hybrid_signature = from_hex<p256::Signature>(
    "704d1c5c5da101feb7e2da70df13830ae865bb69e2dc4514f9ef5717dd8d8e8b"
    "029b8e6842ede72a7db32b3caffb80c1cfa87bdcf0eec338e4a73ea7906637f3");
inline constexpr auto online_signature = from_hex<p256::Signature>(
    "ef9cf7b5fa01c890c32736cd3cad2a789cd2df1d69e5b766be61a916fb0d031a"
    "e59438a500f8af8553c4143c5e3671bf3ad610c884716ae264d08159db8d4cc9");

}  // namespace known

struct KeygenAnswer {
  static void pack(Draw& draw, Packer& /*packer*/) noexcept { draw = {}; }
  static bool check(const p256::KeyPair& pair, Unpacker /*unpacker*/) noexcept {
    return pair.private_key == known::drawn_scalar && pair.public_key == known::drawn_point;
  }
};

struct DeriveAnswer {
  static void pack(p256::Exchange& exchange, Packer& /*packer*/) noexcept {
    exchange = {known::private_key, known::drawn_point};
  }
  static bool check(const p256::SharedSecret& secret, Unpacker /*unpacker*/) noexcept {
    return secret == known::shared_secret;
  }
};

struct NonceAnswer {
  static void pack(Draw& draw, Packer& /*packer*/) noexcept { draw = {}; }
  static bool check(const Nonce& nonce, Unpacker /*unpacker*/) noexcept {
    p256::Signature signature{};
    return finish_signature(nonce, read_number(known::private_key), known::digest, signature) ==
               Status::ok &&
           signature == known::hybrid_signature;
  }
};

struct SignAnswer {
  static void pack(SignKernel::In& in, Packer& /*packer*/) noexcept {
    in = {{}, read_number(known::private_key), known::digest};
  }
  static bool check(const p256::Signature& signature, Unpacker /*unpacker*/) noexcept {
    return signature == known::online_signature;
  }
};

struct VerifyAnswer {
  static void pack(p256::Claim& claim, Packer& /*packer*/) noexcept {
    claim = {known::public_key, known::hybrid_signature, known::digest};
  }
  static void pack_bad(p256::Claim& claim, Packer& packer) noexcept {
    pack(claim, packer);
    claim.digest[0] ^= 1;
  }
  static bool check(Nothing /*verified*/, Unpacker /*unpacker*/) noexcept { return true; }
};

}  // namespace gbp::detail::nistp256
