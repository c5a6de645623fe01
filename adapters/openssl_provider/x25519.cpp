// X25519 keys and key exchange.

#include "gbp/ops/x25519.hpp"

#include "key_exchange.hpp"
#include "key_management.hpp"
#include "raw_key_type.hpp"

namespace gbp::provider {
namespace {

struct X25519KeyType : RawKeyType<AlgorithmId::x25519_keymgmt, x25519::Keygen> {
  using SigningKey = Nothing;
};

}  // namespace

DispatchTable x25519_keymgmt_table(const DispatchTable& inner) {
  return KeyManagement<X25519KeyType>{inner}.table;
}

DispatchTable x25519_exchange_table(const DispatchTable& inner) {
  return KeyExchange<AlgorithmId::x25519_exchange, X25519KeyType, x25519::Derive>::table(inner);
}

}  // namespace gbp::provider
