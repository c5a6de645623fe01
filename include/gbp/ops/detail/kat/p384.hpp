// The known answers for P-384's self-tests.
#pragma once

#include "gbp/crypto/ec/nist/p384.hpp"
#include "gbp/ops/detail/kat/hex.hpp"
#include "gbp/ops/detail/kat/nist.hpp"

namespace gbp::detail::nist {

// These were computed with Python's integers, and kat/p256.hpp says what each is. The private key
// is SHA-384 of "key", and the digest that of "sample".
template <>
struct Known<P384> {
  static constexpr auto private_key = from_hex<p384::PrivateKey>(
      "1b745a0d500302e629864e2a6ccc4b8ff4cd2b9e66d4005f"
      "288b13b52d70735755f875182516379fb413e775a1afbdb5");
  static constexpr auto public_key = from_hex<p384::PublicKey>(
      "d5136d1655c65b914e665c9ed35e4e01d1d8da847736957a"
      "6a751ea4cf2f80a1380f08c2ae239bc498d1b1bb3fba744f"
      "0e746b1ce69a33ebe8e8a90604f1b2804397cf0410fed1be"
      "b08a12e00f8e7f3ec07a6774569844826d0370826f7f1f9f");
  static constexpr auto digest = from_hex<p384::Digest>(
      "9a9083505bc92276aec4be312696ef7bf3bf603f4bbd3811"
      "96a029f340585312313bca4a9b5b890efee42c77b1ee25fe");
  static constexpr auto drawn_scalar = from_hex<p384::PrivateKey>(
      "374ad8b83fe02477ab00e75b0484f34e0b117979d7d2b069"
      "98bffe7359b0b899b75f9fdb3427dd56ae833029e3bc75d8");
  static constexpr auto drawn_point = from_hex<p384::PublicKey>(
      "58db12d3d0d67a417ae75c70e50839995eed9a8a94ed2829"
      "4006c1fd45e383a83b564d17914f61aaaa67306e15a617e0"
      "9a44e5b422d88531d6f80c80b644d1501a11a12e0ed4910e"
      "832e31a35f1b042f7e15d057034842abc6b5a65f012600e0");
  static constexpr auto shared_secret = from_hex<p384::SharedSecret>(
      "394db92b6080ed50ef7bbfc7f55c7fc5ebc5da34cf63acc3"
      "92a108ff68b4d26c665c95c3ead3c34f120dffe908d41167");
  static constexpr auto drawn_signature = from_hex<p384::Signature>(
      "58db12d3d0d67a417ae75c70e50839995eed9a8a94ed2829"
      "4006c1fd45e383a83b564d17914f61aaaa67306e15a617e0"
      "210978015d7c0228f8b6dacbeb23930a9769442de69ff0fb"
      "1cc278cc81ec5be50462facaab65e1aa0d589ab6d0e8ce50");
  static constexpr auto hedged_signature = from_hex<p384::Signature>(
      "b8635a74c5a8f0456d95336689ffd54cd4e5206ddf98820d"
      "7e18204130b8563b238db0bea15315c03833f76e6a3aff42"
      "f1cd5a449fc18ba4f850c191c631cec7fc6b8c361dc9ce74"
      "427bf02a7b12bd1b6d2c000203ee3e2cff3f65a3aa7d3438");
};

}  // namespace gbp::detail::nist
