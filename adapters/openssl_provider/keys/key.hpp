// gbp's key object for the curves and ML-DSA.
#pragma once

#include <openssl/core_names.h>
#include <openssl/params.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <limits>
#include <memory>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <variant>

#include "glue/lazy.hpp"
#include "glue/parameters.hpp"
#include "glue/secure_heap.hpp"
#include "keys/default_object.hpp"
#include "keys/stale_copy.hpp"

namespace gbp::provider {

// Which of its type's groups a key is in. For an EC key this is its curve's row in a table, and
// every other type has only group 0.
using Group = std::size_t;
// The key has no group, or one that gbp does not compute in.
inline constexpr Group unsupported_group = std::numeric_limits<Group>::max();

// Returns visit(operations), whose argument's type names the group's `Keygen`, `Derive` and so on.
template <class Type>
auto with_operations(Group group, auto visit) {
  if constexpr (Type::has_one_group) {
    return visit(Type{});
  } else {
    return Type::with_group(group, visit);
  }
}

// A key's half as its group's operations take it. A type with several groups keeps it in a variant.
template <class Half, class Kept>
// NOLINTNEXTLINE(bugprone-exception-escape): a key's variants always hold its own group's types
const Half& half_as(const Kept& half) noexcept {
  if constexpr (std::is_same_v<Half, Kept>) {
    return half;  // NOLINT(bugprone-return-const-ref-from-parameter): it is a member of a key
  } else {
    return std::get<Half>(half);
  }
}

// The bytes of a key's private and public halves, as gbp's kernels take them. If a half is absent
// here, because the key lacks it or it is unusual in any way, OpenSSL does the operations on it.
template <class KeyPair>
struct RawKey {
  Group group = 0;
  Secret<decltype(KeyPair::private_key)> private_key{};
  std::optional<decltype(KeyPair::public_key)> public_key{};

  RawKey() = default;
  explicit RawKey(Group its_group) noexcept : group{its_group} {}
  RawKey(Group its_group, const auto& pair) : group{its_group}, public_key{pair.public_key} {
    private_key.emplace() = pair.private_key;
  }
};

// One key in up to three forms, each made from another on first need: the default provider's
// object, a RawKey, and a prepared signing key. So a key share lives and dies without the cost of
// an EC_GROUP, and a certificate's key is read out and prepared only once.
//
// `Type` says how to convert between the forms, and whether OpenSSL `can_change` a key once it is
// made: see RawKeyType, EcKeyType and MlDsaKeyType. As in OpenSSL, threads may share a key, but
// only while none of them changes it.
template <class Type>
class Key : public KeyHandle<Key<Type>, typename Type::DefaultKey> {
 public:
  using DefaultKey = typename Type::DefaultKey;
  using RawKey = typename Type::RawKey;
  using Shared = std::shared_ptr<Key>;

  // Makes a blank key, for an import to fill.
  explicit Key(Provider& provider) noexcept : provider_{provider} {}
  explicit Key(DefaultKey&& key) : provider_{key.provider()} {
    default_key_.get([&] { return std::move(key); });
  }
  Key(Provider& provider, RawKey&& raw_key) : provider_{provider}, is_fully_raw_{true} {
    raw_key_.get([&] { return std::move(raw_key); });
  }

  // Returns a new handle for OpenSSL to own.
  static Shared* make(Provider& provider, RawKey&& raw_key) {
    return new Shared{std::make_shared<Key>(provider, std::move(raw_key))};
  }

  // Like KeyHandle::from, but it throws std::runtime_error if the key is a stale copy.
  static const Shared& from(const void* handle) {
    const Shared& key = *static_cast<const Shared*>(handle);
    key->begin_use();
    return key;
  }

  // Call this when OpenSSL uses the key. Throws std::runtime_error if it is a stale copy.
  void begin_use() const {
    if constexpr (Type::can_change) IncomingCopies::using_key(*this, is_copy_.load());
  }

  // Call this instead when OpenSSL reads the key's parameters. It asks a program's key for its size
  // as soon as that is made, and never asks a copy anything, so this key is no copy.
  void begin_question() const {
    if (is_copy_.load()) is_copy_ = false;
    begin_use();
  }

  // Call this when the key has been filled from a list that may be another provider's export.
  void note_as_copy() noexcept {
    is_copy_ = true;
    IncomingCopies::imported(this);
  }

  // Call this when OpenSSL copies the key to another provider. Throws std::runtime_error if the key
  // has changed since the first copy, which OpenSSL would go on using.
  void begin_copy() const {
    const KeySummary now = summary();
    if (first_copy_.get([&] { return now; }) != now) refuse_stale_copy();
  }

  [[nodiscard]] KeySummary summary() const { return KeySummary::of(default_key()); }

  [[nodiscard]] Provider& provider() const noexcept { return provider_; }

  // Whether the RawKey says all there is to the key: gbp computes in its group, and no option is
  // set.
  [[nodiscard]] bool is_fully_raw() const noexcept { return is_fully_raw_; }

  [[nodiscard]] const DefaultKey& default_key() const {
    return default_key_.get([&] {
      DefaultKey made = is_fully_raw_ ? Type::write(provider_, *raw_key_.find())
                                      : DefaultKey::make(provider_, keymgmt::create);
      if (made.get() == nullptr) {
        throw std::runtime_error{"cannot hand a key to the default provider"};
      }
      return made;
    });
  }

  [[nodiscard]] const RawKey& raw_key() const {
    return raw_key_.get([&] { return Type::read(default_key()); });
  }

  // Returns null if gbp must not sign with this key.
  [[nodiscard]] const auto* signing_key() const {
    return signing_key_.get([&] { return Type::prepare(raw_key()); }).get();
  }

  // Calls one of the default provider's functions that change a key, and drops the other forms.
  // Such a function may change the key even if it fails.
  int change(auto entry, auto... arguments) {
    const DefaultKey& changed = default_key();
    is_fully_raw_ = false;
    raw_key_.reset();
    signing_key_.reset();
    return changed.forward(entry, arguments...);
  }

  // Makes a blank key fully raw. Returns false if the key is not blank.
  bool try_fill(RawKey raw_key) {
    if (is_fully_raw_ || default_key_.find() != nullptr) return false;
    raw_key_.get([&] { return std::move(raw_key); });
    is_fully_raw_ = true;
    return true;
  }

  // Sets a fully raw key's public half. Returns false if the default provider has a form of the
  // key, which would go stale.
  bool try_set(const typename decltype(RawKey::public_key)::value_type& public_key) {
    if (default_key_.find() != nullptr) return false;
    raw_key_.find()->public_key = public_key;
    signing_key_.reset();
    return true;
  }

 private:
  Provider& provider_;
  bool is_fully_raw_ = false;
  mutable std::atomic<bool> is_copy_{false};
  // A fully raw key always has `raw_key_`. Any other has `default_key_`, or else is blank.
  Lazy<DefaultKey> default_key_;
  Lazy<RawKey> raw_key_;
  Lazy<Secret<typename Type::SigningKey>> signing_key_;
  Lazy<KeySummary> first_copy_;
};

// Makes one of the default provider's keys from halves that are strings of bytes. It is blank
// unless the raw key has both.
template <class DefaultKey>
DefaultKey import_halves(Provider& provider, const auto& raw_key,
                         const char* private_name) noexcept {
  DefaultKey key = DefaultKey::make(provider, keymgmt::create);
  if (!raw_key.private_key || !raw_key.public_key) return key;
  const std::array both{octets(private_name, *raw_key.private_key),
                        octets(OSSL_PKEY_PARAM_PUB_KEY, *raw_key.public_key),
                        OSSL_PARAM_construct_end()};
  return std::move(key).after(keymgmt::import_key, OSSL_KEYMGMT_SELECT_KEYPAIR, both.data());
}

// The `Type` of a Key that has one group, and whose halves are strings of bytes.
template <const Algorithm& Id, class KeygenOperation>
struct RawKeyType {
  using DefaultKey = DefaultObject<Id, keymgmt::destroy>;
  using Keygen = KeygenOperation;
  using RawKey = provider::RawKey<typename Keygen::Response>;

  static constexpr bool has_one_group = true;

  static bool supports_option(const OSSL_PARAM& option) noexcept {
    return is_named(option, OSSL_PKEY_PARAM_PROPERTIES);
  }

  static RawKey read(const DefaultKey& key) noexcept {
    RawKey raw_key;
    const auto has = [&](int half) { return key.forward(keymgmt::has, half) == 1; };
    const auto fills = [&](const char* name, auto* half) {
      return half != nullptr && read_octets(Id.default_table(), key.get(), name, *half);
    };
    if (has(OSSL_KEYMGMT_SELECT_PRIVATE_KEY) &&
        !fills(OSSL_PKEY_PARAM_PRIV_KEY, raw_key.private_key.try_emplace())) {
      raw_key.private_key.reset();
    }
    if (has(OSSL_KEYMGMT_SELECT_PUBLIC_KEY) &&
        !fills(OSSL_PKEY_PARAM_PUB_KEY, &raw_key.public_key.emplace())) {
      raw_key.public_key.reset();
    }
    return raw_key;
  }

  // This is cheap, because an import that is given both halves computes nothing.
  static DefaultKey write(Provider& provider, const RawKey& raw_key) noexcept {
    return import_halves<DefaultKey>(provider, raw_key, OSSL_PKEY_PARAM_PRIV_KEY);
  }
};

}  // namespace gbp::provider
