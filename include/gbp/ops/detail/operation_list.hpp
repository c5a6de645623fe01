// Lists of operations, as types.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "gbp/concepts.hpp"
#include "gbp/ops/detail/facts.hpp"

namespace gbp::detail {

// Apply<C> is C<Op...>, which lets another template expand the list.
template <class... Op>
struct OperationList {
  static constexpr std::array<std::string_view, sizeof...(Op)> names{Op::name...};

  template <class Wanted>
  static consteval std::size_t index_of() {
    constexpr std::array matches{std::is_same_v<Wanted, Op>...};
    std::size_t index = 0;
    while (!matches.at(index)) ++index;
    return index;
  }

  template <template <class...> class Container>
  using Apply = Container<Op...>;
};

// A list of operations that the provider or gbpd serves, each of which must have its Facts.
template <class... Op>
struct ServedList : OperationList<Op...> {
  static constexpr std::array<Facts, sizeof...(Op)> facts{Op::facts...};

  static constexpr auto count_of = [](std::uint32_t id) {
    return std::ranges::count(facts, id, [](const Facts& of) { return of.wire.id; });
  };
  static_assert((... && (count_of(Op::facts.wire.id) == 1)), "two operations have one wire id");
};

// The list of the kernels of some operations.
template <class... Op>
struct KernelsOf : OperationList<KernelOf<Op>...> {
  template <class K>
  static constexpr bool has = (std::is_same_v<K, KernelOf<Op>> || ...);
};

}  // namespace gbp::detail
