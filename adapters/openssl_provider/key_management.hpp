// Key management for any type of key. What a handshake asks of a plain key is answered from its
// halves, and all else by the default provider.
#pragma once

#include "generation.hpp"
#include "key.hpp"
#include "pass_through.hpp"

namespace gbp::provider {

template <class Type>
class KeyManagement : public PassThrough<Generation<Type>> {
 public:
  explicit KeyManagement(const DispatchTable& inner) noexcept : PassThrough<Maker>{inner} {
    this->keep(keymgmt::import_types, keymgmt::export_types, keymgmt::query_operation_name);
    this->via_provider(keymgmt::gettable_params, keymgmt::settable_params);
    this->template replace<&create>(keymgmt::create);
    this->template replace<&copy>(keymgmt::dup);
    this->template deletes<Shared>(keymgmt::destroy);
    this->template replace<&has>(keymgmt::has);
    this->template replace<&match>(keymgmt::match);
    reading(keymgmt::validate);
    reading(keymgmt::get_params);
    reading(keymgmt::export_key);
    changing(keymgmt::set_params);
    changing(keymgmt::import_key);

    this->via_both(keymgmt::gen_settable_params);
    this->template replace<&Maker::init>(keymgmt::gen_init);
    this->template replace<&Maker::set_params>(keymgmt::gen_set_params);
    this->template replace<&Maker::set_template>(keymgmt::gen_set_template);
    this->template replace<&Maker::generate>(keymgmt::gen);
    this->template deletes<Maker>(keymgmt::gen_cleanup);
  }

 private:
  using Maker = Generation<Type>;
  using Key = provider::Key<Type>;
  using Shared = typename Key::Shared;

  static Shared* create(Provider& provider) { return new Shared{std::make_shared<Key>(provider)}; }

  static Shared* copy(const Shared& key, int selection) {
    const int parts =
        selection & (OSSL_KEYMGMT_SELECT_KEYPAIR | OSSL_KEYMGMT_SELECT_DOMAIN_PARAMETERS);
    if (key->is_plain() && parts == OSSL_KEYMGMT_SELECT_DOMAIN_PARAMETERS) {
      return Key::make(key->provider(), {});
    }
    return Key::wrap({key->provider(), key->inner().pass(keymgmt::dup, selection)});
  }

  static bool has(const Shared& key, int selection) {
    if (!key->is_plain()) return key->inner().pass(keymgmt::has, selection) == 1;
    return ((selection & OSSL_KEYMGMT_SELECT_PRIVATE_KEY) == 0 || key->halves().private_key) &&
           ((selection & OSSL_KEYMGMT_SELECT_PUBLIC_KEY) == 0 || key->halves().public_key);
  }

  static int match(const Shared& key, const void* other, int selection) {
    return key->inner().pass(keymgmt::match, Key::from(other)->inner().get(), selection);
  }

  template <class EntryType, class... Args>
  static int read(const Shared& key, Args... args) {
    return key->inner().pass(EntryType{}, args...);
  }
  template <int Id, class Void, class... Args>
  void reading(Entry<Id, int(Void*, Args...)> entry) noexcept {
    this->template replace<&read<decltype(entry), Args...>>(entry);
  }

  template <class EntryType, class... Args>
  static int change(const Shared& key, Args... args) {
    return key->change(EntryType{}, args...);
  }
  template <int Id, class... Args>
  void changing(Entry<Id, int(void*, Args...)> entry) noexcept {
    this->template replace<&change<decltype(entry), Args...>>(entry);
  }
};

}  // namespace gbp::provider
