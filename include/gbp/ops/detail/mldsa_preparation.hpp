// What the host computes once for an ML-DSA private key, in constant time and on a small stack.
#pragma once

#include "gbp/crypto/lattice/mldsa/keygen.hpp"
#include "gbp/crypto/lattice/mldsa/sign.hpp"

namespace gbp::detail::fips204 {

// It holds secrets, and is too large for a stack.
template <class P>
class Preparation {
 public:
  // Always true.
  bool run(const PrivateKey<P>& seed, PreparedKey<P>& prepared) noexcept {
    expand_seed(alone_, seed, key_);
    for (unsigned i = 0; i < P::l + P::k; ++i) sample_secret(key_, i);
    encode_secrets(alone_, key_);
    finish(prepared);
    return true;
  }

  // False unless s1 and s2 are in range, and t0 and the hash are what follows from them. Whether a
  // key is valid is not secret.
  bool run(const ExpandedKey<P>& given, PreparedKey<P>& prepared) noexcept {
    copy_bytes<sizeof given>(alone_, &key_.parts, &given);
    SizeCheck<Alone> check{alone_};
    for (unsigned i = 0; i < P::l + P::k; ++i) {
      check.add(read_secret(alone_, key_.parts, i), P::eta + 1);
    }
    finish(prepared);
    const auto* const made = reinterpret_cast<const u8*>(&key_.parts);
    return (check.all_below() & are_equal<sizeof given>(alone_, made, given.data())).declassify();
  }

  // After either.
  [[nodiscard]] const NewKey<P>& key() const noexcept { return key_; }

 private:
  using Alone = LoopGroup<1>;

  void finish(PreparedKey<P>& prepared) noexcept {
    for (unsigned entry = 0; entry < P::k * P::l; ++entry) {
      sample_matrix_vartime<P>(prepared.matrix, key_.parts.rho.data(), entry);
    }
    derive_t(alone_, prepared.matrix, key_);
    fips202::hash<H>(alone_, key_.parts.hash, key_.public_key);

    transform_into(alone_, prepared.s,
                   [&](unsigned i) { return read_secret(alone_, key_.parts, i); });
    transform_into(alone_, prepared.t0, [&](unsigned i) {
      return read_signed<t0_bits, t0_top>(alone_, element<t0_bits>(key_.parts.t0, i));
    });
    prepared.signing_seed = key_.parts.signing_seed;
    prepared.hash = key_.parts.hash;
  }

  Alone alone_{};
  NewKey<P> key_{};
};

}  // namespace gbp::detail::fips204
