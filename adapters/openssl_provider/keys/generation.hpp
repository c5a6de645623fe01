// Key generation: the default provider's, except that a plain key may come from gbp.
#pragma once

#include <openssl/core_names.h>
#include <openssl/params.h>

#include <memory>
#include <utility>

#include "glue/parameters.hpp"
#include "keys/key.hpp"

namespace gbp::provider {

template <class Type>
struct Generation : Inner<Type::Inner::algorithm, keymgmt::gen_cleanup> {
  using Key = provider::Key<Type>;
  using Keygen = typename Type::Keygen;

  bool makes_key = false;  // and not just parameters, as for a peer's share
  bool own_group = Type::has_one_group;
  bool fast_path = true;         // no option, such as DHKEM's keying material, has a say in the key
  bool used = false;             // the default provider keeps the group of its first key
  typename Key::Shared model{};  // its group comes before a named one
  Caller caller{};

  static typename Key::Shared* blank(Provider& provider) {
    return new typename Key::Shared{std::make_shared<Key>(provider)};
  }

  static Generation* init(Provider& provider, int selection, const OSSL_PARAM* parameters) {
    auto inner = Generation::make(provider, keymgmt::gen_init, selection, parameters);
    if (inner.get() == nullptr) return nullptr;
    auto* self = new Generation{std::move(inner), (selection & OSSL_KEYMGMT_SELECT_KEYPAIR) != 0};
    self->note(parameters);
    return self;
  }

  static int set_params(Generation& self, const OSSL_PARAM* parameters) {
    // The inner context may not have seen that key, and must not take up a new name.
    if (!Type::has_one_group && self.used && self.own_group && !self.model) {
      self.model = std::make_shared<Key>(self.provider(), typename Key::RawKey{});
    }
    self.note(parameters);
    return self.forward(keymgmt::gen_set_params, parameters);
  }

  // The default provider would copy the group, so it is told only when it has to generate.
  static int set_template(Generation& self, void* key) {
    if (key == nullptr) return 0;
    self.model = Key::from(key);
    return 1;
  }

  static typename Key::Shared* generate(Generation& self, OSSL_CALLBACK* progress, void* argument) {
    auto* key = self.make_key(progress, argument);
    self.used = self.used || key != nullptr;
    return key;
  }

 protected:
  typename Key::Shared* generate_inside(OSSL_CALLBACK* progress, void* argument) const {
    if (model && this->forward(keymgmt::gen_set_template, model->inner().get()) != 1)
      return nullptr;
    return Key::wrap({this->provider(), this->forward(keymgmt::gen, progress, argument)});
  }

 private:
  void note(const OSSL_PARAM* parameters) noexcept {
    // Of two with the same name, OpenSSL reads the first.
    const OSSL_PARAM* group = OSSL_PARAM_locate_const(parameters, OSSL_PKEY_PARAM_GROUP_NAME);
    if (group != nullptr && !used) own_group = Type::is_own_group(*group);
    for (const OSSL_PARAM& option : each_of(parameters)) {
      fast_path = fast_path && (&option == group || Type::leaves_key_plain(option));
    }
  }

  typename Key::Shared* make_key(OSSL_CALLBACK* progress, void* argument) const {
    Provider& provider = this->provider();
    if (!fast_path || !(model ? model->is_plain() : own_group)) {
      auto* key = generate_inside(progress, argument);
      if (makes_key && key != nullptr && !(*key)->raw_key().unsupported_group) {
        provider.offload().template decline<Keygen>();
      }
      return key;
    }
    if (!makes_key) return group_alone();
    const auto pair = provider.offload().template run<Keygen>({}, caller);
    if (!pair) return generate_inside(progress, argument);
    return *pair ? keep(**pair) : nullptr;
  }

  // Neither is inlined, so that their kilobytes of a job's small stack do not add to the request's.
  [[nodiscard, gnu::noinline]] typename Key::Shared* group_alone() const {
    return Key::make(this->provider(), {});
  }
  [[nodiscard, gnu::noinline]] typename Key::Shared* keep(
      const typename Keygen::Response& pair) const {
    return Key::make(this->provider(), typename Key::RawKey{pair});
  }
};

}  // namespace gbp::provider
