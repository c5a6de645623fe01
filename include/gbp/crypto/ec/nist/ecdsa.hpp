// ECDSA on P-256 (FIPS 186-5, section 6.4): its byte strings and its three kernels.
#pragma once

#include <cstddef>

#include "gbp/crypto/ec/nist/ecdh.hpp"
#include "gbp/crypto/hash/sha512.hpp"

namespace gbp::p256 {

using Digest = Bytes<32, struct P256Digest>;
using Signature = Bytes<64, struct P256Signature>;  // r, then s

// That the key's owner signed the digest.
struct Claim {
  PublicKey public_key;
  Signature signature;
  Digest digest;
};

}  // namespace gbp::p256

namespace gbp::detail::nistp256 {

// The part of a signature that needs neither the key nor the message. Secret: with the signature,
// it gives the key away, and so do two signatures that share it.
struct alignas(16) Nonce {
  U256 r;
  U256 inverse;  // 2^512 / k, as each of the two multiplications divides by 2^256
};

// Requires 0 < k < n.
GBP_HD Nonce to_nonce(const U256& k, const Point& k_g) {
  constexpr Scalar scale = Scalar::constant_vartime({1}, 512);
  return {reduce_once<Order>(affine_x(k_g)), scale.times_plain(modular_inverse<Order>(k))};
}

GBP_HD Nonce make_nonce(auto group, const BaseTable& table, const U512& random_bits) {
  const U256 k = random_scalar(random_bits);
  return to_nonce(k, multiply_base(group, table, k));
}

// s = (e + rd) / k: two multiplications. `invalid_input`, and no signature, for a key or nonce that
// is zero, as an unprepared key and wiped memory are, and for the one digest in 2^256 that makes s
// zero.
GBP_HD Status finish_signature(const Nonce& nonce, const U256& key, const p256::Digest& digest,
                               p256::Signature& signature) {
  const Quad r = to_quad(nonce.r);
  const Quad d = to_quad(key);
  const Quad e = reverse_bytes(to_quad(digest));
  const Quad s =
      montgomery_product<Order>(montgomery_product<Order>(r, d, e), to_quad(nonce.inverse));
  // No real key is zero, and r and s are about to be published.
  if ((is_zero(d) | is_zero(r) | is_zero(s)).declassify()) return Status::invalid_input;
  GBP_UNROLL_EVERYWHERE
  for (std::size_t i = 0; i < 8; ++i) {
    const u64 word = reverse_bytes(i < 4 ? r[3 - i] : s[7 - i]);
    __builtin_memcpy(&signature[8 * i], &word, sizeof word);
  }
  return Status::ok;
}

template <int Lanes>
struct NonceStage {
  static constexpr int lanes = Lanes;

  GBP_HD static Status run(auto group, auto item) {
    store(group, item.out(), make_nonce(group, item.table(), expand(item.in())));
    return Status::ok;
  }
};

struct NonceKernel {
  using In = Draw;
  using Out = Nonce;
  using Table = BaseTable;
  using Throughput = Stages<NonceStage<1>>;
  using Latency = Stages<NonceStage<4>>;
};

// The nonce depends on the key and the digest too, so a seed that comes twice, as on a cloned
// machine, repeats a whole signature or nothing.
GBP_HD U512 hedged_bits(const auto& in) {
  return sha512<3>({expand(in.draw).low, in.key, to_limbs(in.digest)});
}

template <int Lanes>
struct SignStage {
  static constexpr int lanes = Lanes;

  GBP_HD static Status run(auto group, auto item) {
    const auto& in = item.in();
    const Nonce nonce = make_nonce(group, item.table(), hedged_bits(in));
    p256::Signature signature{};
    const Status status = finish_signature(nonce, in.key, in.digest, signature);
    store(group, item.out(), signature);
    return status;
  }
};

struct SignKernel {
  struct In {
    Draw draw;
    U256 key;
    p256::Digest digest;
  };
  using Out = p256::Signature;
  using Table = BaseTable;
  using Throughput = Stages<SignStage<1>>;
  using Latency = Stages<SignStage<4>>;
};

// Whether x mod n is r, for r < n, without an inversion. As p < 2n, x is r or r + n.
GBP_HD ct::Mask has_abscissa(const Point& point, const U256& r) {
  U256 wrapped = r;
  const auto overflows = ct::Mask::from_low_bit(add_to(wrapped, Order::value()));
  const U256 x = point.x.to_plain();
  return ~is_zero(point.z) &
         (are_equal(x, point.z.times_plain(r)) | (are_equal(x, point.z.times_plain(wrapped)) &
                                                  ~overflows & is_less(wrapped, Prime::value())));
}

// Section 6.4.2 is in two stages, as one would not fit its registers.
struct alignas(16) HalfVerified {
  Point u1_g;
  U256 u2;
};

template <int Lanes>
struct VerifyDigestStage {
  static constexpr int lanes = Lanes;

  GBP_HD static Status run(auto group, auto item) {
    const auto [r, s] = read_pair(item.in().signature);
    const Scalar w = Scalar::from_plain(modular_inverse<Order>(reduce_once<Order>(s)));
    store(group, item.scratch().u2, w.times_plain(r));
    const U256 u1 = w.times_plain(read_number(item.in().digest));
    store(group, item.scratch().u1_g, multiply_base(group, item.table(), u1, IndexVartime{}));
    return Status::ok;
  }
};

// A signer can make the two products equal or opposite, and the first one infinity. The addition
// that joins them is complete.
template <int Lanes>
struct VerifyKeyStage {
  static constexpr int lanes = Lanes;

  GBP_HD static Status run(auto group, auto item) {
    const auto [key, on_curve] = decode(item.in().public_key);
    const Point u2_q = multiply(group, item.scratch().u2, key);
    if (!on_curve) return Status::invalid_input;

    const Point sum = add(item.scratch().u1_g, u2_q);
    const auto [r, s] = read_pair(item.in().signature);
    const ct::Mask valid = is_proper_scalar(r) & is_proper_scalar(s) & has_abscissa(sum, r);
    return valid.declassify() ? Status::ok : Status::bad_signature;  // nothing here is secret
  }
};

struct VerifyKernel {
  using In = p256::Claim;
  using Out = Nothing;
  using Table = BaseMultiples<public_window>;
  using Scratch = HalfVerified;
  using Throughput = Stages<VerifyDigestStage<1>, VerifyKeyStage<1>>;
  using Latency = Stages<VerifyDigestStage<4>, VerifyKeyStage<4>>;
};

}  // namespace gbp::detail::nistp256
