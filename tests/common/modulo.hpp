// OpenSSL's big numbers, as a reference for gbp's fixed-size ones.
#pragma once

#include <openssl/bn.h>

#include "gbp/crypto/bn/uint.hpp"
#include "support/handles.hpp"

namespace gbp::test {

using Number = support::Handle<BIGNUM, BN_free>;

template <std::size_t N>
Number to_number(const detail::UInt<N>& limbs) {
  return Number{BN_lebin2bn(reinterpret_cast<const unsigned char*>(limbs.data()), 4 * N, nullptr)};
}

template <std::size_t N = 8>
detail::UInt<N> to_limbs(const BIGNUM* number) {
  detail::UInt<N> limbs{};
  support::require(
      BN_bn2lebinpad(number, reinterpret_cast<unsigned char*>(limbs.data()), 4 * N) == 4 * N,
      "too large");
  return limbs;
}

// OpenSSL's arithmetic modulo a prime, on any values of N limbs.
template <std::size_t N>
struct Modulo {
  using Limbs = detail::UInt<N>;
  Limbs prime;

  [[nodiscard]] Limbs add(const Limbs& a, const Limbs& b) const { return apply(BN_mod_add, a, b); }
  [[nodiscard]] Limbs subtract(const Limbs& a, const Limbs& b) const {
    return apply(BN_mod_sub, a, b);
  }
  [[nodiscard]] Limbs multiply(const Limbs& a, const Limbs& b) const {
    return apply(BN_mod_mul, a, b);
  }
  [[nodiscard]] Limbs reduce(const Limbs& a) const { return add(a, {}); }
  // 0 for 0.
  [[nodiscard]] Limbs invert(const Limbs& a) const {
    return apply(BN_mod_exp, a, subtract({}, {2}));
  }

 private:
  [[nodiscard]] Limbs apply(decltype(&BN_mod_add) operation, const Limbs& a, const Limbs& b) const {
    const support::Handle<BN_CTX, BN_CTX_free> context{BN_CTX_new()};
    const Number result{BN_new()};
    support::require(operation(result.get(), to_number(a).get(), to_number(b).get(),
                               to_number(prime).get(), context.get()) == 1,
                     "big-number arithmetic failed");
    return to_limbs<N>(result.get());
  }
};
template <std::size_t N>
Modulo(detail::UInt<N>) -> Modulo<N>;

}  // namespace gbp::test
