// P-256 keys and ECDH (SP 800-56A): their byte strings and two kernels.
#pragma once

#include <array>

#include "gbp/base/kernel.hpp"
#include "gbp/crypto/ec/nist/curve.hpp"
#include "gbp/crypto/ec/nist/ladder.hpp"
#include "gbp/crypto/random/chacha20.hpp"

namespace gbp::p256 {

// Every number is 32 bytes, big-endian.
using PrivateKey = Bytes<32, struct P256PrivateKey>;
using PublicKey =
    Bytes<64, struct P256PublicKey>;  // x, then y: SEC 1's uncompressed form less its 04
using SharedSecret = Bytes<32, struct P256SharedSecret>;

struct KeyPair {
  PrivateKey private_key;
  PublicKey public_key;
};

struct Exchange {
  PrivateKey mine;
  PublicKey theirs;
};

}  // namespace gbp::p256

namespace gbp::detail::nistp256 {

template <class Tag>
GBP_HD U256 read_number(const Bytes<32, Tag>& bytes) {
  return reverse_bytes(to_limbs(bytes));
}
template <class Bytes32>
GBP_HD Bytes32 write_number(const U256& number) {
  return to_bytes<Bytes32>(reverse_bytes(number));
}

template <class Tag>
GBP_HD std::array<U256, 2> read_pair(const Bytes<64, Tag>& bytes) {
  const auto [first, second] = to_limbs(bytes);
  return {reverse_bytes(first), reverse_bytes(second)};
}
template <class Bytes64>
GBP_HD Bytes64 write_pair(const U256& first, const U256& second) {
  return to_bytes<Bytes64>(U512{reverse_bytes(first), reverse_bytes(second)});
}

struct Decoded {
  Affine point;
  bool on_curve;  // which is all of a key's validation, as the cofactor is 1
};

GBP_HD Decoded decode(const p256::PublicKey& key) {
  const auto [x, y] = read_pair(key);
  const Affine point{Fe::from_plain(x), Fe::from_plain(y)};
  const ct::Mask valid =
      is_less(x, Prime::value()) & is_less(y, Prime::value()) & satisfies_equation(point);
  return {point, valid.declassify()};  // a public key is public
}

GBP_HD p256::PublicKey encode(const Point& point) {
  const auto [x, y] = to_affine(point);
  return write_pair<p256::PublicKey>(x.to_plain(), y.to_plain());
}

// A scalar in [1, n) from random bits, within 2^-255 of uniform. Rejecting 256-bit candidates
// instead would fail one item in 2^32.
GBP_HD U256 random_scalar(const U512& bits) {
  U256 k = reduce_wide<Order>(bits);
  k[0] |= ct::all_zero(k).bits() & 1;
  return k;
}

template <int Lanes>
struct KeygenStage {
  static constexpr int lanes = Lanes;

  GBP_HD static Status run(auto group, auto item) {
    const U256 d = random_scalar(expand(item.in()));
    store(group, item.out().private_key, write_number<p256::PrivateKey>(d));
    store(group, item.out().public_key, encode(multiply_base(group, item.table(), d)));
    return Status::ok;
  }
};

struct KeygenKernel {
  using In = Draw;
  using Out = p256::KeyPair;
  using Table = BaseTable;
  using Throughput = Stages<KeygenStage<1>>;
  using Latency = Stages<KeygenStage<4>>;
};

template <int Lanes>
struct DeriveStage {
  static constexpr int lanes = Lanes;

  GBP_HD static Status run(auto group, auto item) {
    const U256 d = read_number(item.in().mine);
    const auto [theirs, on_curve] = decode(item.in().theirs);
    // Every real private key is in range, so the verdict says nothing of one.
    const bool valid = is_proper_scalar(d).declassify() && on_curve;
    const U256 secret = affine_x(multiply(group, d, theirs));
    if (!valid) return Status::invalid_input;
    store(group, item.out(), write_number<p256::SharedSecret>(secret));
    return Status::ok;
  }
};

struct DeriveKernel {
  using In = p256::Exchange;
  using Out = p256::SharedSecret;
  using Throughput = Stages<DeriveStage<1>>;
  using Latency = Stages<DeriveStage<4>>;
};

}  // namespace gbp::detail::nistp256
