// How key management treats a key that gbpd holds, of which this process has only the public half.
#pragma once

#include <openssl/core_names.h>
#include <openssl/params.h>

#include <stdexcept>

#include "context/algorithm.hpp"
#include "glue/guard.hpp"

namespace gbp::provider {

// Wraps the table that `Make` gives for `Key`. A key without a reference goes straight to that
// table's own functions.
template <class Key, Algorithm::MakeTable Make>
class HeldKeyManagement {
 public:
  static DispatchTable table(const DispatchTable& defaults) {
    DispatchTable table = Make(defaults);
    detail::publish_once(inner_, [&] { return std::make_unique<DispatchTable>(table); });
    const auto wrap = [&]<auto Function>(auto entry) {
      if (table[entry] != nullptr) set_guarded<Function>(table, entry);
    };
    wrap.template operator()<&has>(keymgmt::has);
    wrap.template operator()<&validate>(keymgmt::validate);
    wrap.template operator()<&match>(keymgmt::match);
    wrap.template operator()<&copy>(keymgmt::dup);
    wrap.template operator()<&export_key>(keymgmt::export_key);
    wrap.template operator()<&import_key>(keymgmt::import_key);
    wrap.template operator()<&set_params>(keymgmt::set_params);
    return table;
  }

 private:
  using Shared = typename Key::Shared;

  static const DispatchTable& inner() noexcept { return *inner_.load(std::memory_order_acquire); }
  static bool wants_private(int selection) noexcept {
    return (selection & OSSL_KEYMGMT_SELECT_PRIVATE_KEY) != 0;
  }
  // The public half stands in for the private one of a held key.
  static int local_parts(bool is_held, int selection) noexcept {
    if (!is_held || !wants_private(selection)) return selection;
    return (selection & ~OSSL_KEYMGMT_SELECT_PRIVATE_KEY) | OSSL_KEYMGMT_SELECT_PUBLIC_KEY;
  }

  static int has(const Shared& key, int selection) {
    return inner()[keymgmt::has](&key, local_parts(key->is_held(), selection));
  }

  static int validate(const Shared& key, int selection, int thoroughness) {
    return inner()[keymgmt::validate](&key, local_parts(key->is_held(), selection), thoroughness);
  }

  static int match(const Shared& key, const void* other, int selection) {
    const bool is_held = key->is_held() || (*static_cast<const Shared*>(other))->is_held();
    return inner()[keymgmt::match](&key, other, local_parts(is_held, selection));
  }

  static void* copy(const Shared& key, int selection) {
    void* const made = inner()[keymgmt::dup](&key, local_parts(key->is_held(), selection));
    if (made != nullptr && wants_private(selection)) {
      (*static_cast<Shared*>(made))->reference = key->reference;
    }
    return made;
  }

  // If this gave the public half alone, OpenSSL could choose another provider to sign with that.
  // It raises no error, because OpenSSL expects such a failure and then keeps to gbp.
  static int export_key(Shared& key, int selection, OSSL_CALLBACK* callback, void* argument) {
    if (key->is_held() && wants_private(selection)) return 0;
    return inner()[keymgmt::export_key](&key, selection, callback, argument);
  }

  static int import_key(Shared& key, int selection, const OSSL_PARAM* parameters) {
    if (key->is_held()) refuse_change();
    return inner()[keymgmt::import_key](&key, selection, parameters);
  }

  static int set_params(Shared& key, const OSSL_PARAM* parameters) {
    if (key->is_held() &&
        OSSL_PARAM_locate_const(parameters, OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY) != nullptr) {
      refuse_change();
    }
    return inner()[keymgmt::set_params](&key, parameters);
  }

  [[noreturn]] static void refuse_change() {
    throw std::runtime_error{"a key that gbpd holds cannot be changed"};
  }

  static constinit inline std::atomic<DispatchTable*> inner_{nullptr};
};

}  // namespace gbp::provider
