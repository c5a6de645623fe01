// Checks an RSA key's numbers, and computes what the kernels need of them. The time depends on n, e
// and the lengths of the strings, and on no secret.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "gbp/crypto/rsa.hpp"
#include "gbp/ops/detail/long_number.hpp"

namespace gbp::rsa {

// Each is a big-endian number, and may have zeros in front.
struct PublicNumbers {
  std::span<const std::uint8_t> n, e;
};

// The same for a key of two primes, in the order of PKCS #1. `qinv` is 1/q modulo p.
struct PrivateNumbers {
  std::span<const std::uint8_t> n, e, p, q, dp, dq, qinv;
};

}  // namespace gbp::rsa

namespace gbp::detail::pkcs1 {

template <int Bits>
using Number = LongNumber<std::size_t{Bits} / 64>;

// For an odd m whose top bit is set. A Montgomery square doubles the exponent's excess over Bits.
template <int Bits>
void prepare_modulus(const Number<Bits>& m, PreparedModulus<Bits>& prepared) {
  constexpr int squares = 6;
  constexpr int excess = PreparedModulus<Bits>::exponent - Bits;
  static_assert(excess % (1 << squares) == 0);
  auto power = Number<Bits>{}.subtract(m);
  for (int i = 0; i < excess >> squares; ++i) power = m.modular_sum(power, power);
  for (int i = 0; i < squares; ++i) power = m.montgomery_product(power, power);
  prepared = {m.words(), power.words()};
}

template <int Bits>
bool prepare(const rsa::PublicNumbers& numbers, PublicKey<Bits>& key) {
  auto valid = ct::Mask::from_public(true);
  const auto n = Number<Bits>::read(numbers.n, valid);
  const auto e = Number<Bits>::read(numbers.e, valid);
  valid = valid & e.is_below(n) & Number<Bits>{{1}}.is_below(e);
  if (!valid.declassify()) return false;  // n and e are public
  if (!n.bit_vartime(Bits - 1) || !n.bit_vartime(0) || !e.bit_vartime(0)) return false;

  prepare_modulus<Bits>(n, key.n);
  key.e = {e.words(), Bits};
  while (!e.bit_vartime(key.e.bits - 1)) --key.e.bits;
  return true;
}

// Whether d * e = 1 modulo the prime less 1.
template <int Bits>
ct::Mask prepare_half(const Number<Bits / 2>& prime, Number<Bits / 2> d,
                      const PublicExponent<Bits>& e, typename PrivateKey<Bits>::Half& half) {
  const Number<Bits / 2> one{{1}};
  const auto order = Number<Bits / 2>{prime}.subtract(one);
  Number<Bits / 2> product;
  for (u32 bit = e.bits; bit-- != 0;) {
    product = order.modular_sum(product, product);
    if ((e.value[bit / 32] >> bit % 32 & 1) != 0) product = order.modular_sum(product, d);
  }
  const auto valid = d.is_below(order) & product.equals(one);

  prepare_modulus<Bits / 2>(prime, half.prime);
  half.exponent = d.subtract(one).words();
  return valid;
}

// Everything but that p and q are prime is checked, so a result that fails its own check is the
// device's fault and not the key's.
template <int Bits>
bool prepare(const rsa::PrivateNumbers& numbers, PrivateKey<Bits>& key) {
  if (!prepare(rsa::PublicNumbers{numbers.n, numbers.e}, key.public_key)) return false;
  auto valid = ct::Mask::from_public(true);
  const auto read = [&](auto bytes) { return Number<Bits / 2>::read(bytes, valid); };
  const auto n = Number<Bits>::read(numbers.n, valid);
  const auto p = read(numbers.p);
  const auto q = read(numbers.q);
  const auto dp = read(numbers.dp);
  const auto dq = read(numbers.dq);
  const auto qinv = read(numbers.qinv);
  const Number<Bits / 2> one{{1}};

  // If their product is n, both primes are odd and have their top bits set.
  valid = valid & p.times(q).equals(n) & qinv.is_below(p) &
          p.montgomery_product(qinv, q).equals(p.montgomery_product(one, one)) &
          prepare_half<Bits>(p, dp, key.public_key.e, key.halves[0]) &
          prepare_half<Bits>(q, dq, key.public_key.e, key.halves[1]);
  key.only_p = q.times(qinv).words();
  return valid.declassify();  // every real key is valid
}

// Between a big-endian block and a kernel's number, in either direction.
template <class To, class From>
To reversed(const From& from) {
  auto limbs = __builtin_bit_cast(std::array<u64, sizeof(From) / 8>, from);
  std::ranges::reverse(limbs);
  for (u64& limb : limbs) limb = reverse_bytes(limb);
  return __builtin_bit_cast(To, limbs);
}

template <std::size_t N>
bool is_below_vartime(const std::array<u32, N>& x, const std::array<u32, N>& n) {
  return std::lexicographical_compare(x.rbegin(), x.rend(), n.rbegin(), n.rend());
}

template <class Key>
std::span<const std::uint8_t> bytes_of(const Key& key) {
  return {reinterpret_cast<const std::uint8_t*>(&key), sizeof key};
}

}  // namespace gbp::detail::pkcs1
