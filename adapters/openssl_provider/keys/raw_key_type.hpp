#pragma once

#include <openssl/core_names.h>
#include <openssl/params.h>

#include <array>

#include "glue/parameters.hpp"
#include "keys/key.hpp"

namespace gbp::provider {

// Makes one of the default provider's keys from halves that are strings of bytes. It is blank
// unless the raw key has both.
template <class DefaultKey>
DefaultKey import_halves(Provider& provider, const auto& raw_key,
                         const char* private_name) noexcept {
  DefaultKey key = DefaultKey::make(provider, keymgmt::create);
  if (!raw_key.private_key || !raw_key.public_key) return key;
  const std::array both{octets(private_name, *raw_key.private_key),
                        octets(OSSL_PKEY_PARAM_PUB_KEY, *raw_key.public_key),
                        OSSL_PARAM_construct_end()};
  return std::move(key).after(keymgmt::import_key, OSSL_KEYMGMT_SELECT_KEYPAIR, both.data());
}

// The `Type` of a Key that has one group, and whose halves are strings of bytes.
template <const Algorithm& Id, class KeygenOperation>
struct RawKeyType {
  using DefaultKey = DefaultObject<Id, keymgmt::destroy>;
  using Keygen = KeygenOperation;
  using RawKey = provider::RawKey<typename Keygen::Response>;

  static constexpr bool has_one_group = true;

  static bool supports_option(const OSSL_PARAM& option) noexcept {
    return is_named(option, OSSL_PKEY_PARAM_PROPERTIES);
  }

  static RawKey read(const DefaultKey& key) noexcept {
    RawKey raw_key;
    const auto has = [&](int half) { return key.forward(keymgmt::has, half) == 1; };
    const auto fills = [&](const char* name, auto* half) {
      return half != nullptr && read_octets(Id.default_table(), key.get(), name, *half);
    };
    if (has(OSSL_KEYMGMT_SELECT_PRIVATE_KEY) &&
        !fills(OSSL_PKEY_PARAM_PRIV_KEY, raw_key.private_key.try_emplace())) {
      raw_key.private_key.reset();
    }
    if (has(OSSL_KEYMGMT_SELECT_PUBLIC_KEY) &&
        !fills(OSSL_PKEY_PARAM_PUB_KEY, &raw_key.public_key.emplace())) {
      raw_key.public_key.reset();
    }
    return raw_key;
  }

  // This is cheap, because an import that is given both halves computes nothing.
  static DefaultKey write(Provider& provider, const RawKey& raw_key) noexcept {
    return import_halves<DefaultKey>(provider, raw_key, OSSL_PKEY_PARAM_PRIV_KEY);
  }
};

}  // namespace gbp::provider
