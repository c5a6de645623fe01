#pragma once

#include "gbp/ops/p256.hpp"
#include "keys/key.hpp"

namespace gbp::provider {

// Keys on any curve, of which gbp computes with those on P-256 by name. A public half is always on
// the curve, and a private half is any 256-bit number.
struct EcKeyType {
  using Inner = provider::Inner<AlgorithmId::ec_keymgmt, keymgmt::destroy>;
  using Keygen = p256::Keygen;
  using RawKey = provider::RawKey<p256::KeyPair>;
  using SigningKey = p256::SigningKey;

  static constexpr bool has_one_group = false;
  static constexpr bool can_change = true;
  static constexpr const char* algorithm = "EC";
  static constexpr const char* group = "P-256";

  // A provider's export has this parameter. That of an EC_KEY, whose copy OpenSSL renews, has not.
  static bool may_be_an_export(const OSSL_PARAM* imported) noexcept {
    return OSSL_PARAM_locate_const(imported, OSSL_PKEY_PARAM_EC_GROUP_CHECK_TYPE) != nullptr;
  }

  static bool is_own_group(const OSSL_PARAM& name) noexcept;
  static bool leaves_key_plain(const OSSL_PARAM& option) noexcept;

  // A key that has only the group. Copying that is far cheaper than building it from its name.
  static const Inner& bare_group(Provider& provider);

  static RawKey read(const Inner& key) noexcept;
  static Inner write(Provider& provider, const RawKey& raw_key);
  static Secret<SigningKey> prepare(const RawKey& raw_key);
};

}  // namespace gbp::provider
