#pragma once

#include <openssl/core_names.h>

#include <array>
#include <cstddef>

#include "algorithms/kem/kem_schemes.hpp"
#include "context/provider.hpp"
#include "glue/parameters.hpp"

namespace gbp::provider {

// The curve's part of a hybrid key. After a failure it is empty, and the reason is in OpenSSL's
// error queue. It calls gbp's own X25519 or EC functions, so it is checked, routed and counted like
// any key.
class CurveKey {
 public:
  // May pause.
  static CurveKey generate(Provider& provider, const HybridCurve& curve,
                           Caller caller = {}) noexcept {
    CurveKey made{provider, curve};
    const DispatchTable& keys = made.keys();
    const std::array list{made.group(), OSSL_PARAM_construct_end()};
    const Owned generator{
        keys[keymgmt::gen_init](&provider, OSSL_KEYMGMT_SELECT_KEYPAIR, list.data()),
        keys[keymgmt::gen_cleanup]};
    if (!generator) return made;
    curve.functions->set_generator_caller(generator.get(), caller);
    made.key_.reset(keys[keymgmt::gen](generator.get(), nullptr, nullptr));
    return made;
  }

  static CurveKey from_share(Provider& provider, const HybridCurve& curve,
                             ByteView share) noexcept {
    return {provider, curve, OSSL_KEYMGMT_SELECT_PUBLIC_KEY,
            octets(OSSL_PKEY_PARAM_PUB_KEY, share)};
  }

  static CurveKey from_private(Provider& provider, const HybridCurve& curve,
                               ByteView key) noexcept {
    return {provider, curve, OSSL_KEYMGMT_SELECT_KEYPAIR, octets(OSSL_PKEY_PARAM_PRIV_KEY, key)};
  }

  explicit operator bool() const noexcept { return key_ != nullptr; }

  // The next three return false if a key is empty.
  [[nodiscard]] bool write_share(MutableBytes share) const noexcept {
    return key_ && read_octets(keys(), key_.get(), OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY, share);
  }

  [[nodiscard]] bool write_private(MutableBytes key) const noexcept {
    return key_ && read_octets(keys(), key_.get(), OSSL_PKEY_PARAM_PRIV_KEY, key);
  }

  // May pause. Refuses a peer of small order.
  [[nodiscard]] bool derive(const CurveKey& peer, MutableBytes secret,
                            Caller caller = {}) const noexcept {
    if (!key_ || !peer) return false;
    const DispatchTable& exchange = curve_.functions->exchange.own_table();
    const Owned operation{exchange[keyexch::newctx](&provider_), exchange[keyexch::freectx]};
    if (!operation) return false;
    curve_.functions->set_exchange_caller(operation.get(), caller);
    std::size_t size = 0;
    return exchange[keyexch::init](operation.get(), key_.get(), nullptr) == 1 &&
           exchange[keyexch::set_peer](operation.get(), peer.key_.get()) == 1 &&
           exchange[keyexch::derive](operation.get(), secret.data(), &size, secret.size()) == 1 &&
           size == secret.size();
  }

 private:
  CurveKey(Provider& provider, const HybridCurve& curve) noexcept
      : provider_{provider}, curve_{curve} {}

  CurveKey(Provider& provider, const HybridCurve& curve, int selection, OSSL_PARAM half) noexcept
      : CurveKey{provider, curve} {
    const std::array list{group(), half, OSSL_PARAM_construct_end()};
    selection |= OSSL_KEYMGMT_SELECT_DOMAIN_PARAMETERS;
    key_.reset(keys()[keymgmt::create](&provider));
    if (key_ && keys()[keymgmt::import_key](key_.get(), selection, list.data()) != 1) key_.reset();
  }

  [[nodiscard]] const DispatchTable& keys() const noexcept {
    return curve_.functions->keys.own_table();
  }

  [[nodiscard]] OSSL_PARAM group() const noexcept {
    return text(OSSL_PKEY_PARAM_GROUP_NAME, curve_.group);
  }

  Provider& provider_;
  const HybridCurve& curve_;
  Owned key_{nullptr, keys()[keymgmt::destroy]};
};

}  // namespace gbp::provider
