#pragma once

#include <stdexcept>
#include <string>
#include <system_error>
#include <type_traits>
#include <utility>

#include "gbp/base/ct.hpp"
#include "gbp/base/status.hpp"
#include "gbp/version.hpp"

template <>
struct std::is_error_code_enum<gbp::Status> : std::true_type {};

namespace gbp {

namespace detail {

// An error code is false only if its value is zero. So `ok` and `pending` change places here, and
// any other status keeps its number.
constexpr int swap_ok_and_pending(int value) noexcept {
  return value == 0 || value == 1 ? 1 - value : value;
}

// It is exported, so that all of a program's libraries use one object and their codes compare
// equal.
class GBP_EXPORT StatusCategory final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "gbp"; }
  [[nodiscard]] std::string message(int value) const override {
    return std::string{describe(status_of(value))};
  }
  [[nodiscard]] std::error_condition default_error_condition(int value) const noexcept override {
    switch (status_of(value)) {
      case Status::invalid_input: return std::errc::invalid_argument;
      case Status::too_large: return std::errc::message_size;
      case Status::queue_full: return std::errc::resource_unavailable_try_again;
      case Status::would_deadlock: return std::errc::resource_deadlock_would_occur;
      case Status::unsupported: return std::errc::not_supported;
      case Status::no_device: return std::errc::no_such_device;
      case Status::timed_out: return std::errc::timed_out;
      case Status::cancelled: return std::errc::operation_canceled;
      default: return {value, *this};
    }
  }

  static const StatusCategory& instance() noexcept {
    static constinit const StatusCategory category;
    return category;
  }

 private:
  static Status status_of(int value) noexcept {
    return static_cast<Status>(swap_ok_and_pending(value));
  }
};

}  // namespace detail

// Lets a Status convert to a std::error_code, which is false only for `ok`.
inline std::error_code make_error_code(Status status) noexcept {
  if (status == Status::ok) return {};
  return {detail::swap_ok_and_pending(static_cast<int>(status)),
          detail::StatusCategory::instance()};
}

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
