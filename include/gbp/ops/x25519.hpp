// X25519 key agreement (RFC 7748).
#pragma once

#include <string_view>

#include "gbp/concepts.hpp"
#include "gbp/crypto/ec/curve25519/x25519.hpp"
#include "gbp/ops/detail/facts.hpp"
#include "gbp/ops/detail/kat/hex.hpp"

namespace gbp::x25519 {

// A fresh key pair. The private key is already clamped.
struct Keygen {
  static constexpr std::string_view name = "x25519_keygen";
  static constexpr detail::Facts facts{.wire = {.id = 100, .layout_version = 1},
                                       .families = detail::Family::x25519,
                                       .cpu_cost = std::chrono::microseconds{35},
                                       .tuning = detail::small_records(4096),
                                       .is_randomised = true,
                                       .secrets = detail::Secrets::whole_request};
  static constexpr Dependency dependency = Dependency::zero;
  using Kernel = detail::curve25519::KeygenKernel;
  using Request = Nothing;
  using Response = KeyPair;

  // The private key is the first ChaCha20 block of RFC 8439, appendix A.1, clamped.
  struct SelfTest {
    static void pack(Draw& draw, Packer& /*packer*/) noexcept { draw = {}; }
    static bool check(const KeyPair& pair, Unpacker /*unpacker*/) noexcept {
      return pair.private_key ==
                 detail::from_hex<PrivateKey>(
                     "70b8e0ada0f13d90405d6ae55386bd28bdd219b8a08ded1aa836efcc8b770d47") &&
             pair.public_key ==
                 detail::from_hex<PublicKey>(
                     "bc01d55dca171aea242e1a2d6be28a7975c46407331cd8478167138605122863");
    }
  };
};
static_assert(Operation<Keygen>);

// The secret shared by my private key and their public key. Any 32 bytes are a key of either kind,
// but a public key of small order, which would make the secret all zeros, is `invalid_input`.
struct Derive {
  static constexpr std::string_view name = "x25519_derive";
  static constexpr detail::Facts facts{.wire = {.id = 101, .layout_version = 1},
                                       .families = detail::Family::x25519,
                                       .cpu_cost = std::chrono::microseconds{35},
                                       .tuning = detail::small_records(),
                                       .is_randomised = false,
                                       .secrets = detail::Secrets::whole_request};
  static constexpr Dependency dependency = Dependency::full;
  using Kernel = detail::curve25519::DeriveKernel;
  using Request = Exchange;
  using Response = SharedSecret;

  // RFC 7748, section 5.2.
  struct SelfTest {
    static void pack(Exchange& exchange, Packer& /*packer*/) noexcept {
      exchange = {detail::from_hex<PrivateKey>(
                      "a546e36bf0527c9d3b16154b82465edd62144c0ac1fc5a18506a2244ba449ac4"),
                  detail::from_hex<PublicKey>(
                      "e6db6867583030db3594c1a424b15f7c726624ec26b3353b10a903a6d0ab1c4c")};
    }
    static bool check(const SharedSecret& secret, Unpacker /*unpacker*/) noexcept {
      return secret == detail::from_hex<SharedSecret>(
                           "c3da55379de9c6908e94ea4df28d084f32eccf03491c71f754b4075577a28552");
    }
  };
};
static_assert(Operation<Derive>);

}  // namespace gbp::x25519
