#pragma once

#include <utility>

namespace gbp::detail {

// Holds a member that owns memory, in a type that programs put into requests.
//
// GCC 12 miscompiles an aggregate that is made within a co_await, as in `co_await
// sign.async({key, message})`: it builds each member elsewhere, copies its bytes into place, and
// destroys both (GCC bug 99576). So this remembers where it was built. A copy of its bytes then
// refers to the original, and owns nothing.
template <class T>
class DestroyedOnce {
 public:
  DestroyedOnce() noexcept : value_{} {}
  explicit DestroyedOnce(T&& value) noexcept : value_{std::move(value)} {}
  DestroyedOnce(const DestroyedOnce& other) : value_{other.get()} {}
  DestroyedOnce(DestroyedOnce&& other) noexcept : value_{std::move(other.get())} {}
  DestroyedOnce& operator=(const DestroyedOnce& other) {
    if (this != &other) get() = other.get();
    return *this;
  }
  DestroyedOnce& operator=(DestroyedOnce&& other) noexcept {
    if (this != &other) get() = std::move(other.get());
    return *this;
  }
  ~DestroyedOnce() {
    if (original_ == this) value_.~T();
  }

  [[nodiscard]] T& get() noexcept { return original_->value_; }
  [[nodiscard]] const T& get() const noexcept { return original_->value_; }

 private:
  DestroyedOnce* original_ = this;
  union {
    T value_;
  };
};

}  // namespace gbp::detail
