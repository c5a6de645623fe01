// Key management, which includes generation, for keys that wrap the default provider's.
#pragma once

#include <openssl/core_names.h>
#include <openssl/params.h>

#include <memory>
#include <utility>

#include "glue/parameters.hpp"
#include "keys/held_key_management.hpp"
#include "keys/key.hpp"
#include "keys/table_builder.hpp"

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
