#pragma once

#include "gbp/base/ct.hpp"

namespace gbp::detail {

// A plain secret, each copy of which wipes itself.
template <class T>
struct Wiped {
  T value{};

  Wiped() = default;
  Wiped(const Wiped&) = default;
  Wiped(Wiped&&) noexcept = default;
  Wiped& operator=(const Wiped&) = default;
  Wiped& operator=(Wiped&&) noexcept = default;
  ~Wiped() { ct::wipe(value); }
};

}  // namespace gbp::detail
