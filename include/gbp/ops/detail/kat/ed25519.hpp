// The self-tests of Ed25519.
#pragma once

#include <array>
#include <cstdint>

#include "gbp/crypto/ec/curve25519/ed25519.hpp"
#include "gbp/ops/detail/kat/hex.hpp"
#include "gbp/packer.hpp"

namespace gbp::detail::eddsa {

// RFC 8032, section 7.1, test 3.
namespace known {

inline constexpr auto seed = from_hex<ed25519::PrivateKey>(
    "c5aa8df43f9f837bedb7442f31dcb7b166d38535076f094b85ce3a2e0b4458f7");
inline constexpr auto public_key = from_hex<ed25519::PublicKey>(
    "fc51cd8e6218a1a38da47ed00230f0580816ed13ba3303ac5deb911548908025");
inline constexpr std::array<std::uint8_t, 2> message{0xaf, 0x82};
inline constexpr auto signature = from_hex<ed25519::Signature>(
    "6291d657deec24024827e69c3abe01a30ce548a284743a445e3680d7db5ac3ac"
    "18ff9b538d16f290ae67f760984dc6594a7c15e9716ed28dc027beceea1ec40a");

}  // namespace known

// The seed is the start of the first ChaCha20 block of RFC 8439, appendix A.1.
struct KeygenAnswer {
  static void pack(Draw& draw, Packer& /*packer*/) noexcept { draw = {}; }
  static bool check(const ed25519::KeyPair& pair, Unpacker /*unpacker*/) noexcept {
    return pair.private_key ==
               from_hex<ed25519::PrivateKey>(
                   "76b8e0ada0f13d90405d6ae55386bd28bdd219b8a08ded1aa836efcc8b770dc7") &&
           pair.public_key ==
               from_hex<ed25519::PublicKey>(
                   "20fdbac9b10b7587bba7b5bc163bce69e796d71e4ed44c10fcb4488689f7a144");
  }
};

struct SignAnswer {
  static void pack(SignKernel::In& in, Packer& packer) noexcept {
    const auto [scalar, prefix] = sha512<1>({to_limbs(known::seed)});
    in = {{Residue<Order>::from_plain(curve25519::clamp(scalar)), prefix,
           to_limbs(known::public_key)},
          packer.input(known::message),
          false,
          known::seed};
  }
  static bool check(const ed25519::Signature& signature, Unpacker /*unpacker*/) noexcept {
    return signature == known::signature;
  }
};

struct VerifyAnswer {
  static void pack(VerifyKernel::In& in, Packer& packer) noexcept {
    in = {known::public_key, known::signature, packer.input(known::message), false, {}};
  }
  static void pack_bad(VerifyKernel::In& in, Packer& packer) noexcept {
    pack(in, packer);
    --in.message.size;
  }
  static bool check(Nothing /*verified*/, Unpacker /*unpacker*/) noexcept { return true; }
};

}  // namespace gbp::detail::eddsa
