// The lists of built-in operations, from which the provider and gbpd derive their dispatchers and
// counters. Their order means nothing outside one build.
#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "gbp/ops/detail/facts.hpp"
#include "gbp/ops/ed25519.hpp"
#include "gbp/ops/kyber768.hpp"
#include "gbp/ops/mldsa.hpp"
#include "gbp/ops/mlkem.hpp"
#include "gbp/ops/p256.hpp"
#include "gbp/ops/p384.hpp"
#include "gbp/ops/rsa.hpp"
#include "gbp/ops/x25519.hpp"
#include "gbp/ops/x25519mlkem768.hpp"

namespace gbp::detail {

// The operations that the provider serves. Those that share a name are counted together. RSA's Sign
// and Verify are absent because they only pad around Private and Public.
using BuiltinOperations = ServedList<
    x25519::Keygen, x25519::Derive, p256::Keygen, p256::Derive, p256::SignPrecomputedUnsafeIfCloned,
    p256::SignOnline, p256::Verify, p384::Keygen, p384::Derive, p384::SignPrecomputedUnsafeIfCloned,
    p384::SignOnline, p384::Verify, ed25519::Keygen, ed25519::Sign, ed25519::Verify,
    rsa::Private<2048>, rsa::Private<3072>, rsa::Private<4096>, rsa::Public<2048>,
    rsa::Public<3072>, rsa::Public<4096>, mlkem::Keygen<512>, mlkem::KeygenFromSeed<512>,
    mlkem::Encaps<512>, mlkem::Decaps<512>, mlkem::DecapsExpanded<512>, mlkem::Keygen<768>,
    mlkem::KeygenFromSeed<768>, mlkem::Encaps<768>, mlkem::Decaps<768>, mlkem::DecapsExpanded<768>,
    mlkem::Keygen<1024>, mlkem::KeygenFromSeed<1024>, mlkem::Encaps<1024>, mlkem::Decaps<1024>,
    mlkem::DecapsExpanded<1024>, x25519mlkem768::Encaps, mldsa::Keygen<44>,
    mldsa::KeygenFromSeed<44>, mldsa::Sign<44>, mldsa::Verify<44>, mldsa::Keygen<65>,
    mldsa::KeygenFromSeed<65>, mldsa::Sign<65>, mldsa::Verify<65>, mldsa::Keygen<87>,
    mldsa::KeygenFromSeed<87>, mldsa::Sign<87>, mldsa::Verify<87>>;

// About how long OpenSSL takes over the operation of that name, if the provider has one.
constexpr std::optional<std::chrono::microseconds> cpu_cost_of(std::string_view name) noexcept {
  for (std::size_t i = 0; i < BuiltinOperations::names.size(); ++i) {
    if (BuiltinOperations::names[i] == name) return BuiltinOperations::facts[i].cpu_cost;
  }
  return std::nullopt;
}

template <class... Builtin>
using AndKyber = ServedList<Builtin..., kyber768::Keygen, kyber768::KeygenFromSeed,
                            kyber768::Encaps, kyber768::Decaps, kyber768::DecapsExpanded>;
// One operation for each kernel that gbpd serves: the provider's, and Kyber's, which TLS does not
// use. The symmetric kernels are only in the library.
using ShippedOperations = BuiltinOperations::Apply<AndKyber>;
static_assert(!ShippedOperations::facts.empty());  // instantiates the list, and so checks it

}  // namespace gbp::detail
