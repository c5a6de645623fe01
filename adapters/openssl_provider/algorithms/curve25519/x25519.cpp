// X25519 keys and key exchange.

#include "gbp/ops/x25519.hpp"

#include "keys/forwarded.hpp"
#include "keys/key_exchange.hpp"
#include "keys/key_management.hpp"
#include "keys/raw_key_type.hpp"

namespace gbp::provider {
namespace {

struct X25519KeyType : RawKeyType<AlgorithmId::x25519_keymgmt, x25519::Keygen> {
  using Derive = x25519::Derive;
  using SigningKey = Nothing;
  static constexpr bool can_change = true;
  static constexpr const char* algorithm = "X25519";
  static constexpr const char* group = algorithm;
  static bool may_be_an_export(const OSSL_PARAM* /*imported*/) noexcept { return true; }
};
using X25519Exchange = KeyExchange<AlgorithmId::x25519_exchange, X25519KeyType>;

}  // namespace

DispatchTable x25519_keymgmt_table(const DispatchTable& defaults) {
  return KeyManagement<X25519KeyType>{defaults}.table;
}

DispatchTable x25519_exchange_table(const DispatchTable& defaults) {
  return X25519Exchange::table(defaults);
}

DispatchTable x25519_kem_table(const DispatchTable& defaults) {
  return Forwarded<AlgorithmId::x25519_kem, Key<X25519KeyType>>::kem_table(defaults);
}

constinit const KeyConversion x25519_conversion = KeyConversion::of<Key<X25519KeyType>>();

constinit const CallerSetters x25519_callers =
    CallerSetters::of<Generation<X25519KeyType>, X25519Exchange>();

}  // namespace gbp::provider
