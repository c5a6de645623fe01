// What the provider's generic key code needs to know about EC keys.
#pragma once

#include "algorithms/ec/curves.hpp"
#include "keys/key.hpp"

namespace gbp::provider {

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
