#pragma once

#include <openssl/core.h>

#include <atomic>
#include <optional>
#include <span>
#include <string_view>

#include "support/handles.hpp"

namespace gbp::provider {

// OpenSSL's default provider, whose functions gbp calls directly, as that costs a twentieth of
// going through EVP.
class DefaultProvider {
 public:
  // The default provider as loaded into one library context. It draws randomness from `library` and
  // looks hashes up there. Its functions take `context`.
  struct Instance {
    OSSL_LIB_CTX* library;
    void* context;
  };

  // The argument is as Core::library gives it. Throws std::runtime_error.
  explicit DefaultProvider(std::optional<OSSL_LIB_CTX*> program_library);

  // Returns the program's instance, so that all of the program's choices apply, or detached() while
  // the program has none active. This takes OpenSSL's locks until it has found one.
  [[nodiscard]] Instance instance() const noexcept;

  // Returns an instance in gbp's own library context, for work that the program has no say in.
  [[nodiscard]] Instance detached() const noexcept;

  // Returns the default provider that the program has activated, or null.
  [[nodiscard]] const OSSL_PROVIDER* in_program() const noexcept;

  [[nodiscard]] std::span<const OSSL_ALGORITHM> algorithms(int operation) const noexcept;

  // Returns its implementation of the algorithm with this name or alias, or null.
  [[nodiscard]] const OSSL_ALGORITHM* find(int operation, std::string_view name) const noexcept;

  // Calls `callback` with each entry of a capability, such as TLS-GROUP.
  int for_each(const char* capability, OSSL_CALLBACK* callback, void* argument) const noexcept;

 private:
  struct Detached;

  const Detached& detached_;
  const std::optional<OSSL_LIB_CTX*> program_library_;
  // A library context keeps each provider that it has loaded until it is freed itself.
  mutable std::atomic<const OSSL_PROVIDER*> in_program_{nullptr};
};

// Calls visit(provider) for each provider that is active in `library`. Returns false on failure.
bool for_each_provider(OSSL_LIB_CTX* library, auto visit) noexcept {
  const auto call = [](OSSL_PROVIDER* provider, void* erased) {
    (*static_cast<decltype(visit)*>(erased))(provider);
    return 1;
  };
  return OSSL_PROVIDER_do_all(library, call, &visit) == 1;
}

// Splits a list at each separator, and returns whether `matches` is true for any of its parts.
bool any_part(std::string_view list, char separator, auto matches) {
  for (std::size_t first = 0; first < list.size();) {
    const std::string_view part = list.substr(first, list.find(separator, first) - first);
    if (matches(part)) return true;
    first += part.size() + 1;
  }
  return false;
}

// Whether a list such as "X25519:1.3.101.110" has the name, in any letter case.
bool has_name(std::string_view names, std::string_view name) noexcept;

// Views a provider's list of algorithms without its terminator. Null is an empty list.
std::span<const OSSL_ALGORITHM> each_algorithm(const OSSL_ALGORITHM* list) noexcept;

}  // namespace gbp::provider
