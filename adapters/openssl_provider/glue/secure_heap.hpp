// Memory for private keys. A program may turn on OpenSSL's secure heap, which is locked and left
// out of core dumps. OpenSSL then keeps its private keys there, and so does gbp.
#pragma once

#include <openssl/crypto.h>
#include <openssl/err.h>

#include <cstddef>
#include <memory>
#include <new>

#include "gbp/base/ct.hpp"

namespace gbp::provider {

// Allocates from the secure heap if that is on, and else from the ordinary one. Wipes what it
// frees.
template <class T>
struct SecureAllocator {
  using value_type = T;

  SecureAllocator() = default;
  template <class Other>
  // NOLINTNEXTLINE(google-explicit-constructor): containers convert it
  SecureAllocator(SecureAllocator<Other> /*other*/) noexcept {}
  bool operator==(const SecureAllocator&) const = default;

  // The secure heap aligns a block to its size. Throws std::bad_alloc if it is full.
  static T* allocate(std::size_t count) {
    if (CRYPTO_secure_malloc_initialized() == 0) return std::allocator<T>{}.allocate(count);
    ERR_set_mark();
    void* const memory = OPENSSL_secure_malloc(count * sizeof(T));
    ERR_pop_to_mark();
    if (memory == nullptr) throw std::bad_alloc{};
    return static_cast<T*>(memory);
  }

  static void deallocate(T* memory, std::size_t count) noexcept {
    detail::ct::wipe(static_cast<void*>(memory), count * sizeof(T));
    if (CRYPTO_secure_allocated(memory) == 0) return std::allocator<T>{}.deallocate(memory, count);
    OPENSSL_secure_free(memory);
  }
};

// Owns one T in a SecureAllocator's memory, or nothing.
template <class T>
class Secret {
 public:
  // Makes a value of zeros. Throws std::bad_alloc.
  T& emplace() {
    value_.reset(std::construct_at(SecureAllocator<T>::allocate(1)));
    return *value_;
  }

  // Returns null if there is no room. Use it for a copy of a key that OpenSSL can work with
  // instead.
  T* try_emplace() noexcept try { return &emplace(); } catch (const std::bad_alloc&) {
    return nullptr;
  }

  void reset() noexcept { value_.reset(); }

  explicit operator bool() const noexcept { return value_ != nullptr; }
  const T& operator*() const noexcept { return *value_; }
  // Returns null if there is no value.
  [[nodiscard]] const T* get() const noexcept { return value_.get(); }

 private:
  struct Free {
    void operator()(T* value) const noexcept {
      std::destroy_at(value);
      SecureAllocator<T>::deallocate(value, 1);
    }
  };
  std::unique_ptr<T, Free> value_;
};

// Copies a Result's value into a Secret, which is empty if there is no value or no room for it.
template <class T>
// NOLINTNEXTLINE(bugprone-exception-escape): it reads the result only if that has a value
Secret<T> try_to_keep(const auto& result) noexcept {
  Secret<T> kept;
  if (T* const room = result ? kept.try_emplace() : nullptr) *room = *result;
  return kept;
}

}  // namespace gbp::provider
