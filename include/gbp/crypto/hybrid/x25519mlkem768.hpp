// The server's side of TLS's group X25519MLKEM768: its byte strings, in each of which ML-KEM's part
// comes first, and one kernel whose two ladders run beside ML-KEM's hashing.
#pragma once

#include <array>
#include <cstddef>

#include "gbp/crypto/ec/curve25519/x25519.hpp"
#include "gbp/crypto/lattice/mlkem/kernels.hpp"

namespace gbp::x25519mlkem768 {

using ClientShare = Bytes<1216, struct X25519MlKem768ClientShare>;
using ServerShare = Bytes<1120, struct X25519MlKem768ServerShare>;
using SharedSecret = Bytes<64, struct X25519MlKem768SharedSecret>;

struct Encapsulation {
  ServerShare share;
  SharedSecret secret;
};

}  // namespace gbp::x25519mlkem768

namespace gbp::detail::hybrid {

using Lattice = fips203::MlKem<768>;

struct Input {
  x25519mlkem768::ClientShare key;
  Draw draw;  // its first 32 bytes are ML-KEM's message, and the next the X25519 private key
};

struct Workspace {
  fips203::Key<Lattice> key;
  fips203::Session<Lattice> session;
  alignas(Chunk) std::array<U256, 2> points;  // the public key, and the shared secret
};

// A second ladder makes the public key: it needs no table, and ends no later than the first.
template <int Lanes>
struct Ladders {
  static constexpr int lanes = Lanes;
  static constexpr int tasks = 2;

  GBP_HD static void run(auto group, auto item, int task) {
    const auto theirs =
        load_word<x25519::PublicKey>(item.in().key.data() + sizeof(fips203::PublicKey<Lattice>));
    const U256 point = ct::select(ct::Mask::from_public(task == 0), U256{9}, to_limbs(theirs));
    store(group, item.scratch().points[static_cast<unsigned>(task)],
          curve25519::multiply_u(group, expand(item.in().draw).high, point));
  }
};

template <int Sponge>
struct Hashes {
  static constexpr int lanes = Sponge;

  GBP_HD static void run(auto group, auto item, int /*task*/) {
    fips203::begin_encapsulation(group, item.in().key.data(),
                                 to_bytes<fips203::Message>(expand(item.in().draw).low),
                                 item.scratch().key, item.scratch().session);
  }
};

struct Join {
  static constexpr int lanes = 32;

  GBP_HD static Status run(auto group, auto item) {
    auto& [key, session, points] = item.scratch();
    auto& [share, secret] = item.out();
    const bool is_valid =
        fips203::finish_encapsulation(group, key, session, share.data(), secret.data());
    copy_bytes<32>(group, share.data() + sizeof(fips203::Ciphertext<Lattice>), points[0].data());
    copy_bytes<32>(group, secret.data() + sizeof(fips203::SharedSecret), points[1].data());
    // This says only that the client's point has small order.
    return is_valid && !ct::all_zero(points[1]).declassify() ? Status::ok : Status::invalid_input;
  }
};

struct EncapsKernel {
  using In = Input;
  using Out = x25519mlkem768::Encapsulation;
  static constexpr std::size_t gbp_public_in = offsetof(In, draw);
  static constexpr std::size_t gbp_public_out = offsetof(Out, secret);
  using Scratch = Workspace;
  using Throughput =
      Stages<SideBySide<Ladders<1>, Hashes<1>, fips203::SampleGivenMatrix<Lattice>>, Join>;
  using Latency =
      Stages<SideBySide<Ladders<8>, Hashes<32>, fips203::SampleGivenMatrix<Lattice>>, Join>;
};

}  // namespace gbp::detail::hybrid
