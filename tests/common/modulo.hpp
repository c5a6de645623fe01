#pragma once

#include <openssl/bn.h>

#include "gbp/crypto/bn/uint.hpp"
#include "support/handles.hpp"

namespace gbp::test {

using Number = support::Handle<BIGNUM, BN_free>;

inline Number to_number(const detail::U256& limbs) {
  return Number{BN_lebin2bn(reinterpret_cast<const unsigned char*>(limbs.data()), 32, nullptr)};
}

inline detail::U256 to_limbs(const BIGNUM* number) {
  detail::U256 limbs{};
  support::require(BN_bn2lebinpad(number, reinterpret_cast<unsigned char*>(limbs.data()), 32) == 32,
                   "too large");
  return limbs;
}

// OpenSSL's arithmetic modulo a prime, on any 256-bit values.
struct Modulo {
  using U256 = detail::U256;
  U256 prime;

  [[nodiscard]] U256 add(const U256& a, const U256& b) const { return apply(BN_mod_add, a, b); }
  [[nodiscard]] U256 subtract(const U256& a, const U256& b) const {
    return apply(BN_mod_sub, a, b);
  }
  [[nodiscard]] U256 multiply(const U256& a, const U256& b) const {
    return apply(BN_mod_mul, a, b);
  }
  [[nodiscard]] U256 reduce(const U256& a) const { return add(a, {}); }
  // 0 for 0.
  [[nodiscard]] U256 invert(const U256& a) const { return apply(BN_mod_exp, a, subtract({}, {2})); }

 private:
  [[nodiscard]] U256 apply(decltype(&BN_mod_add) operation, const U256& a, const U256& b) const {
    const support::Handle<BN_CTX, BN_CTX_free> context{BN_CTX_new()};
    const Number result{BN_new()};
    support::require(operation(result.get(), to_number(a).get(), to_number(b).get(),
                               to_number(prime).get(), context.get()) == 1,
                     "big-number arithmetic failed");
    return to_limbs(result.get());
  }
};

}  // namespace gbp::test
