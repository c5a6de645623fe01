#pragma once

#include <optional>

#include "gbp/base/ct.hpp"

namespace gbp::detail {

// A plain secret, each copy of which wipes itself.
template <class T>
struct Wiped {
  T value{};

  Wiped() = default;
  explicit Wiped(const T& given) noexcept : value{given} {}
  Wiped(const Wiped&) = default;
  Wiped(Wiped&&) noexcept = default;
  Wiped& operator=(const Wiped&) = default;
  Wiped& operator=(Wiped&&) noexcept = default;
  ~Wiped() { ct::wipe(value); }
};

// The same for one that may be absent.
template <class T>
struct WipedOptional : std::optional<T> {
  // NOLINTBEGIN(google-explicit-constructor): as a std::optional is made
  WipedOptional(std::nullopt_t /*none*/ = std::nullopt) noexcept {}
  WipedOptional(const T& given) noexcept : std::optional<T>{given} {}
  WipedOptional(const std::optional<T>& given) noexcept : std::optional<T>{given} {}
  // NOLINTEND(google-explicit-constructor)
  WipedOptional(const WipedOptional&) = default;
  WipedOptional(WipedOptional&&) noexcept = default;
  WipedOptional& operator=(const WipedOptional&) = default;
  WipedOptional& operator=(WipedOptional&&) noexcept = default;
  ~WipedOptional() { ct::wipe(static_cast<std::optional<T>&>(*this)); }
};

}  // namespace gbp::detail
