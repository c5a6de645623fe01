// ECDSA on a NIST curve (FIPS 186-5, section 6.4): the kernels that make a nonce, sign and verify.
#pragma once

#include <array>
#include <cstddef>

#include "gbp/crypto/ec/nist/ecdh.hpp"
#include "gbp/crypto/hash/sha_message.hpp"

namespace gbp::detail::nist {

// The part of a signature that needs neither the key nor the message. It is secret: a nonce and its
// signature give the key away, and so do two signatures that share a nonce.
template <class Curve>
struct alignas(16) Nonce {
  Number<Curve> r;
  Number<Curve> inverse;  // R^2 / k, as each of finish_signature's two products divides by R
};

// Turns 1/k into Nonce::inverse.
template <class Curve>
GBP_HD Number<Curve> scale_inverse(const Number<Curve>& inverse) {
  constexpr auto scale = Scalar<Curve>::constant_vartime({1}, 2 * Scalar<Curve>::radix_bits);
  return scale.times_plain(inverse);
}

// From k and k * G. Requires 0 < k < n.
template <class Curve>
GBP_HD Nonce<Curve> to_nonce(const Number<Curve>& k, const Point<Curve>& k_g) {
  using Order = typename Curve::Order;
  return {reduce_once<Order>(affine_x(k_g)), scale_inverse<Curve>(modular_inverse<Order>(k))};
}

template <class Curve>
GBP_HD Nonce<Curve> make_nonce(auto group, const BaseTable<Curve>& table, const U512& random_bits) {
  const auto k = random_scalar<Curve>(random_bits);
  return to_nonce(k, multiply_base(group, table, k));
}

// Writes r and s = (e + rd) / k, which takes two multiplications. Returns `invalid_input`, and
// writes nothing, if s is zero, or if the key or nonce is zero, as an unprepared key and wiped
// memory are.
template <class Curve>
GBP_HD Status finish_signature(const Nonce<Curve>& nonce, const Number<Curve>& key,
                               const typename Curve::Digest& digest,
                               typename Curve::Signature& signature) {
  using Order = typename Curve::Order;
  constexpr std::size_t words = limb_count<Order> / 2;
  const auto r = to_words64(nonce.r);
  const auto d = to_words64(key);
  const auto e = reverse_bytes(to_words64(digest));
  const auto s =
      montgomery_product<Order>(montgomery_product<Order>(r, d, e), to_words64(nonce.inverse));
  // No real key is zero, and r and s are about to be published.
  if ((is_zero(d) | is_zero(r) | is_zero(s)).declassify()) return Status::invalid_input;
  GBP_UNROLL_EVERYWHERE
  for (std::size_t i = 0; i < 2 * words; ++i) {
    const u64 word = reverse_bytes(i < words ? r[words - 1 - i] : s[2 * words - 1 - i]);
    __builtin_memcpy(&signature[8 * i], &word, sizeof word);
  }
  return Status::ok;
}

template <class Curve, int Lanes>
struct NonceStage {
  static constexpr int lanes = Lanes;

  GBP_HD static Status run(auto group, auto item) {
    store(group, item.out(), make_nonce(group, item.table(), expand(item.in())));
    return Status::ok;
  }
};

template <class Curve>
struct NonceKernel {
  using In = Draw;
  using Out = Nonce<Curve>;
  using Table = BaseTable<Curve>;
  using Throughput = Stages<NonceStage<Curve, 1>>;
  using Latency = Stages<NonceStage<Curve, 4>>;
};

template <class Curve>
struct SignInput {
  Draw draw;
  Number<Curve> key;
  typename Curve::Digest digest;
};

// The bits of a hedged nonce: a hash of fresh randomness, the key and the digest. If a seed comes
// twice, as on a cloned machine, the nonce repeats only when the whole signature does.
template <class Curve>
GBP_HD U512 hedged_bits(const SignInput<Curve>& in) {
  struct Message {
    U256 random;
    Number<Curve> key, digest;
  };
  using Strings = std::array<U256, sizeof(Message) / sizeof(U256)>;
  const Message message{expand(in.draw).low, in.key, __builtin_bit_cast(Number<Curve>, in.digest)};
  return sha512(__builtin_bit_cast(Strings, message));
}

template <class Curve, int Lanes>
struct SignStage {
  static constexpr int lanes = Lanes;

  GBP_HD static Status run(auto group, auto item) {
    const auto& in = item.in();
    const auto nonce = make_nonce(group, item.table(), hedged_bits(in));
    typename Curve::Signature signature{};
    const Status status = finish_signature(nonce, in.key, in.digest, signature);
    store(group, item.out(), signature);
    return status;
  }
};

template <class Curve>
struct SignKernel {
  using In = SignInput<Curve>;
  using Out = typename Curve::Signature;
  using Table = BaseTable<Curve>;
  using Throughput = Stages<SignStage<Curve, 1>>;
  using Latency = Stages<SignStage<Curve, 4>>;
};

// Whether the point's x is r modulo n, for r < n. As n < p < 2n, x must be r or r + n, and
// comparing in projective form spares an inversion.
template <class Curve>
GBP_HD ct::Mask x_matches(const Point<Curve>& point, const Number<Curve>& r) {
  auto wrapped = r;
  const auto overflows = ct::Mask::from_low_bit(add_to(wrapped, Curve::Order::value()));
  const auto x = point.x.to_plain();
  return ~is_zero(point.z) & (are_equal(x, point.z.times_plain(r)) |
                              (are_equal(x, point.z.times_plain(wrapped)) & ~overflows &
                               is_less(wrapped, Curve::Prime::value())));
}

// Verification (section 6.4.2) checks u1 * G + u2 * Q. One stage would not fit its registers, so
// the first of two leaves this for the second.
template <class Curve>
struct alignas(16) HalfVerified {
  Point<Curve> u1_g;
  Number<Curve> u2;
};

template <class Curve, int Lanes>
struct VerifyDigestStage {
  static constexpr int lanes = Lanes;

  GBP_HD static Status run(auto group, auto item) {
    using Order = typename Curve::Order;
    const auto [r, s] = read_pair(item.in().signature);
    const auto w = Scalar<Curve>::from_plain(modular_inverse<Order>(reduce_once<Order>(s)));
    store(group, item.scratch().u2, w.times_plain(r));
    const auto u1 = w.times_plain(read_number(item.in().digest));
    store(group, item.scratch().u1_g, multiply_base(group, item.table(), u1, IndexVartime{}));
    return Status::ok;
  }
};

// A signer can make the two products equal or opposite, or the first one infinity. So they are
// joined by the complete addition.
template <class Curve, int Lanes>
struct VerifyKeyStage {
  static constexpr int lanes = Lanes;

  GBP_HD static Status run(auto group, auto item) {
    const auto [key, on_curve] = decode<Curve>(item.in().public_key);
    const auto u2_q = multiply(group, item.scratch().u2, key);
    if (!on_curve) return Status::invalid_input;

    const auto sum = add(item.scratch().u1_g, u2_q);
    const auto [r, s] = read_pair(item.in().signature);
    const ct::Mask valid =
        is_valid_scalar<Curve>(r) & is_valid_scalar<Curve>(s) & x_matches(sum, r);
    return valid.declassify() ? Status::ok : Status::bad_signature;  // nothing here is secret
  }
};

template <class Curve>
struct VerifyKernel {
  using In = typename Curve::Claim;
  using Out = Nothing;
  using Table = BaseTable<Curve, public_window>;
  using Scratch = HalfVerified<Curve>;
  using Throughput = Stages<VerifyDigestStage<Curve, 1>, VerifyKeyStage<Curve, 1>>;
  using Latency = Stages<VerifyDigestStage<Curve, 4>, VerifyKeyStage<Curve, 4>>;
};

}  // namespace gbp::detail::nist
