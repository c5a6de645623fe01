// The known answers for P-256's self-tests.
#pragma once

#include "gbp/crypto/ec/nist/p256.hpp"
#include "gbp/ops/detail/kat/hex.hpp"
#include "gbp/ops/detail/kat/nist.hpp"

namespace gbp::detail::nist {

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
