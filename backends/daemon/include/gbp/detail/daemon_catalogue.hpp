// The kernels that gbpd runs. A position in this list is part of the protocol, and so are the
// kernels' records: new operations go at the end.
#pragma once

#include <cstdint>
#include <type_traits>

#include "gbp/ops/builtin.hpp"
#include "gbp/ops/kyber768.hpp"

namespace gbp::detail::wire {

template <class... Builtin>
using AfterKyber = OperationList<kyber768::Keygen, kyber768::KeygenFromSeed, kyber768::Encaps,
                                 kyber768::Decaps, kyber768::DecapsExpanded, Builtin...>;
using Catalogue = BuiltinOperations::Apply<AfterKyber>;

template <class... Op>
struct KernelsOf : OperationList<KernelOf<Op>...> {
  template <class K>
  static constexpr bool has = (std::is_same_v<K, KernelOf<Op>> || ...);
};

template <class K>
concept Listed = Catalogue::Apply<KernelsOf>::has<K>;

template <Listed K>
inline constexpr std::uint32_t number_of = Catalogue::Apply<KernelsOf>::index_of<K>();

}  // namespace gbp::detail::wire
