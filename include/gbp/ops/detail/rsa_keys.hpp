// RSA keys, checked and prepared once for any number of requests. The time of that depends on n, e
// and the lengths of the strings, and on no secret.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <span>
#include <utility>

#include "gbp/crypto/rsa/rsa.hpp"
#include "gbp/detail/os/destroyed_once.hpp"
#include "gbp/detail/os/wipe_stack.hpp"
#include "gbp/detail/os/wiped.hpp"
#include "gbp/ops/detail/key_access.hpp"
#include "gbp/ops/detail/long_number.hpp"
#include "gbp/result.hpp"

namespace gbp::rsa {

// The numbers of a public key. Each is big-endian, and may have leading zeros.
struct PublicNumbers {
  std::span<const std::uint8_t> n, e;
};

// The numbers of a private key with two primes, in the order of PKCS #1. `qinv` is 1/q modulo p.
struct PrivateNumbers {
  std::span<const std::uint8_t> n, e, p, q, dp, dq, qinv;
};

}  // namespace gbp::rsa

namespace gbp::detail::pkcs1 {

template <int Bits>
using Number = LongNumber<std::size_t{Bits} / 64>;

template <int Bits>
inline constexpr Number<Bits> one{{1}};

// The steps below are kept out of line, so that their frames do not add up.

// Computes the power of two that the kernels need modulo m, which must be odd and have its top bit
// set. It starts from 2^Bits, doubles that a few times, and then takes Montgomery squares, each of
// which doubles the exponent's excess over Bits.
template <int Bits>
[[gnu::noinline]] void prepare_modulus(const Number<Bits>& m, PreparedModulus<Bits>& prepared) {
  constexpr int squares = 6;
  constexpr int excess = PreparedModulus<Bits>::exponent - Bits;
  static_assert(excess % (1 << squares) == 0);
  Number<Bits> power;
  power.subtract(m);
  for (int i = 0; i < excess >> squares; ++i) power.add(power, m);
  for (int i = 0; i < squares; ++i) power.multiply(power, m);
  m.write(prepared.value);
  power.write(prepared.power);
}

template <int Bits>
[[gnu::noinline]] bool prepare(const rsa::PublicNumbers& numbers, PublicKey<Bits>& key) {
  auto valid = ct::Mask::from_public(true);
  const auto n = Number<Bits>::read(numbers.n, valid);
  const auto e = Number<Bits>::read(numbers.e, valid);
  valid = valid & e.is_below(n) & one<Bits>.is_below(e);
  if (!valid.declassify()) return false;  // n and e are public
  if (!n.bit_vartime(Bits - 1) || !n.bit_vartime(0) || !e.bit_vartime(0)) return false;

  prepare_modulus<Bits>(n, key.n);
  e.write(key.e.value);
  key.e.bits = Bits;
  while (!e.bit_vartime(key.e.bits - 1)) --key.e.bits;
  return true;
}

// Prepares the half of the key for one prime. Returns whether d * e = 1 modulo (prime - 1).
template <int Bits>
[[gnu::noinline]] ct::Mask prepare_half(const Number<Bits / 2>& prime,
                                        std::span<const std::uint8_t> exponent,
                                        const PublicExponent<Bits>& e,
                                        typename PrivateKey<Bits>::Half& half) {
  auto valid = ct::Mask::from_public(true);
  auto d = Number<Bits / 2>::read(exponent, valid);
  auto order = prime;
  order.subtract(one<Bits / 2>);
  Number<Bits / 2> product;
  for (u32 bit = e.bits; bit-- != 0;) {
    product.add(product, order);
    if ((e.value[bit / 32] >> bit % 32 & 1) != 0) product.add(d, order);
  }
  valid = valid & d.is_below(order) & product.equals(one<Bits / 2>);

  prepare_modulus<Bits / 2>(prime, half.prime);
  d.subtract(one<Bits / 2>);
  d.write(half.exponent);
  return valid;
}

// Prepares the coefficient that recombines the halves. Returns whether qinv * q = 1 modulo p, and p
// * q = n, which also makes both primes odd with their top bits set.
template <int Bits>
[[gnu::noinline]] ct::Mask prepare_join(const Number<Bits / 2>& p, const Number<Bits / 2>& q,
                                        const rsa::PrivateNumbers& numbers, Natural<Bits>& only_p) {
  auto valid = ct::Mask::from_public(true);
  const auto n = Number<Bits>::read(numbers.n, valid);
  auto qinv = Number<Bits / 2>::read(numbers.qinv, valid);
  valid = valid & p.times(q).equals(n) & qinv.is_below(p);
  q.times(qinv).write(only_p);

  auto expected = one<Bits / 2>;
  expected.multiply(expected, p);
  qinv.multiply(q, p);
  return valid & qinv.equals(expected);
}

// Checks everything except that p and q are prime. So with a true key, a result that fails its
// check is the device's fault.
template <int Bits>
bool prepare(const rsa::PrivateNumbers& numbers, PrivateKey<Bits>& key) {
  if (!prepare(rsa::PublicNumbers{numbers.n, numbers.e}, key.public_key)) return false;
  auto valid = ct::Mask::from_public(true);
  const auto p = Number<Bits / 2>::read(numbers.p, valid);
  const auto q = Number<Bits / 2>::read(numbers.q, valid);
  valid = valid & prepare_half<Bits>(p, numbers.dp, key.public_key.e, key.halves[0]) &
          prepare_half<Bits>(q, numbers.dq, key.public_key.e, key.halves[1]) &
          prepare_join<Bits>(p, q, numbers, key.only_p);
  return valid.declassify();  // every real key is valid
}

// Converts between a big-endian block and a kernel's little-endian number, in either direction.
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

// The supported lengths of a modulus, in bits.
template <int Bits>
concept Size = Bits == 2048 || Bits == 3072 || Bits == 4096;

}  // namespace gbp::detail::pkcs1

namespace gbp::rsa {

template <int Bits>
  requires detail::pkcs1::Size<Bits>
class SigningKey;

// A prepared public key. Copies are cheap, and their requests share one copy of the numbers in a
// batch.
template <int Bits>
  requires detail::pkcs1::Size<Bits>
class VerifyingKey {
 public:
  // Holds no key: a request with it is `invalid_input`.
  VerifyingKey() = default;

  // The result is `invalid_input` unless n is odd and has `Bits` bits, and e is odd and 3 <= e < n.
  // A batch takes as long as its longest e needs, so limit the length of an e that a peer chose.
  static Result<VerifyingKey> prepare(const PublicNumbers& numbers) noexcept try {
    auto key = std::make_shared<Prepared>();
    if (!detail::pkcs1::prepare(numbers, *key)) return Status::invalid_input;
    return VerifyingKey{std::move(key)};
  } catch (const std::bad_alloc&) {
    return Status::no_resources;
  }

 private:
  friend class SigningKey<Bits>;
  friend struct detail::KeyAccess;
  using Prepared = detail::pkcs1::PublicKey<Bits>;

  explicit VerifyingKey(std::shared_ptr<const Prepared> key) noexcept : prepared_{std::move(key)} {}

  detail::DestroyedOnce<std::shared_ptr<const Prepared>> prepared_;
};

// A prepared private key. Copies are cheap, and the key is wiped when the last is destroyed. It
// holds no blinding state, so threads and forked children may share it.
template <int Bits>
  requires detail::pkcs1::Size<Bits>
class SigningKey {
 public:
  // Holds no key: a request with it is `invalid_input`.
  SigningKey() = default;

  // The result is `invalid_input` unless n and e make a VerifyingKey, p and q have `Bits` / 2 bits
  // each, in either order, and the other numbers are reduced and agree with them. Primality is not
  // tested: if p or q is composite, requests fail the check of their result. The key is stored in
  // memory from `allocator`.
  template <class Allocator = std::allocator<std::byte>>
  static Result<SigningKey> prepare(const PrivateNumbers& numbers,
                                    const Allocator& allocator = {}) noexcept try {
    const auto key = std::allocate_shared<detail::Wiped<Prepared>>(allocator);
    bool valid = false;
    detail::with_stack_wipe<stack_depth>(
        [&] { valid = detail::pkcs1::prepare(numbers, key->value); });
    if (!valid) return Status::invalid_input;
    return SigningKey{{key, &key->value}};
  } catch (const std::bad_alloc&) {
    return Status::no_resources;
  }

  // Throws std::bad_alloc.
  [[nodiscard]] VerifyingKey<Bits> verifying_key() const {
    if (!prepared_.get()) return {};
    return VerifyingKey<Bits>{
        std::make_shared<detail::pkcs1::PublicKey<Bits>>(prepared_.get()->public_key)};
  }

  // The same, by the name that every signing key has.
  [[nodiscard]] VerifyingKey<Bits> public_key() const { return verifying_key(); }

 private:
  friend struct detail::KeyAccess;
  using Prepared = detail::pkcs1::PrivateKey<Bits>;
  static constexpr std::size_t stack_depth = 5120;  // an asynchronous job has 32 KiB in all

  explicit SigningKey(std::shared_ptr<const Prepared> key) noexcept : prepared_{std::move(key)} {}

  detail::DestroyedOnce<std::shared_ptr<const Prepared>> prepared_;
};

}  // namespace gbp::rsa
