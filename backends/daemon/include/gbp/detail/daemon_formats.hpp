// The kernels that gbpd runs. A position in this list is part of the protocol, and so are the
// kernels' records and prepared keys: a new operation, or a new form of one, goes at the end.
#pragma once

#include <cstdint>

#include "gbp/ops/detail/builtin.hpp"

namespace gbp::detail::wire {

using Catalogue = ShippedOperations;

template <class K>
concept Listed = Catalogue::Apply<KernelsOf>::has<K>;

template <Listed K>
inline constexpr std::uint32_t number_of = Catalogue::Apply<KernelsOf>::index_of<K>();

}  // namespace gbp::detail::wire
