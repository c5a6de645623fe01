// X25519 keys and key exchange.

#include "gbp/ops/x25519.hpp"

#include "keys/curve_functions.hpp"
#include "keys/forwarded.hpp"
#include "keys/key_exchange.hpp"
#include "keys/key_management.hpp"

namespace gbp::provider {
namespace {

constinit const Algorithm x25519_keys{OSSL_OP_KEYMGMT, "X25519"};
constinit const Algorithm x25519_exchange{OSSL_OP_KEYEXCH, "X25519"};
constinit const Algorithm x25519_kem{OSSL_OP_KEM, "X25519"};

struct X25519KeyType : RawKeyType<x25519_keys, x25519::Keygen> {
  using Derive = x25519::Derive;
  using SigningKey = Nothing;
  static constexpr bool can_change = true;
  static constexpr const char* group = "X25519";
  static bool may_be_an_export(const OSSL_PARAM* /*imported*/) noexcept { return true; }
};
using X25519Exchange = KeyExchange<x25519_exchange, X25519KeyType>;

}  // namespace

void offer_x25519(Provider& provider) {
  using X25519Key = Key<X25519KeyType>;
  provider.offer(x25519_keys, &KeyManagement<X25519KeyType>::make_table,
                 {Family::x25519, &conversion_of<X25519Key>});
  provider.offer(x25519_exchange, &X25519Exchange::table, {Family::x25519});
  provider.offer(x25519_kem, &Forwarded<x25519_kem, X25519Key>::kem_table, {Family::x25519});
}

constinit const CurveFunctions x25519_functions =
    CurveFunctions::of<Generation<X25519KeyType>, X25519Exchange>();

}  // namespace gbp::provider
