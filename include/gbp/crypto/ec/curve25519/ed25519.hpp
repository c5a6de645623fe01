// Ed25519 (RFC 8032, section 5.1): its byte strings and its three kernels.
#pragma once

#include <cstdint>
#include <span>

#include "gbp/base/kernel.hpp"
#include "gbp/crypto/bn/residue.hpp"
#include "gbp/crypto/ec/curve25519/edwards25519_vartime.hpp"
#include "gbp/crypto/hash/sha_message.hpp"
#include "gbp/crypto/random/chacha20.hpp"

namespace gbp::ed25519 {

using PrivateKey = Bytes<32, struct Ed25519PrivateKey>;  // the seed
using PublicKey = Bytes<32, struct Ed25519PublicKey>;
using Signature = Bytes<64, struct Ed25519Signature>;

struct KeyPair {
  PrivateKey private_key;
  PublicKey public_key;
};

}  // namespace gbp::ed25519

namespace gbp::detail::eddsa {

using curve25519::BaseTable;
using Message = std::span<const std::uint8_t>;

// L, the order of the base point.
struct Order {
  GBP_HD static constexpr U256 value() {
    return {0x5cf5d3ed, 0x5812631a, 0xa2f79cd6, 0x14def9de, 0, 0, 0, 0x10000000};
  }
};

// All that signing needs of a seed (section 5.1.5). Its public key is never zero, which encodes a
// point of order 4.
struct alignas(16) ExpandedKey {
  Residue<Order> scalar;
  U256 prefix;
  U256 public_key;
};

GBP_HD ExpandedKey expand_key(auto group, const BaseTable& table, const U256& seed) {
  const U512 hash = sha512<1>({seed});
  const U256 scalar = curve25519::clamp(hash.low);
  return {Residue<Order>::from_plain(scalar), hash.high,
          encode(multiply_base(group, table, scalar))};
}

// r, in section 5.1.6. Secret.
GBP_HD U256 nonce_for(const U256& prefix, Message message) {
  return reduce_wide<Order>(sha512<1>({prefix}, message));
}

// k, for the encoded R.
GBP_HD U256 challenge_for(const U256& commitment, const U256& public_key, Message message) {
  return reduce_wide<Order>(sha512<2>({commitment, public_key}, message));
}

// S = r + ks.
GBP_HD U256 respond(const ExpandedKey& key, const U256& nonce, const U256& commitment,
                    Message message) {
  const U256 challenge = challenge_for(commitment, key.public_key, message);
  return add_modulo<Order>(nonce, key.scalar.times_plain(challenge));
}

template <int Lanes>
struct KeygenStage {
  static constexpr int lanes = Lanes;

  GBP_HD static Status run(auto group, auto item) {
    const U256 seed = expand(item.in()).low;
    store(group, item.out().private_key, to_bytes<ed25519::PrivateKey>(seed));
    const U256 public_key = expand_key(group, item.table(), seed).public_key;
    store(group, item.out().public_key, to_bytes<ed25519::PublicKey>(public_key));
    return Status::ok;
  }
};

struct KeygenKernel {
  using In = Draw;
  using Out = ed25519::KeyPair;
  using Table = BaseTable;
  using Throughput = Stages<KeygenStage<1>>;
  using Latency = Stages<KeygenStage<4>>;
};

template <int Lanes>
struct SignStage {
  static constexpr int lanes = Lanes;

  GBP_HD static Status run(auto group, auto item) {
    const auto& in = item.in();
    const Message message = item.input(in.message);
    const U256 nonce = in.prefix_is_nonce ? in.key.prefix : nonce_for(in.key.prefix, message);
    const U256 commitment = encode(multiply_base(group, item.table(), nonce));
    const U512 signature{commitment, respond(in.key, nonce, commitment, message)};
    store(group, item.out(), to_bytes<ed25519::Signature>(signature));
    return Status::ok;
  }
};

struct SignKernel {
  struct In {
    ExpandedKey key;
    Slice message;
    // For a message that the host hashes. The key's scalar must then be zero, so that the output is
    // R and the nonce, and not a second signature with that nonce.
    bool prefix_is_nonce;
    ed25519::PrivateKey seed;  // of the key, for a back end that cannot take it expanded
  };
  using Out = ed25519::Signature;
  using Table = BaseTable;
  using Throughput = Stages<SignStage<1>>;
  using Latency = Stages<SignStage<4>>;
};

// Section 5.1.7, with the check that OpenSSL makes: [S]B - [k]A encodes to R, with no cofactor.
template <int Lanes>
struct VerifyStage {
  static constexpr int lanes = Lanes;

  GBP_HD static Status run(auto group, auto item) {
    const auto& in = item.in();
    const auto& table = item.table();
    const auto [point, on_curve] = decode_vartime(table, to_limbs(in.public_key));
    fill(group, item.scratch(), point, table.base.two_d);

    const U256 challenge = in.has_challenge
                               ? in.challenge
                               : challenge_for(to_limbs(in.signature).low, to_limbs(in.public_key),
                                               item.input(in.message));
    const auto minus_ka = multiply_negated_vartime(group, item.scratch(), challenge);
    const U256 s = to_limbs(in.signature).high;
    const auto sb = multiply_base(group, table.base, s, IndexVartime{});
    const U256 commitment = encode(add(sb, minus_ka, table.base.two_d));

    if (!on_curve) return Status::invalid_input;
    const ct::Mask valid =
        is_less(s, Order::value()) & are_equal(commitment, to_limbs(in.signature).low);
    return valid.declassify() ? Status::ok : Status::bad_signature;  // nothing here is secret
  }
};

struct VerifyKernel {
  struct In {
    ed25519::PublicKey public_key;
    ed25519::Signature signature;
    Slice message;
    bool has_challenge;  // for a message that the host has hashed
    U256 challenge;
  };
  using Out = Nothing;
  using Table = curve25519::VartimeTable;
  using Scratch = curve25519::SmallMultiples;
  using Throughput = Stages<VerifyStage<1>>;
  using Latency = Stages<VerifyStage<4>>;
};

}  // namespace gbp::detail::eddsa
