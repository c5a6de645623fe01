// The curves on which gbp computes, and what the provider's generic key code needs to know about
// their keys. OpenSSL has one "EC" key type for all curves, so the code in this folder looks a
// key's curve up in a table. Keys on any other curve are left to OpenSSL.
#pragma once

#include <openssl/obj_mac.h>

#include <cstddef>
#include <variant>

#include "gbp/ops/p256.hpp"
#include "gbp/ops/p384.hpp"
#include "keys/key.hpp"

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

struct P384 {
  static constexpr const char* name = SN_secp384r1;
  static constexpr const char* nist_name = "P-384";
  static constexpr auto to_digest = &p384::to_digest;
  using Keygen = p384::Keygen;
  using Derive = p384::Derive;
  using Sign = p384::Sign;
  using SignPrecomputed = p384::SignPrecomputedUnsafeIfCloned;
  using Verify = p384::Verify;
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

using Curves = CurveTable<P256, P384>;

inline constinit const Algorithm ec_keys{OSSL_OP_KEYMGMT, "EC"};

// The part of offer_ec() that is in ecdsa.cpp.
void offer_ecdsa(Provider& provider);

// An EC key may be on any curve, but it has raw halves only if it names one of `Curves`. A raw
// public half has been checked to be on that curve. A raw private half has not been checked, and
// may be any number of the curve's size.
struct EcKeyType : Curves {
  using DefaultKey = DefaultObject<ec_keys, keymgmt::destroy>;
  using RawKey = provider::RawKey<KeyPair>;

  static constexpr bool has_one_group = false;
  static constexpr bool can_change = true;
  static constexpr const char* group = P256::nist_name;  // any curve that OpenSSL knows will do

  // Whether an imported list may come from another provider's key. Such a list has this parameter.
  // One from a legacy EC_KEY has not, and OpenSSL keeps its copies of those up to date.
  static bool may_be_an_export(const OSSL_PARAM* imported) noexcept {
    return OSSL_PARAM_locate_const(imported, OSSL_PKEY_PARAM_EC_GROUP_CHECK_TYPE) != nullptr;
  }

  // The row of `Curves` that the parameter names, or else `unsupported_group`.
  static Group find_group(const OSSL_PARAM& name) noexcept;
  // Whether the option only asks for what a key has by default.
  static bool supports_option(const OSSL_PARAM& option) noexcept;

  // A key of the default provider's that has that row's group and no halves. It is kept because
  // copying it is far cheaper than building the group from its name.
  static const DefaultKey& bare_group(Provider& provider, Group row);

  static RawKey read(const DefaultKey& key) noexcept;
  static DefaultKey write(Provider& provider, const RawKey& raw_key);
  static Secret<SigningKey> prepare(const RawKey& raw_key);
};

}  // namespace gbp::provider
