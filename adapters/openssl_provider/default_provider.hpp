#pragma once

#include <openssl/core.h>

#include <span>
#include <string_view>

#include "support/handles.hpp"

namespace gbp::provider {

// OpenSSL's default provider, in a private library context from which nothing can reach gbp.
// Calling its functions directly costs a twentieth of going through EVP.
class DefaultProvider {
 public:
  // Throws std::runtime_error.
  DefaultProvider();

  [[nodiscard]] OSSL_LIB_CTX* library() const noexcept { return library_.get(); }
  // What its functions take as their provider context.
  [[nodiscard]] void* context() const noexcept { return context_; }

  [[nodiscard]] std::span<const OSSL_ALGORITHM> algorithms(int operation) const noexcept;

  // Its implementation of the algorithm with this name or alias, or null.
  [[nodiscard]] const OSSL_ALGORITHM* find(int operation, std::string_view name) const noexcept;

  // Calls `callback` with each entry of a capability, such as TLS-GROUP.
  int for_each(const char* capability, OSSL_CALLBACK* callback, void* argument) const noexcept;

 private:
  support::LibraryContext library_;
  support::LoadedProvider provider_;
  void* context_ = nullptr;
};

// Whether a list such as "X25519:1.3.101.110" has the name, in any letter case.
bool has_name(std::string_view names, std::string_view name) noexcept;

// A provider's list without its terminator. Null is an empty list.
std::span<const OSSL_ALGORITHM> each_algorithm(const OSSL_ALGORITHM* list) noexcept;

}  // namespace gbp::provider
