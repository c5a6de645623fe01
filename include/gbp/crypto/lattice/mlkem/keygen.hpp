// The kernels that make ML-KEM's keys.
#pragma once

#include <cstddef>

#include "gbp/base/kernel.hpp"
#include "gbp/crypto/lattice/mlkem/mlkem.hpp"
#include "gbp/crypto/random/chacha20.hpp"

namespace gbp::detail::fips203 {

// Samples the matrix of the key in scratch. Its time depends on rho, so where that is derived from
// a secret it gets a launch to itself, which the check of constant time can leave out.
template <class P>
struct SampleMatrixVartime {
  static constexpr int lanes = 1;
  static constexpr int tasks = P::k * P::k;

  GBP_HD static void run(auto /*group*/, auto item, int entry) {
    Key<P>& key = item.scratch().key;
    sample_matrix_vartime(rho_of<P>(key.parts.public_key), static_cast<unsigned>(entry), key);
  }
};

template <class P, int Sponge>
struct ExpandSeed {
  static constexpr int lanes = Sponge;

  GBP_HD static Status run(auto group, auto item) {
    expand_seed(group, seed_of(item.in()), item.scratch().key, item.scratch().session);
    return Status::ok;
  }

  GBP_HD static PrivateKey<P> seed_of(const Draw& draw) {
    return to_bytes<PrivateKey<P>>(expand(draw));
  }
  GBP_HD static PrivateKey<P> seed_of(const PrivateKey<P>& seed) { return seed; }
  GBP_HD static PrivateKey<P> seed_of(const KeyAndCiphertext<P, PrivateKey<P>>& in) {
    return in.key;
  }
};

template <class P>
struct MakeKeyPair {
  static constexpr int lanes = 32;

  GBP_HD static Status run(auto group, auto item) {
    auto& [key, session] = item.scratch();
    make_key(group, key, session);
    copy_record(group, item.out().private_key, session.seed);
    copy_record(group, item.out().public_key, key.parts.public_key);
    return Status::ok;
  }
};

// The private key stays a seed, which halves what crosses the bus and needs no hash of the other.
template <class P>
struct KeygenKernel {
  using In = Draw;
  using Out = KeyPair<P>;
  using Scratch = Workspace<P>;
  using Throughput = Stages<ExpandSeed<P, 1>, SideBySide<SampleMatrixVartime<P>>, MakeKeyPair<P>>;
};

template <class P>
struct MakeExpandedKey {
  static constexpr int lanes = 32;

  GBP_HD static Status run(auto group, auto item) {
    Key<P>& key = item.scratch().key;
    make_key(group, key, item.scratch().session);
    copy_bytes<offsetof(KeyParts<P>, hash)>(group, item.out().data(), &key.parts);
    return Status::ok;
  }
};

template <class P, int Sponge>
struct FinishExpandedKey {
  static constexpr int lanes = Sponge;

  GBP_HD static Status run(auto group, auto item) {
    Key<P>& key = item.scratch().key;
    hash_key(group, key);
    copy_bytes<32>(group, item.out().data() + offsetof(KeyParts<P>, hash), key.parts.hash.data());
    copy_bytes<32>(group, item.out().data() + offsetof(KeyParts<P>, z), key.parts.z.data());
    return Status::ok;
  }
};

template <class P>
struct KeygenFromSeedKernel {
  using In = PrivateKey<P>;
  using Out = ExpandedKey<P>;
  using Scratch = Workspace<P>;
  template <int Sponge>
  using With = Stages<ExpandSeed<P, Sponge>, SideBySide<SampleMatrixVartime<P>>, MakeExpandedKey<P>,
                      FinishExpandedKey<P, Sponge>>;
  using Throughput = With<1>;
  using Latency = With<32>;
};

}  // namespace gbp::detail::fips203
