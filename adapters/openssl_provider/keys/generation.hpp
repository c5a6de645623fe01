#pragma once

#include <openssl/core_names.h>
#include <openssl/params.h>

#include <memory>
#include <utility>

#include "glue/parameters.hpp"
#include "keys/key.hpp"

namespace gbp::provider {

// The context for generating a key. The default provider's context checks every option. If gbp
// supports them all and computes in the group, the key comes from the stock or a back end.
template <class Type>
struct Generation : DefaultObject<Type::DefaultKey::algorithm, keymgmt::gen_cleanup> {
  using Key = provider::Key<Type>;
  using RawKey = typename Key::RawKey;

  bool makes_key = false;  // If false, it makes only parameters, as for a peer's share.
  Group named_group = Type::has_one_group ? 0 : unsupported_group;
  bool fast_path = true;  // No option, such as DHKEM's keying material, affects the key.
  bool used = false;      // It has made a key, after which OpenSSL keeps that key's group.
  typename Key::Shared template_key{};  // Its group overrides `named_group`.
  Caller caller{};

  static typename Key::Shared* blank(Provider& provider) {
    return new typename Key::Shared{std::make_shared<Key>(provider)};
  }

  static Generation* init(Provider& provider, int selection, const OSSL_PARAM* parameters) {
    auto context = Generation::make(provider, keymgmt::gen_init, selection, parameters);
    if (context.get() == nullptr) return nullptr;
    auto* self = new Generation{std::move(context), (selection & OSSL_KEYMGMT_SELECT_KEYPAIR) != 0};
    self->note(parameters);
    return self;
  }

  static int set_params(Generation& self, const OSSL_PARAM* parameters) {
    // After the first key, the group is fixed. The default provider's context does not know that if
    // gbp made the key, so a template keeps it from taking up a new name.
    if (!Type::has_one_group && self.used && self.named_group != unsupported_group &&
        !self.template_key) {
      self.template_key = std::make_shared<Key>(self.provider(), RawKey{self.named_group});
    }
    self.note(parameters);
    return self.forward(keymgmt::gen_set_params, parameters);
  }

  // The default provider would copy the template's group, which is costly. So it gets the template
  // only when it has to generate.
  static int set_template(Generation& self, void* key) {
    if (key == nullptr) return 0;
    self.template_key = Key::from(key);
    return 1;
  }

  static typename Key::Shared* generate(Generation& self, OSSL_CALLBACK* progress, void* argument) {
    auto* key = self.make_key(progress, argument);
    self.used = self.used || key != nullptr;
    return key;
  }

 protected:
  typename Key::Shared* generate_in_openssl(OSSL_CALLBACK* progress, void* argument) const {
    if (template_key &&
        this->forward(keymgmt::gen_set_template, template_key->default_key().get()) != 1)
      return nullptr;
    return Key::wrap({this->provider(), this->forward(keymgmt::gen, progress, argument)});
  }

 private:
  void note(const OSSL_PARAM* parameters) noexcept {
    // Of two parameters with the same name, OpenSSL reads the first.
    const OSSL_PARAM* group = OSSL_PARAM_locate_const(parameters, OSSL_PKEY_PARAM_GROUP_NAME);
    if constexpr (!Type::has_one_group) {
      if (group != nullptr && !used) named_group = Type::find_group(*group);
    }
    for (const OSSL_PARAM& option : each_of(parameters)) {
      fast_path = fast_path && (&option == group || Type::supports_option(option));
    }
  }

  // The group in which gbp can make the key, if there is one.
  [[nodiscard]] Group own_group() const {
    if (!fast_path || (template_key && !template_key->is_fully_raw())) return unsupported_group;
    return template_key ? template_key->raw_key().group : named_group;
  }

  typename Key::Shared* make_key(OSSL_CALLBACK* progress, void* argument) const {
    Offload& offload = this->provider().offload();
    const Group group = own_group();
    if (group == unsupported_group) {
      auto* key = generate_in_openssl(progress, argument);
      if (makes_key && key != nullptr && (*key)->raw_key().group != unsupported_group) {
        with_operations<Type>((*key)->raw_key().group,
                              [&]<class Ops>(Ops) { offload.decline<typename Ops::Keygen>(); });
      }
      return key;
    }
    if (!makes_key) return keep(group);
    return with_operations<Type>(group, [&]<class Ops>(Ops) {
      const auto pair = offload.run<typename Ops::Keygen>({}, caller);
      if (!pair) return generate_in_openssl(progress, argument);
      return *pair ? keep(group, **pair) : nullptr;
    });
  }

  // Makes a fully raw key, with the halves of `pair` if one is given. It is not inlined, so that
  // its kilobytes of a job's small stack do not add to the request's.
  [[nodiscard, gnu::noinline]] typename Key::Shared* keep(Group group, const auto&... pair) const {
    return Key::make(this->provider(), RawKey{group, pair...});
  }
};

}  // namespace gbp::provider
