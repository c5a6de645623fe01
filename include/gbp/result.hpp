#pragma once

#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

#include "gbp/base/ct.hpp"
#include "gbp/base/status.hpp"

namespace gbp {

class Error : public std::runtime_error {
 public:
  explicit Error(Status status)
      : std::runtime_error{"gbp: " + std::string{describe(status)}}, status_{status} {}
  [[nodiscard]] Status status() const noexcept { return status_; }

 private:
  Status status_;
};

namespace detail {

// Constructs a Result without a value to copy, which could leave a secret on the stack. If the
// status is `ok`, the caller then writes the value in place.
struct ToFill {
  Status status;
};

}  // namespace detail

// A value, or the Status that says why there is none. Wipes a plain value when it is destroyed.
template <class T>
class
#ifndef __NVCC__  // which would also warn of each assignment to one
    [[nodiscard]]
#endif
    Result {
 public:
  // NOLINTBEGIN(google-explicit-constructor): a function returns either, as it is.
  Result(const T& value) : value_{value}, status_{Status::ok} {}
  Result(T&& value) noexcept : value_{std::move(value)}, status_{Status::ok} {}
  // `ok` becomes `wrong_result`, as there is no value: zeros must not pass for one.
  Result(Status failure) noexcept
      : status_{failure == Status::ok ? Status::wrong_result : failure} {}
  // NOLINTEND(google-explicit-constructor)
  explicit Result(detail::ToFill blank) noexcept : status_{blank.status} {}

  Result(const Result&) = default;
  Result(Result&&) noexcept = default;
  Result& operator=(const Result&) = default;
  Result& operator=(Result&&) noexcept = default;
  ~Result() {
    if constexpr (std::is_trivially_copyable_v<T>) detail::ct::wipe(value_);
  }

  [[nodiscard]] Status status() const noexcept { return status_; }
  explicit operator bool() const noexcept { return status_ == Status::ok; }

  // All of these throw Error if there is no value: a failure is never mistaken for a zero secret.
  T& operator*() { return checked(*this); }
  const T& operator*() const { return checked(*this); }
  T* operator->() { return &checked(*this); }
  const T* operator->() const { return &checked(*this); }

 private:
  static auto& checked(auto& self) {
    if (!self) throw Error{self.status_};
    return self.value_;
  }

  T value_{};
  Status status_;
};

}  // namespace gbp
