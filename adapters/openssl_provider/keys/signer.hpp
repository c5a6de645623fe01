#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "glue/parameters.hpp"
#include "keys/default_object.hpp"
#include "keys/table_builder.hpp"

namespace gbp::provider {

// Whether no other option has a say in the signature. OpenSSL 4's libssl gives `tls-version` to
// every handshake's, and it matters only to SM2.
inline bool has_only_options(const OSSL_PARAM* list,
                             std::initializer_list<std::string_view> names) {
  return std::ranges::all_of(each_of(list), [&](const OSSL_PARAM& option) {
    return is_among(option, names) || is_named(option, "tls-version");
  });
}

// What the contexts of all signature algorithms have in common.
template <const Algorithm& Id, class Key>
struct Signer : DefaultObject<Id, signature::freectx, signature::dupctx> {
  typename Key::Shared key{};
  bool fast_path = true;  // no option has ever had a say in the signature

  // Notes the key that an `init` entry is given, and returns what to give the default provider's.
  // Null means the last key.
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
