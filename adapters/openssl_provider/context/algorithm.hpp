// How the provider knows an algorithm. Each is a constant in its family's folder, and that family's
// offer_*() function hands it to the Provider.
#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <string_view>

#include "config/settings.hpp"
#include "gbp/detail/os/process.hpp"
#include "glue/dispatch_table.hpp"

namespace gbp::held {
class Reference;
}

namespace gbp::provider {

class Provider;
struct EncodedKeyType;

void offer_x25519(Provider& provider);
void offer_ed25519(Provider& provider);
void offer_ec(Provider& provider);
void offer_rsa(Provider& provider);
void offer_mldsa(Provider& provider);
void offer_tls13_kdf(Provider& provider);
// This comes last, because the hybrids use the curves' algorithms.
void offer_kems(Provider& provider);

// One of the default provider's algorithms that gbp offers in its place, such as X25519's key
// exchange. Its two dispatch tables are the same for every provider in a process, so it keeps them.
class Algorithm {
 public:
  // Makes gbp's table from the default provider's.
  using MakeTable = DispatchTable (*)(const DispatchTable& defaults);

  // `its_operation` is OSSL_OP_KEYMGMT, OSSL_OP_SIGNATURE, and so on.
  constexpr Algorithm(int its_operation, std::string_view its_name) noexcept
      : operation{its_operation}, name{its_name} {}

  // Makes the tables, unless an earlier provider has. Throws std::bad_alloc.
  void bind(const OSSL_ALGORITHM& theirs, MakeTable make) const {
    detail::publish_once(tables_, [&] {
      const DispatchTable defaults{theirs.implementation};
      return std::make_unique<Tables>(Tables{defaults, make(defaults)});
    });
  }

  // False if this OpenSSL lacks the algorithm. The other two members require true.
  [[nodiscard]] bool is_bound() const noexcept { return tables_.load() != nullptr; }
  [[nodiscard]] const DispatchTable& default_table() const noexcept {
    return tables_.load(std::memory_order_acquire)->defaults;
  }
  [[nodiscard]] const DispatchTable& own_table() const noexcept {
    return tables_.load(std::memory_order_acquire)->own;
  }

  const int operation;
  const std::string_view name;

 private:
  struct Tables {
    DispatchTable defaults;
    DispatchTable own;
  };
  mutable std::atomic<Tables*> tables_{nullptr};
};

// Converts between gbp's key, as OpenSSL holds it, and the default provider's key of the same type.
struct KeyConversion {
  // Takes over `owned`, and returns null if that is null.
  void* (*wrap)(Provider& provider, const EncodedKeyType& type, void* owned) = nullptr;
  void* (*unwrap)(const void* handle) = nullptr;
  // The reference of a key that gbpd holds, or null.
  const held::Reference* (*reference_of)(const void* handle) =
      [](const void* /*handle*/) -> const held::Reference* { return nullptr; };
  // Null for a type that gbpd does not hold.
  void (*hold)(void* handle, std::shared_ptr<const held::Reference>&& reference) = nullptr;
};

template <class Key>
inline constexpr KeyConversion conversion_of{
    [](Provider& provider, const EncodedKeyType& /*type*/, void* owned) -> void* {
      return Key::wrap({provider, owned});
    },
    [](const void* handle) { return Key::from(handle)->default_key().get(); },
    [](const void* handle) { return Key::from(handle)->reference.get(); },
    [](void* handle, std::shared_ptr<const held::Reference>&& reference) {
      Key::from(handle)->reference = std::move(reference);
    }};

// A type of key that gbp reads from files and writes to them itself: see codecs.hpp.
struct EncodedKeyType {
  std::string_view name;
  DispatchTable default_keys;
  DispatchTable own_keys;
  const KeyConversion* conversion;
};

// The conditions under which an algorithm is offered.
struct Terms {
  Family family;
  // If a key management has a conversion, gbp also offers decoders and encoders for its keys.
  const KeyConversion* conversion = nullptr;
  // Settings of the default provider's that only its own keys follow. If the program's
  // configuration has one of them, gbp leaves the algorithm to that provider.
  std::span<const char* const> default_settings{};
};

}  // namespace gbp::provider
