#pragma once

#include "keys/table_builder.hpp"

namespace gbp::provider {

// Builds a key management that forwards everything to the default provider. A `Key` holds that
// provider's key, and a `Maker` holds its context for generating one.
template <class Key, class Maker>
class ForwardingKeyManagement : public TableBuilder<Maker> {
 public:
  explicit ForwardingKeyManagement(const DispatchTable& defaults) noexcept
      : TableBuilder<Maker>{defaults} {
    this->keep(keymgmt::import_types, keymgmt::export_types, keymgmt::query_operation_name);
    this->via_provider(keymgmt::gettable_params, keymgmt::settable_params);
    this->template replace<&Maker::blank>(keymgmt::create);
    this->template replace<&copy_default_key>(keymgmt::dup);
    this->template deletes<Shared>(keymgmt::destroy);
    this->template replace<&match>(keymgmt::match);
    reading(keymgmt::has);
    reading(keymgmt::validate);
    reading(keymgmt::get_params);
    reading(keymgmt::export_key);
    changing(keymgmt::set_params);
    changing(keymgmt::import_key);

    this->via_both(keymgmt::gen_settable_params);
    this->via_context(keymgmt::gen_set_params);
    this->template replace<&Maker::init>(keymgmt::gen_init);
    this->template replace<&Maker::generate>(keymgmt::gen);
    this->template deletes<Maker>(keymgmt::gen_cleanup);
  }

 protected:
  using Shared = typename Key::Shared;

  static Shared* copy_default_key(const Shared& key, int selection) {
    return Key::wrap({key->provider(), key->default_key().forward(keymgmt::dup, selection)});
  }

 private:
  static int match(const Shared& key, const void* other, int selection) {
    key->begin_use();
    return key->default_key().forward(keymgmt::match, Key::from(other)->default_key().get(),
                                      selection);
  }

  template <class EntryType, class... Args>
  static int read(const Shared& key, Args... args) {
    key->begin_use();
    return key->default_key().forward(EntryType{}, args...);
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
