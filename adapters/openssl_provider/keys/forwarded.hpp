// Operations that gbp does not accelerate, and only forwards to the default provider. It offers
// them for keys that can change, because OpenSSL would otherwise copy such a key to the default
// provider, and go on using that copy after a change.
#pragma once

#include "keys/default_object.hpp"
#include "keys/table_builder.hpp"

namespace gbp::provider {

template <const Algorithm& Id, class Key>
class Forwarded {
 public:
  static DispatchTable kem_table(const DispatchTable& defaults) noexcept {
    using Context = ContextOf<kem::freectx, kem::dupctx>;
    TableBuilder<Context> builder{defaults};
    builder.own_contexts(kem::newctx, kem::dupctx, kem::freectx);
    with_key(builder, kem::encapsulate_init, kem::decapsulate_init);
    builder.template replace<&authenticated_init<Context, kem::auth_encapsulate_init>>(
        kem::auth_encapsulate_init);
    builder.template replace<&authenticated_init<Context, kem::auth_decapsulate_init>>(
        kem::auth_decapsulate_init);
    builder.via_context(kem::encapsulate, kem::decapsulate, kem::get_ctx_params,
                        kem::set_ctx_params);
    builder.via_both(kem::gettable_ctx_params, kem::settable_ctx_params);
    return builder.table;
  }

  // This is for a signature algorithm that has a hash in its name.
  static DispatchTable signature_table(const DispatchTable& defaults) noexcept {
    namespace entry = signature;
    TableBuilder<ContextOf<entry::freectx, entry::dupctx>> builder{defaults};
    builder.own_contexts(entry::newctx, entry::dupctx, entry::freectx);
    with_key(builder, entry::sign_init, entry::verify_init, entry::sign_message_init,
             entry::verify_message_init);
    builder.via_context(entry::sign, entry::sign_message_update, entry::sign_message_final,
                        entry::verify, entry::verify_message_update, entry::verify_message_final,
                        entry::get_ctx_params, entry::set_ctx_params);
    builder.via_both(entry::gettable_ctx_params, entry::settable_ctx_params);
    builder.keep(entry::query_key_types);
    return builder.table;
  }

 private:
  template <auto Free, auto Copy>
  struct ContextOf : DefaultObject<Id, Free, Copy> {};

  // The default provider's context takes a reference to the key, so it may outlive gbp's.
  static void* default_key(const void* handle) {
    return handle == nullptr ? nullptr : Key::from(handle)->default_key().get();
  }

  template <class Context, class Entry>
  static int init(Context& self, void* key, const OSSL_PARAM* parameters) {
    return self.forward(Entry{}, default_key(key), parameters);
  }

  template <class Context, class... Entry>
  static void with_key(TableBuilder<Context>& builder, Entry... entry) noexcept {
    (builder.template replace<&init<Context, Entry>>(entry), ...);
  }

  template <class Context, auto Entry>
  static int authenticated_init(Context& self, void* key, void* sender,
                                const OSSL_PARAM* parameters) {
    return self.forward(Entry, default_key(key), default_key(sender), parameters);
  }
};

}  // namespace gbp::provider
