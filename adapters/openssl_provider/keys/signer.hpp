#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "glue/parameters.hpp"
#include "keys/default_object.hpp"
#include "keys/table_builder.hpp"

namespace gbp::provider {

// Whether the list has no other option that affects a signature. OpenSSL 4's libssl passes
// `tls-version` in every handshake, but that matters only to SM2.
inline bool has_only_options(const OSSL_PARAM* list,
                             std::initializer_list<std::string_view> names) {
  return std::ranges::all_of(each_of(list), [&](const OSSL_PARAM& option) {
    return is_among(option, names) || is_named(option, "tls-version");
  });
}

// The base of every signature context.
template <const Algorithm& Id, class Key>
struct Signer : DefaultObject<Id, signature::freectx, signature::dupctx> {
  typename Key::Shared key{};
  bool fast_path = true;  // No option that gbp lacks has ever been set.

  // Keeps the key that an `init` entry is given, and returns the key to pass to the default
  // provider. To both, null means the previous key.
  void* use(void* handle) {
    if (handle == nullptr) return nullptr;
    key = Key::from(handle);
    return key->default_key().get();
  }

  template <class Context>
  static TableBuilder<Context> common_table(const DispatchTable& defaults) noexcept {
    TableBuilder<Context> builder{defaults};
    builder.own_contexts(signature::newctx, signature::dupctx, signature::freectx);
    builder.keep(signature::query_key_types);
    builder.via_context(signature::get_ctx_params);
    builder.via_both(signature::gettable_ctx_params, signature::settable_ctx_params);
    return builder;
  }
};

}  // namespace gbp::provider
