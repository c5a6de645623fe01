// The one list of built-in operations, from which the provider and the daemon derive their
// dispatchers and counters.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <type_traits>

#include "gbp/ops/ed25519.hpp"
#include "gbp/ops/kyber768.hpp"
#include "gbp/ops/mldsa.hpp"
#include "gbp/ops/mlkem.hpp"
#include "gbp/ops/p256.hpp"
#include "gbp/ops/rsa.hpp"
#include "gbp/ops/x25519.hpp"
#include "gbp/ops/x25519mlkem768.hpp"

namespace gbp::detail {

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

// Operations of one name are counted together. RSA's Sign and Verify only pad around Private
// and Public. Kyber has no place in TLS. The order is part of gbpd's protocol.
using BuiltinOperations = OperationList<
    x25519::Keygen, x25519::Derive, p256::Keygen, p256::Derive, p256::SignPrecomputedUnsafeIfCloned,
    p256::SignOnline, p256::Verify, ed25519::Keygen, ed25519::Sign, ed25519::Verify,
    rsa::Private<2048>, rsa::Private<3072>, rsa::Private<4096>, rsa::Public<2048>,
    rsa::Public<3072>, rsa::Public<4096>, mlkem::Keygen<512>, mlkem::KeygenFromSeed<512>,
    mlkem::Encaps<512>, mlkem::Decaps<512>, mlkem::DecapsExpanded<512>, mlkem::Keygen<768>,
    mlkem::KeygenFromSeed<768>, mlkem::Encaps<768>, mlkem::Decaps<768>, mlkem::DecapsExpanded<768>,
    mlkem::Keygen<1024>, mlkem::KeygenFromSeed<1024>, mlkem::Encaps<1024>, mlkem::Decaps<1024>,
    mlkem::DecapsExpanded<1024>, x25519mlkem768::Encaps, mldsa::Keygen<44>,
    mldsa::KeygenFromSeed<44>, mldsa::Sign<44>, mldsa::Verify<44>, mldsa::Keygen<65>,
    mldsa::KeygenFromSeed<65>, mldsa::Sign<65>, mldsa::Verify<65>, mldsa::Keygen<87>,
    mldsa::KeygenFromSeed<87>, mldsa::Sign<87>, mldsa::Verify<87>>;

template <class... Builtin>
using AfterKyber = OperationList<kyber768::Keygen, kyber768::KeygenFromSeed, kyber768::Encaps,
                                 kyber768::Decaps, kyber768::DecapsExpanded, Builtin...>;
// One operation for each kernel that gbpd serves, in the order that numbers them. The symmetric
// kernels are only in the library.
using ShippedOperations = BuiltinOperations::Apply<AfterKyber>;

template <class... Op>
struct KernelsOf : OperationList<KernelOf<Op>...> {
  template <class K>
  static constexpr bool has = (std::is_same_v<K, KernelOf<Op>> || ...);
};

}  // namespace gbp::detail
