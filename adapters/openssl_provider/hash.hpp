#pragma once

#include <openssl/evp.h>

#include <new>

#include "support/handles.hpp"

namespace gbp::provider {

// A hash in progress, or none. A copy goes on from the same state.
class Hash {
 public:
  Hash() = default;
  Hash(const Hash& other) {
    if (other.get() != nullptr && EVP_MD_CTX_copy_ex(context(), other.get()) != 1) {
      throw std::bad_alloc{};
    }
  }
  Hash(Hash&&) noexcept = default;
  Hash& operator=(const Hash&) = delete;
  Hash& operator=(Hash&&) = delete;
  ~Hash() = default;

  bool begin(OSSL_LIB_CTX* library, const char* name, const OSSL_PARAM* parameters) {
    const support::Handle<EVP_MD, EVP_MD_free> algorithm{EVP_MD_fetch(library, name, nullptr)};
    if (!algorithm || EVP_DigestInit_ex2(context(), algorithm.get(), parameters) != 1) drop();
    return get() != nullptr;
  }

  void drop() noexcept { context_.reset(); }

  // Null if there is none.
  [[nodiscard]] EVP_MD_CTX* get() const noexcept { return context_.get(); }

 private:
  EVP_MD_CTX* context() {
    if (!context_) context_.reset(EVP_MD_CTX_new());
    if (!context_) throw std::bad_alloc{};
    return get();
  }

  support::Handle<EVP_MD_CTX, EVP_MD_CTX_free> context_;
};

}  // namespace gbp::provider
