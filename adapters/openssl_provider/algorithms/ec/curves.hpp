// The curves on which gbp computes. OpenSSL has one "EC" key type for all curves, so the code in
// this folder looks a key's curve up in this table. Keys on any other curve are left to OpenSSL.
#pragma once

#include <openssl/obj_mac.h>

#include <cstddef>
#include <variant>

#include "gbp/ops/p256.hpp"

namespace gbp::provider {

// A row of the table: OpenSSL's two names for a curve, and gbp's operations on it.
struct P256 {
  static constexpr const char* name = SN_X9_62_prime256v1;
  static constexpr const char* nist_name = "P-256";
  static constexpr auto to_digest = &p256::to_digest;
  using Keygen = p256::Keygen;
  using Derive = p256::Derive;
  using Sign = p256::Sign;
  using SignPrecomputed = p256::SignPrecomputedUnsafeIfCloned;
  using Verify = p256::Verify;
};

// The types that a row's operations take and give.
template <class Curve>
using PrivateKeyOn = decltype(Curve::Keygen::Response::private_key);
template <class Curve>
using PublicKeyOn = decltype(Curve::Keygen::Response::public_key);
template <class Curve>
using SigningKeyOn = decltype(Curve::Sign::Request::key);
template <class Curve>
using SignatureOn = typename Curve::Sign::Response;

// A key's `group` is the index of its curve in `Curve...`.
template <class... Curve>
struct CurveTable {
  static constexpr std::size_t size = sizeof...(Curve);

  struct KeyPair {
    std::variant<PrivateKeyOn<Curve>...> private_key;
    std::variant<PublicKeyOn<Curve>...> public_key;
  };
  using SigningKey = std::variant<SigningKeyOn<Curve>...>;

  // Returns visit(Curve{}) for the row with that index. Requires group < size.
  static auto with_group(std::size_t group, auto visit) { return pick<Curve...>(group, visit); }

 private:
  template <class First, class... Rest>
  static auto pick(std::size_t group, auto& visit) {
    if constexpr (sizeof...(Rest) > 0) {
      if (group > 0) return pick<Rest...>(group - 1, visit);
    }
    return visit(First{});
  }
};

using Curves = CurveTable<P256>;

}  // namespace gbp::provider
