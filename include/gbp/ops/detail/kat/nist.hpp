// The self-tests that a channel must pass before it serves a NIST curve's kernel, and their
// answers.
#pragma once

#include "gbp/crypto/ec/nist/ecdsa.hpp"
#include "gbp/crypto/ec/nist/p256.hpp"
#include "gbp/ops/detail/kat/hex.hpp"
#include "gbp/packer.hpp"

namespace gbp::detail::nist {

// Each curve specialises this with its known answers, as P256 does below. Every test's Draw is
// all zeros, and so expands to the first ChaCha20 block of RFC 8439, appendix A.1.
template <class Curve>
struct Known;

template <class Curve>
struct KeygenAnswer {
  static void pack(Draw& draw, Packer& /*packer*/) noexcept { draw = {}; }
  static bool check(const typename Curve::KeyPair& pair, Unpacker /*unpacker*/) noexcept {
    return pair.private_key == Known<Curve>::drawn_scalar &&
           pair.public_key == Known<Curve>::drawn_point;
  }
};

template <class Curve>
struct DeriveAnswer {
  static void pack(typename Curve::Exchange& exchange, Packer& /*packer*/) noexcept {
    exchange = {Known<Curve>::private_key, Known<Curve>::drawn_point};
  }
  static bool check(const typename Curve::SharedSecret& secret, Unpacker /*unpacker*/) noexcept {
    return secret == Known<Curve>::shared_secret;
  }
};

template <class Curve>
struct NonceAnswer {
  static void pack(Draw& draw, Packer& /*packer*/) noexcept { draw = {}; }
  static bool check(const Nonce<Curve>& nonce, Unpacker /*unpacker*/) noexcept {
    const auto key = read_number(Known<Curve>::private_key);
    typename Curve::Signature signature{};
    return finish_signature(nonce, key, Known<Curve>::digest, signature) == Status::ok &&
           signature == Known<Curve>::drawn_signature;
  }
};

template <class Curve>
struct SignAnswer {
  static void pack(SignInput<Curve>& in, Packer& /*packer*/) noexcept {
    in = {{}, read_number(Known<Curve>::private_key), Known<Curve>::digest};
  }
  static bool check(const typename Curve::Signature& signature, Unpacker /*unpacker*/) noexcept {
    return signature == Known<Curve>::hedged_signature;
  }
};

template <class Curve>
struct VerifyAnswer {
  static void pack(typename Curve::Claim& claim, Packer& /*packer*/) noexcept {
    claim = {Known<Curve>::public_key, Known<Curve>::drawn_signature, Known<Curve>::digest};
  }
  static void pack_bad(typename Curve::Claim& claim, Packer& packer) noexcept {
    pack(claim, packer);
    claim.digest[0] ^= 1;
  }
  static bool check(Nothing /*verified*/, Unpacker /*unpacker*/) noexcept { return true; }
};

template <>
struct Known<P256> {
  // The signer and the digest of RFC 6979, appendix A.2.5, for the message "sample".
  static constexpr auto private_key = from_hex<p256::PrivateKey>(
      "c9afa9d845ba75166b5c215767b1d6934e50c3db36e89b127b8a622b120f6721");
  static constexpr auto public_key = from_hex<p256::PublicKey>(
      "60fed4ba255a9d31c961eb74c6356d68c049b8923b61fa6ce669622e60f29fb6"
      "7903fe1008b8bc99a41ae9e95628bc64f2f1b20c2d7e9f5177a3c294d4462299");
  static constexpr auto digest =
      from_hex<p256::Digest>("af2bdbe1aa9b6ec1e2ade1d694f41fc71a831d0268e9891562113d8a62add1bf");

  // The key pair that a Draw of zeros gives, and its secret with the signer.
  static constexpr auto drawn_scalar = from_hex<p256::PrivateKey>(
      "760bd60d610ead86d4a8e589f7bcd49111219f1583e218fc63cbff4d95e3d238");
  static constexpr auto drawn_point = from_hex<p256::PublicKey>(
      "704d1c5c5da101feb7e2da70df13830ae865bb69e2dc4514f9ef5717dd8d8e8b"
      "30e0b1e8493c40e8d3ab1d18804dfda66a128623ef5d6be215533ddabe4bebfe");
  static constexpr auto shared_secret = from_hex<p256::SharedSecret>(
      "da393a0c3b9d8c79f16d4507348216a3369fc60bb38cd7c258944d3cc903e85d");

  // The signatures whose nonce is that drawn scalar, and the hedged one from the same Draw.
  static constexpr auto drawn_signature = from_hex<p256::Signature>(
      "704d1c5c5da101feb7e2da70df13830ae865bb69e2dc4514f9ef5717dd8d8e8b"
      "029b8e6842ede72a7db32b3caffb80c1cfa87bdcf0eec338e4a73ea7906637f3");
  static constexpr auto hedged_signature = from_hex<p256::Signature>(
      "ef9cf7b5fa01c890c32736cd3cad2a789cd2df1d69e5b766be61a916fb0d031a"
      "e59438a500f8af8553c4143c5e3671bf3ad610c884716ae264d08159db8d4cc9");
};

}  // namespace gbp::detail::nist
