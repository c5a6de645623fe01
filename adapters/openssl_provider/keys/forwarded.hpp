// Operations that gbp does not accelerate, but offers for keys that can change. Otherwise OpenSSL
// would copy such a key to the default provider, and go on using that copy after a change.
#pragma once

#include "keys/inner.hpp"
#include "keys/pass_through.hpp"

namespace gbp::provider {

template <AlgorithmId Id, class Key>
class Forwarded {
 public:
  static DispatchTable kem_table(const DispatchTable& inner) noexcept {
    using Context = ContextOf<kem::freectx, kem::dupctx>;
    PassThrough<Context> pass{inner};
    pass.own_contexts(kem::newctx, kem::dupctx, kem::freectx);
    with_key(pass, kem::encapsulate_init, kem::decapsulate_init);
    pass.template replace<&authenticated_init<Context, kem::auth_encapsulate_init>>(
        kem::auth_encapsulate_init);
    pass.template replace<&authenticated_init<Context, kem::auth_decapsulate_init>>(
        kem::auth_decapsulate_init);
    pass.via_context(kem::encapsulate, kem::decapsulate, kem::get_ctx_params, kem::set_ctx_params);
    pass.via_both(kem::gettable_ctx_params, kem::settable_ctx_params);
    return pass.table;
  }

  // For a signature algorithm that has a hash in its name.
  static DispatchTable signature_table(const DispatchTable& inner) noexcept {
    namespace entry = signature;
    PassThrough<ContextOf<entry::freectx, entry::dupctx>> pass{inner};
    pass.own_contexts(entry::newctx, entry::dupctx, entry::freectx);
    with_key(pass, entry::sign_init, entry::verify_init, entry::sign_message_init,
             entry::verify_message_init);
    pass.via_context(entry::sign, entry::sign_message_update, entry::sign_message_final,
                     entry::verify, entry::verify_message_update, entry::verify_message_final,
                     entry::get_ctx_params, entry::set_ctx_params);
    pass.via_both(entry::gettable_ctx_params, entry::settable_ctx_params);
    pass.keep(entry::query_key_types);
    return pass.table;
  }

 private:
  template <auto Free, auto Copy>
  struct ContextOf : Inner<Id, Free, Copy> {};

  // The default provider's context takes a reference to the key, so it may outlive gbp's.
  static void* inner_key(const void* handle) {
    return handle == nullptr ? nullptr : Key::from(handle)->inner().get();
  }

  template <class Context, class Entry>
  static int init(Context& self, void* key, const OSSL_PARAM* parameters) {
    return self.forward(Entry{}, inner_key(key), parameters);
  }

  template <class Context, class... Entry>
  static void with_key(PassThrough<Context>& pass, Entry... entry) noexcept {
    (pass.template replace<&init<Context, Entry>>(entry), ...);
  }

  template <class Context, auto Entry>
  static int authenticated_init(Context& self, void* key, void* sender,
                                const OSSL_PARAM* parameters) {
    return self.forward(Entry, inner_key(key), inner_key(sender), parameters);
  }
};

}  // namespace gbp::provider
