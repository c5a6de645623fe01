// What RSA's private operation does before and after its two exponentiations.
//
// It is blinded by a fresh r for every item. As e * d = 1,
//
//   x^d = (x * r^e)^(d - 1) * x * r^(e - 1),
//
// so the pair (r^e, r^(e - 1)) needs no inversion, and is cheap enough never to be kept. The primes
// meet only x * r^e, which tells nothing of x.
#pragma once

#include <array>
#include <cstddef>

#include "gbp/crypto/random/chacha20.hpp"
#include "gbp/crypto/rsa/records.hpp"

namespace gbp::detail::pkcs1 {

// One item's numbers modulo n, which have the LaneLayout S.
template <class S>
struct BlindedItem : PublicWorkspace<S> {
  static constexpr int bits = S::bits;

  LaneBigInt<S> unblinder;  // x * r^(e - 1)
  Natural<bits> blinded;    // x * r^e
  Natural<bits> result;

  template <class Group>
  GBP_HD void blind(Group group, const PrivateInput<bits>& in, const PublicKey<bits>& key) {
    const LaneModulus<S, Group> modulus{group, key.n, this->n};
    modulus.load_r_squared(this->r_squared, key.n, this->spare);
    for_each_index(group, bits / 512, [&](std::size_t block) {
      const U512 random = expand(in.blinding, static_cast<u32>(block));
      GBP_UNROLL
      for (std::size_t i = 0; i < 8; ++i) {
        result[16 * block + i] = random.low[i];
        result[16 * block + 8 + i] = random.high[i];
      }
    });
    modulus.load(this->a, result);  // r, which is as random in Montgomery form as out of it
    modulus.load(this->b, result);
    modulus.load(unblinder, in.x);
    multiply_by_power_minus_one_vartime(modulus, unblinder, this->b, key.e, this->spare);
    modulus.multiply(this->a, this->a, unblinder);
    modulus.store(blinded, this->a);
  }

  // Makes `result` from the powers modulo p and q, which need not be reduced, and checks it with e.
  // A result that is wrong modulo just one prime would reveal the other.
  template <class Group>
  [[nodiscard]] GBP_HD bool finish(Group group, const PrivateInput<bits>& in,
                                   const PrivateKey<bits>& key, const auto& z_p, const auto& z_q) {
    const LaneModulus<S, Group> modulus{group, key.public_key.n, this->n};
    auto& sum = this->a;
    const auto scale_by = [&](const LaneBigInt<S>& factor) {
      modulus.multiply(sum, sum, this->r_squared);
      modulus.multiply(sum, sum, factor);
    };
    // (z_q + (z_p - z_q) * only_p) * unblinder, whichever prime is the larger.
    modulus.load(sum, z_p);
    modulus.load(this->b, z_q);
    modulus.subtract(sum, sum, this->b);
    modulus.load(this->spare, key.only_p);
    scale_by(this->spare);
    modulus.add(sum, sum, this->b);
    scale_by(unblinder);
    modulus.store(result, sum);

    this->raise(modulus, result, key.public_key.e);
    const auto lane_differs = [&](int lane) {
      u32 difference = 0;
      for (auto i = static_cast<std::size_t>(lane); i < in.x.size(); i += Group::width) {
        difference |= this->power[i] ^ in.x[i];
      }
      return !ct::Mask::is_zero(difference).declassify();  // only a fault makes it differ
    };
    return group.ballot(lane_differs) == 0;
  }
};

// The numbers that reduce others modulo one prime. They have the LaneLayout S.
template <class S>
struct PrimeWorkspace {
  LaneBigInt<S> prime, r_squared, spare;

  template <class Group>
  GBP_HD LaneModulus<S, Group> load(Group group, const PreparedModulus<S::bits>& prepared) {
    const LaneModulus<S, Group> modulus{group, prepared, prime};
    modulus.load_r_squared(r_squared, prepared, spare);
    return modulus;
  }

  // Sets x to a number of twice the prime's length, in Montgomery form.
  GBP_HD void reduce(const auto& modulus, LaneBigInt<S>& x, const Natural<2 * S::bits>& wide) {
    constexpr u32 half_words = S::bits / 32;
    modulus.load(x, &wide[half_words], half_words);
    modulus.multiply(x, x, r_squared);
    modulus.load_power_of_two(spare, S::bits);
    modulus.multiply(x, x, spare);
    modulus.load(spare, wide.data(), half_words);
    modulus.add(x, x, spare);
    modulus.multiply(x, x, r_squared);
  }
};

}  // namespace gbp::detail::pkcs1
