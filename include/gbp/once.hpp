#pragma once

#include <type_traits>
#include <utility>

#include "gbp/base/ct.hpp"

namespace gbp {

// A precomputed secret that may be used one time. There is never a second copy: making or moving a
// Once wipes the source, and destroying it wipes the value.
template <class T>
class Once {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Once() = default;
  explicit Once(T& source) noexcept : value_{source}, full_{true} { detail::ct::wipe(source); }

  Once(Once&& other) noexcept { *this = std::move(other); }
  Once& operator=(Once&& other) noexcept {
    if (this != &other) {
      value_ = other.value_;
      full_ = std::exchange(other.full_, false);
      detail::ct::wipe(other.value_);
    }
    return *this;
  }
  Once(const Once&) = delete;
  Once& operator=(const Once&) = delete;
  ~Once() { detail::ct::wipe(value_); }

  explicit operator bool() const noexcept { return full_; }
  const T& operator*() const noexcept { return value_; }
  const T* operator->() const noexcept { return &value_; }

 private:
  T value_{};
  bool full_ = false;
};

}  // namespace gbp
