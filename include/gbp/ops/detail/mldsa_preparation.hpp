// What the host computes once for an ML-DSA private key, in constant time and on a small stack.
#pragma once

#include "gbp/crypto/lattice/mldsa/keygen.hpp"
#include "gbp/crypto/lattice/mldsa/sign.hpp"

namespace gbp::detail::fips204 {

// The working memory for preparing one key. Its owner wipes it, and keeps it on the heap, because
// it is too large for a stack.
template <class P>
class Preparation {
 public:
  // Prepares the key of a seed. Returns true, as every seed is valid.
  bool run(const PrivateKey<P>& seed, PreparedKey<P>& prepared) noexcept {
    expand_seed(lane_, seed, key_);
    for (unsigned i = 0; i < P::l + P::k; ++i) sample_secret(key_, i);
    encode_secrets(lane_, key_);
    finish(prepared);
    return true;
  }

  // Prepares an expanded key. Returns false unless s1 and s2 are in range, and t0 and the hash are
  // those that follow from them. Whether a key is valid is not secret.
  bool run(const ExpandedKey<P>& given, PreparedKey<P>& prepared) noexcept {
    copy_bytes<sizeof given>(lane_, &key_.parts, &given);
    SizeCheck<OneLane> check{lane_};
    for (unsigned i = 0; i < P::l + P::k; ++i) {
      check.add(read_secret(lane_, key_.parts, i), P::eta + 1);
    }
    finish(prepared);
    const auto* const made = reinterpret_cast<const u8*>(&key_.parts);
    return (check.all_below() & are_equal<sizeof given>(lane_, made, given.data())).declassify();
  }

  // The key that run() has prepared.
  [[nodiscard]] const NewKey<P>& key() const noexcept { return key_; }

 private:
  using OneLane = LoopGroup<1>;

  void finish(PreparedKey<P>& prepared) noexcept {
    for (unsigned entry = 0; entry < P::k * P::l; ++entry) {
      sample_matrix_vartime<P>(prepared.matrix, key_.parts.rho.data(), entry);
    }
    derive_t(lane_, prepared.matrix, key_);
    fips202::hash<H>(lane_, key_.parts.hash, key_.public_key);

    transform_into(lane_, prepared.s,
                   [&](unsigned i) { return read_secret(lane_, key_.parts, i); });
    transform_into(lane_, prepared.t0, [&](unsigned i) {
      return read_signed<t0_bits, t0_top>(lane_, element<t0_bits>(key_.parts.t0, i));
    });
    prepared.signing_seed = key_.parts.signing_seed;
    prepared.hash = key_.parts.hash;
  }

  OneLane lane_{};
  NewKey<P> key_{};
};

}  // namespace gbp::detail::fips204
