// Keys on a NIST curve: their byte strings, and the kernels for key generation and ECDH
// (SP 800-56A).
#pragma once

#include <array>
#include <cstddef>

#include "gbp/base/kernel.hpp"
#include "gbp/crypto/ec/nist/curve.hpp"
#include "gbp/crypto/random/chacha20.hpp"

namespace gbp::detail::nist {

// These four convert big-endian strings that hold one number, or two of equal size.
template <class String>
GBP_HD auto read_number(const String& bytes) {
  return reverse_bytes(__builtin_bit_cast(UInt<sizeof(String) / 4>, bytes));
}
template <class String>
GBP_HD String write_number(const UInt<sizeof(String) / 4>& number) {
  return to_bytes<String>(reverse_bytes(number));
}
template <class String, std::size_t N = sizeof(String) / 8>
GBP_HD std::array<UInt<N>, 2> read_pair(const String& bytes) {
  const auto [first, second] = __builtin_bit_cast(DoubleUInt<N>, bytes);
  return {reverse_bytes(first), reverse_bytes(second)};
}
template <class String, std::size_t N = sizeof(String) / 8>
GBP_HD String write_pair(const UInt<N>& first, const UInt<N>& second) {
  return to_bytes<String>(DoubleUInt<N>{reverse_bytes(first), reverse_bytes(second)});
}

template <class Curve>
struct Decoded {
  Affine<Curve> point;
  bool on_curve;  // a public key needs no other validation, because the cofactor is 1
};

template <class Curve>
GBP_HD Decoded<Curve> decode(const typename Curve::PublicKey& key) {
  using Prime = typename Curve::Prime;
  const auto [x, y] = read_pair(key);
  const Affine<Curve> point{Fe<Curve>::from_plain(x), Fe<Curve>::from_plain(y)};
  const ct::Mask valid =
      is_less(x, Prime::value()) & is_less(y, Prime::value()) & satisfies_equation(point);
  return {point, valid.declassify()};  // a public key is public
}

template <class Curve>
GBP_HD typename Curve::PublicKey encode(const Point<Curve>& point) {
  const auto [x, y] = to_affine(point);
  return write_pair<typename Curve::PublicKey>(x.to_plain(), y.to_plain());
}

// A scalar in [1, n), by reducing 512 random bits. Its bias is below 2^-255 for P-256, and below
// 2^-127 for any curve here. Rejecting candidates instead would fail one P-256 item in 2^32.
template <class Curve>
GBP_HD Number<Curve> random_scalar(const U512& bits) {
  constexpr std::size_t n = limb_count<typename Curve::Order>;
  static_assert(8 <= n && n <= 12);
  DoubleUInt<n> wide{};
  __builtin_memcpy(&wide, &bits, sizeof bits);
  Number<Curve> k = reduce_wide<typename Curve::Order>(wide);
  k[0] |= ct::all_zero(k).bits() & 1;
  return k;
}

template <class Curve, int Lanes>
struct KeygenStage {
  static constexpr int lanes = Lanes;

  GBP_HD static Status run(auto group, auto item) {
    const auto d = random_scalar<Curve>(expand(item.in()));
    store(group, item.out().private_key, write_number<typename Curve::PrivateKey>(d));
    store(group, item.out().public_key, encode(multiply_base(group, item.table(), d)));
    return Status::ok;
  }
};

template <class Curve>
struct KeygenKernel {
  using In = Draw;
  using Out = typename Curve::KeyPair;
  using Table = BaseTable<Curve>;
  using Throughput = Stages<KeygenStage<Curve, 1>>;
  using Latency = Stages<KeygenStage<Curve, 4>>;
};

template <class Curve, int Lanes>
struct DeriveStage {
  static constexpr int lanes = Lanes;

  GBP_HD static Status run(auto group, auto item) {
    const auto d = read_number(item.in().mine);
    const auto [theirs, on_curve] = decode<Curve>(item.in().theirs);
    // Every real private key is in range, so this verdict reveals nothing about one.
    const bool valid = is_valid_scalar<Curve>(d).declassify() && on_curve;
    const auto secret = affine_x(multiply(group, d, theirs));
    if (!valid) return Status::invalid_input;
    store(group, item.out(), write_number<typename Curve::SharedSecret>(secret));
    return Status::ok;
  }
};

template <class Curve>
struct DeriveKernel {
  using In = typename Curve::Exchange;
  using Out = typename Curve::SharedSecret;
  using Throughput = Stages<DeriveStage<Curve, 1>>;
  using Latency = Stages<DeriveStage<Curve, 4>>;
};

}  // namespace gbp::detail::nist
