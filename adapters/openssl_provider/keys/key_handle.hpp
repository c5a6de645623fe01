#pragma once

#include <memory>
#include <utility>

namespace gbp::provider {

// How OpenSSL holds a `Key`, which is made from the default provider's.
template <class Key, class DefaultKey>
struct KeyHandle {
  // What OpenSSL holds is the address of one of these. A context may outlive that.
  using Shared = std::shared_ptr<Key>;

  // For OpenSSL to own. Null if `inner` is.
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
