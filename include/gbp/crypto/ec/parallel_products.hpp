// A round of independent field multiplications. One lane does them in turn, and four lanes do one
// each. So a formula that is written as a few such rounds serves both of a kernel's shapes.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>

#include "gbp/base/ct.hpp"
#include "gbp/base/lanes.hpp"

namespace gbp::detail {

template <class F>
struct Product {
  F left, right;

  GBP_HD Product(const F& a, const F& b) : left{a}, right{b} {}
  [[nodiscard]] GBP_HD F value() const { return inline_product(left, right); }
};

template <class F>
struct Square : Product<F> {
  GBP_HD explicit Square(const F& a) : Product<F>{a, a} {}
  [[nodiscard]] GBP_HD F value() const { return inline_square(this->left); }
};

// Returns an array with the value of each Product or Square, the same on every lane.
template <class Group, class First, class... Rest>
GBP_HD auto parallel_products(Group group, const First& first, const Rest&... rest) {
  using F = decltype(first.left);
  using Values = std::array<F, 1 + sizeof...(Rest)>;
  if constexpr (Group::width == 1) {
    return Values{first.value(), rest.value()...};
  } else {
    static_assert(sizeof...(Rest) < Group::width);
    const auto products = group.each([&](int lane) {
      Product<F> mine = first;
      int other = 0;
      ((mine = ct::select<Product<F>>(ct::Mask::from_public(lane == ++other), rest, mine)), ...);
      constexpr bool only_squares =
          std::is_same_v<First, Square<F>> && (std::is_same_v<Rest, First> && ...);
      return only_squares ? inline_square(mine.left) : mine.value();
    });
    Values values{};
    GBP_UNROLL
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = group.broadcast(products, static_cast<int>(i));
    }
    return values;
  }
}

}  // namespace gbp::detail
