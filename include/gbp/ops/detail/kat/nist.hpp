// The self-tests that a channel must pass before it serves a NIST curve's kernel.
#pragma once

#include "gbp/crypto/ec/nist/ecdsa.hpp"
#include "gbp/packer.hpp"

namespace gbp::detail::nist {

// Each curve specialises this with its known answers, as kat/p256.hpp does. Every test's Draw is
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

}  // namespace gbp::detail::nist
