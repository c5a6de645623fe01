#pragma once

#include "keys/forwarding_key_management.hpp"
#include "keys/generation.hpp"
#include "keys/key.hpp"

namespace gbp::provider {

// Builds the key management for a Key. What a handshake asks of a fully raw key is answered from
// its bytes, and everything else by the default provider.
template <class Type, class Maker = Generation<Type>>
class KeyManagement : public ForwardingKeyManagement<Key<Type>, Maker> {
 public:
  explicit KeyManagement(const DispatchTable& defaults) noexcept
      : ForwardingKeyManagement<Key, Maker>{defaults} {
    this->template replace<&copy>(keymgmt::dup);
    this->template replace<&has>(keymgmt::has);
    this->template replace<&Maker::set_params>(keymgmt::gen_set_params);
    this->template replace<&Maker::set_template>(keymgmt::gen_set_template);
    if constexpr (Type::can_change) {
      imports_with<&import_in_openssl>();
      this->template replace<&export_key>(keymgmt::export_key);
      this->template replace<&get_params>(keymgmt::get_params);
      this->table.set(keymgmt::destroy, &destroy);
    }
  }

  static DispatchTable make_table(const DispatchTable& defaults) {
    return KeyManagement{defaults}.table;
  }

  // Makes `Import` the entry that imports a key, and follows the copies that OpenSSL makes with it.
  template <auto Import>
  void imports_with() noexcept {
    this->template replace<&import_and_note<Import>>(keymgmt::import_key);
  }

 private:
  using Key = provider::Key<Type>;
  using Shared = typename Key::Shared;

  static int import_in_openssl(const Shared& key, int selection, const OSSL_PARAM* parameters) {
    return key->change(keymgmt::import_key, selection, parameters);
  }

  template <auto Import>
  static int import_and_note(const Shared& key, int selection, const OSSL_PARAM* parameters) {
    const int imported = Import(key, selection, parameters);
    IncomingCopies::imported(nullptr);
    if (imported == 1 && Type::may_be_an_export(parameters)) key->note_as_copy();
    return imported;
  }

  static int get_params(const Shared& key, OSSL_PARAM* questions) {
    key->begin_question();
    return key->default_key().forward(keymgmt::get_params, questions);
  }

  static int export_key(const Shared& key, int selection, OSSL_CALLBACK* callback, void* argument) {
    key->begin_use();
    if (copies_to_a_provider(key->provider(), callback, Type::DefaultKey::algorithm, Type::group) &&
        (selection & OSSL_KEYMGMT_SELECT_KEYPAIR) != 0) {
      key->begin_copy();
    }
    return key->default_key().forward(keymgmt::export_key, selection, callback, argument);
  }

  static void destroy(void* handle) noexcept {
    const std::unique_ptr<Shared> key{static_cast<Shared*>(handle)};
    if (key) IncomingCopies::freeing(**key);
  }

  static Shared* copy(const Shared& key, int selection) {
    const int parts =
        selection & (OSSL_KEYMGMT_SELECT_KEYPAIR | OSSL_KEYMGMT_SELECT_DOMAIN_PARAMETERS);
    if (key->is_fully_raw() && parts == OSSL_KEYMGMT_SELECT_DOMAIN_PARAMETERS) {
      return Key::make(key->provider(), typename Key::RawKey{key->raw_key().group});
    }
    return KeyManagement::copy_default_key(key, selection);
  }

  static bool has(const Shared& key, int selection) {
    if (!key->is_fully_raw()) return key->default_key().forward(keymgmt::has, selection) == 1;
    return ((selection & OSSL_KEYMGMT_SELECT_PRIVATE_KEY) == 0 || key->raw_key().private_key) &&
           ((selection & OSSL_KEYMGMT_SELECT_PUBLIC_KEY) == 0 || key->raw_key().public_key);
  }
};

}  // namespace gbp::provider
