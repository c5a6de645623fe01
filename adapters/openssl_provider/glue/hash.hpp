#pragma once

#include <openssl/evp.h>
#include <openssl/params.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <stdexcept>

#include "support/handles.hpp"

namespace gbp::provider {

using DigestBytes = std::array<std::uint8_t, EVP_MAX_MD_SIZE>;

// Room for the answer when a context is asked which hash it uses.
struct HashName {
  std::array<char, 64> text{};

  [[nodiscard]] bool empty() const noexcept { return text[0] == '\0'; }
  OSSL_PARAM parameter(const char* key) noexcept {
    return OSSL_PARAM_construct_utf8_string(key, text.data(), text.size() - 1);
  }
};

// Owns a hash in progress, or none. A copy goes on from the same state.
class Hash {
 public:
  Hash() = default;
  Hash(const Hash& other) : size_{other.size_} {
    if (other.get() != nullptr && EVP_MD_CTX_copy_ex(context(), other.get()) != 1) {
      throw std::bad_alloc{};
    }
  }
  Hash(Hash&&) noexcept = default;
  Hash& operator=(const Hash&) = delete;
  Hash& operator=(Hash&&) = delete;
  ~Hash() = default;

  bool begin(OSSL_LIB_CTX* library, const HashName& name, const char* query,
             const OSSL_PARAM* parameters = nullptr) {
    const support::Handle<EVP_MD, EVP_MD_free> algorithm{
        EVP_MD_fetch(library, name.text.data(), query)};
    if (!algorithm || EVP_DigestInit_ex2(context(), algorithm.get(), parameters) != 1) drop();
    size_ = get() == nullptr ? 0 : static_cast<std::size_t>(EVP_MD_get_size(algorithm.get()));
    return get() != nullptr;
  }

  void drop() noexcept { context_.reset(); }

  // Returns null if no hash is in progress.
  [[nodiscard]] EVP_MD_CTX* get() const noexcept { return context_.get(); }

  // These require that begin() has succeeded. The call hashes a whole message from the start.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  void operator()(std::span<const std::uint8_t> message, std::span<std::uint8_t> digest) const {
    if (EVP_DigestInit_ex2(get(), nullptr, nullptr) != 1 ||
        EVP_DigestUpdate(get(), message.data(), message.size()) != 1 ||
        EVP_DigestFinal_ex(get(), digest.data(), nullptr) != 1) {
      throw std::runtime_error{"cannot hash"};
    }
  }

 private:
  EVP_MD_CTX* context() {
    if (!context_) context_.reset(EVP_MD_CTX_new());
    if (!context_) throw std::bad_alloc{};
    return get();
  }

  support::Handle<EVP_MD_CTX, EVP_MD_CTX_free> context_;
  std::size_t size_ = 0;
};

}  // namespace gbp::provider
