// X25519 key management: the default provider's, except that generated keys may come from gbp.

#include <openssl/core_names.h>
#include <openssl/params.h>

#include <array>
#include <string_view>

#include "gbp/ops/x25519.hpp"
#include "guard.hpp"
#include "pass_through.hpp"

namespace gbp::provider {
namespace {

struct Generation : InnerContext<AlgorithmId::x25519_keymgmt> {
  bool makes_key = false;  // and not just parameters, as for a peer's share
  bool random = true;      // no parameter, such as DHKEM's keying material, has a say in the key

  void note(const OSSL_PARAM* parameters) noexcept {
    for (; parameters != nullptr && parameters->key != nullptr; ++parameters) {
      const std::string_view name = parameters->key;
      random = random && (name == OSSL_PKEY_PARAM_GROUP_NAME || name == OSSL_PKEY_PARAM_PROPERTIES);
    }
  }
};
using Pass = PassThrough<Generation>;

void* gen_init(void* provider_context, int selection, const OSSL_PARAM* parameters) noexcept {
  Provider& provider = Provider::from(provider_context);
  Generation generation{{&provider, provider.inner_context()},
                        (selection & OSSL_KEYMGMT_SELECT_KEYPAIR) != 0};
  generation.note(parameters);
  return Pass::wrap<keymgmt::gen_cleanup>(
      generation, generation.pass(keymgmt::gen_init, selection, parameters));
}

int gen_set_params(void* context, const OSSL_PARAM* parameters) noexcept {
  auto& generation = *static_cast<Generation*>(context);
  generation.note(parameters);
  return generation.pass(keymgmt::gen_set_params, parameters);
}

// Given both halves, the import computes nothing.
void* make_key(const Provider& provider, x25519::KeyPair& pair) noexcept {
  const DispatchTable& inner = provider.inner(Generation::algorithm);
  const std::array halves{
      OSSL_PARAM_construct_octet_string(OSSL_PKEY_PARAM_PRIV_KEY, pair.private_key.data(),
                                        pair.private_key.size()),
      OSSL_PARAM_construct_octet_string(OSSL_PKEY_PARAM_PUB_KEY, pair.public_key.data(),
                                        pair.public_key.size()),
      OSSL_PARAM_construct_end()};
  void* key = inner[keymgmt::create](provider.inner_context());
  if (key == nullptr ||
      inner[keymgmt::import_key](key, OSSL_KEYMGMT_SELECT_KEYPAIR, halves.data()) == 1) {
    return key;
  }
  inner[keymgmt::destroy](key);
  return nullptr;
}

void* gen(void* context, OSSL_CALLBACK* progress, void* argument) noexcept {
  return guard([&]() -> void* {
    const auto& generation = *static_cast<Generation*>(context);
    Offload& offload = generation.provider->offload();
    if (generation.makes_key && generation.random) {
      if (auto pair = offload.run<x25519::Keygen>({})) {
        return *pair ? make_key(*generation.provider, **pair) : nullptr;
      }
    } else if (generation.makes_key) {
      offload.count<x25519::Keygen>(Path::cpu);
    }
    return generation.pass(keymgmt::gen, progress, argument);
  });
}

}  // namespace

DispatchTable x25519_keymgmt_table(const DispatchTable& inner) {
  Pass pass{inner};
  pass.keep(keymgmt::destroy, keymgmt::dup, keymgmt::has, keymgmt::match, keymgmt::validate,
            keymgmt::get_params, keymgmt::import_types, keymgmt::export_key, keymgmt::export_types,
            keymgmt::query_operation_name);
  pass.keep_counted(keymgmt::set_params, keymgmt::import_key);
  pass.via_provider(keymgmt::create, keymgmt::gettable_params, keymgmt::settable_params);
  pass.via_context(keymgmt::gen_set_template);
  pass.via_both(keymgmt::gen_settable_params);
  pass.replace(keymgmt::gen_init, &gen_init);
  pass.replace(keymgmt::gen_set_params, &gen_set_params);
  pass.replace(keymgmt::gen, &gen);
  pass.replace(keymgmt::gen_cleanup, &Pass::unwrap<keymgmt::gen_cleanup>);
  return pass.table;
}

}  // namespace gbp::provider
