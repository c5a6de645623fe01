// X25519 key exchange: the default provider's, except that gbp may do the arithmetic.

#include <openssl/core_names.h>
#include <openssl/params.h>
#include <openssl/proverr.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "gbp/ops/x25519.hpp"
#include "guard.hpp"
#include "pass_through.hpp"

namespace gbp::provider {
namespace {

// The inner context holds a reference to each key.
struct KeyExchange : InnerContext<AlgorithmId::x25519_exchange> {
  void* mine = nullptr;
  void* theirs = nullptr;
  x25519::Exchange bytes{};
  std::optional<std::uint64_t> read_at{};  // KeyChanges::count() when `bytes` was filled

  // False if a key is missing, or lacks the half that is needed.
  bool read_keys() noexcept {
    const std::uint64_t changes = KeyChanges::count();
    if (read_at == changes) return true;
    const bool complete = read(mine, OSSL_PKEY_PARAM_PRIV_KEY, bytes.mine) &&
                          read(theirs, OSSL_PKEY_PARAM_PUB_KEY, bytes.theirs);
    read_at = complete ? std::optional{changes} : std::nullopt;
    return complete;
  }
  bool read(void* key, const char* half, std::span<std::uint8_t> to) const noexcept {
    std::array wanted{OSSL_PARAM_construct_octet_string(half, to.data(), to.size()),
                      OSSL_PARAM_construct_end()};
    const DispatchTable& keys = provider->inner(AlgorithmId::x25519_keymgmt);
    return key != nullptr && keys[keymgmt::get_params](key, wanted.data()) == 1 &&
           wanted[0].return_size == to.size();
  }
};
using Pass = PassThrough<KeyExchange>;

void* newctx(void* provider_context) noexcept {
  Provider& provider = Provider::from(provider_context);
  const KeyExchange exchange{{&provider, provider.inner_context()}};
  return Pass::wrap<keyexch::freectx>(exchange, exchange.pass(keyexch::newctx));
}

void* dupctx(void* context) noexcept {
  const auto& exchange = *static_cast<KeyExchange*>(context);
  return Pass::wrap<keyexch::freectx>({{exchange.provider}, exchange.mine, exchange.theirs},
                                      exchange.pass(keyexch::dupctx));
}

int init(void* context, void* key, const OSSL_PARAM* parameters) noexcept {
  auto& exchange = *static_cast<KeyExchange*>(context);
  const int accepted = exchange.pass(keyexch::init, key, parameters);
  exchange.mine = accepted == 1 ? key : nullptr;
  exchange.read_at.reset();
  return accepted;
}

int set_peer(void* context, void* key) noexcept {
  auto& exchange = *static_cast<KeyExchange*>(context);
  const int accepted = exchange.pass(keyexch::set_peer, key);
  exchange.theirs = accepted == 1 ? key : nullptr;
  exchange.read_at.reset();
  return accepted;
}

// A query for the size, a short buffer and a missing key are all the default provider's to answer.
int derive(void* context, unsigned char* secret, std::size_t* size, std::size_t room) noexcept {
  return guard([&] {
    auto& exchange = *static_cast<KeyExchange*>(context);
    if (secret != nullptr && room >= sizeof(x25519::SharedSecret) && exchange.read_keys()) {
      if (const auto result = exchange.provider->offload().run<x25519::Derive>(exchange.bytes)) {
        if (result->status() == Status::invalid_input) {
          ERR_raise(ERR_LIB_PROV, PROV_R_FAILED_DURING_DERIVATION);
        }
        if (!*result) return 0;
        std::ranges::copy(**result, secret);
        *size = (*result)->size();
        return 1;
      }
    }
    return exchange.pass(keyexch::derive, secret, size, room);
  });
}

}  // namespace

DispatchTable x25519_exchange_table(const DispatchTable& inner) {
  Pass pass{inner};
  pass.via_context(keyexch::get_ctx_params, keyexch::set_ctx_params);
  pass.via_both(keyexch::gettable_ctx_params, keyexch::settable_ctx_params);
  pass.replace(keyexch::newctx, &newctx);
  pass.replace(keyexch::dupctx, &dupctx);
  pass.replace(keyexch::freectx, &Pass::unwrap<keyexch::freectx>);
  pass.replace(keyexch::init, &init);
  pass.replace(keyexch::set_peer, &set_peer);
  pass.replace(keyexch::derive, &derive);
  return pass.table;
}

}  // namespace gbp::provider
