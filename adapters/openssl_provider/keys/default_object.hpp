// How gbp holds the default provider's objects, and how OpenSSL holds gbp's keys.
#pragma once

#include <memory>
#include <new>
#include <utility>

#include "context/provider.hpp"

namespace gbp::provider {

// Owns one of the default provider's keys or contexts for the algorithm `Id`, or nothing. `Free`
// and `Copy` are the entries that free and copy it.
template <const Algorithm& Id, auto Free, auto Copy = nullptr>
class DefaultObject {
 public:
  static constexpr const Algorithm& algorithm = Id;

  DefaultObject(Provider& provider, void* owned) noexcept : provider_{provider}, object_{owned} {}
  DefaultObject(DefaultObject&& other) noexcept
      : DefaultObject{other.provider_, std::exchange(other.object_, nullptr)} {}
  DefaultObject(const DefaultObject& other) : DefaultObject{other.provider_, other.forward(Copy)} {
    if (object_ == nullptr) throw std::bad_alloc{};
  }
  DefaultObject& operator=(const DefaultObject&) = delete;
  DefaultObject& operator=(DefaultObject&&) = delete;
  ~DefaultObject() {
    if (object_ != nullptr) forward(Free);
  }

  // Calls an entry that makes an object, and owns the result, which is null on failure.
  static DefaultObject make(Provider& provider, auto entry, auto... arguments) noexcept {
    return {provider, Id.default_table()[entry](provider.default_context(), arguments...)};
  }

  // Calls an entry on the object. The result owns the object if that succeeds, and else nothing.
  DefaultObject after(auto entry, auto... arguments) && noexcept {
    if (object_ == nullptr || forward(entry, arguments...) != 1) return {provider_, nullptr};
    return std::move(*this);
  }

  [[nodiscard]] Provider& provider() const noexcept { return provider_; }
  [[nodiscard]] void* get() const noexcept { return object_; }

  // Calls the default provider's function on the object.
  auto forward(auto entry, auto... arguments) const noexcept {
    return Id.default_table()[entry](object_, arguments...);
  }

 private:
  Provider& provider_;
  void* object_;
};

// The base of a `Key`, which says how OpenSSL holds one.
template <class Key, class DefaultKey>
struct KeyHandle {
  // OpenSSL's handle is the address of one of these. A context shares the key, as it may outlive
  // that.
  using Shared = std::shared_ptr<Key>;

  // Returns a new handle for OpenSSL to own, or null if `key` is null.
  static Shared* wrap(DefaultKey&& key) {
    return key.get() == nullptr ? nullptr : new Shared{std::make_shared<Key>(std::move(key))};
  }

  static const Shared& from(const void* handle) noexcept {
    return *static_cast<const Shared*>(handle);
  }

  // Null unless gbpd holds the private half: see context/references.hpp.
  std::shared_ptr<const held::Reference> reference;
  [[nodiscard]] bool is_held() const noexcept { return reference != nullptr; }

 private:
  friend Key;
  KeyHandle() = default;
};

}  // namespace gbp::provider
