#pragma once

#include <memory>
#include <utility>

namespace gbp::provider {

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

 private:
  friend Key;
  KeyHandle() = default;
};

}  // namespace gbp::provider
