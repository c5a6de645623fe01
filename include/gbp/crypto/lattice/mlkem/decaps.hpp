// The kernels of ML-KEM's decapsulation, from a seed and from an expanded key.
#pragma once

#include <type_traits>

#include "gbp/crypto/lattice/mlkem/keygen.hpp"

namespace gbp::detail::fips203 {

template <class P>
struct DecapsWorkspace {
  Key<P> key;
  Session<P> session;
  Ciphertext<P> received;
};

template <class P, int Sponge>
struct HashForReencryption {
  static constexpr int lanes = Sponge;

  GBP_HD static void run(auto group, auto item, int /*task*/) {
    hash_key(group, item.scratch().key);
    expand_message(group, item.scratch().key, item.scratch().session);
  }
};

template <class P, int Sponge>
struct HashForRejection {
  static constexpr int lanes = Sponge;

  GBP_HD static void run(auto group, auto item, int /*task*/) {
    auto& [key, session, received] = item.scratch();
    make_rejection(group, key.parts.z.data(), received, session);
  }
};

template <class P>
struct Reencrypt {
  static constexpr int lanes = 32;

  GBP_HD static Status run(auto group, auto item) {
    auto& [key, session, received] = item.scratch();
    encrypt(group, key, session);
    reject_if_false(group, received, session);
    release_secret(group, received, session, item.out().data());
    if constexpr (std::is_same_v<decltype(item.in().key), ExpandedKey<P>>) {
      if (!claims_hash<P>(group, item.in().key, key.parts.hash)) return Status::invalid_input;
    }
    return Status::ok;
  }
};

template <class P>
struct MakeKeyAndDecrypt {
  static constexpr int lanes = 32;

  GBP_HD static Status run(auto group, auto item) {
    auto& [key, session, received] = item.scratch();
    copy_record(group, received, item.in().ciphertext);
    make_key(group, key, session);
    decrypt(group, key, received, session);
    return Status::ok;
  }
};

// Making the key again costs 7 more permutations than checking an expanded one, for ML-KEM-768, and
// a third as much crosses the bus.
template <class P>
struct DecapsKernel {
  using In = KeyAndCiphertext<P, PrivateKey<P>>;
  using Out = SharedSecret;
  using Scratch = DecapsWorkspace<P>;
  template <int Sponge>
  using With =
      Stages<ExpandSeed<P, Sponge>, SideBySide<SampleMatrixVartime<P>>, MakeKeyAndDecrypt<P>,
             SideBySide<HashForReencryption<P, Sponge>, HashForRejection<P, Sponge>>, Reencrypt<P>>;
  using Throughput = With<1>;
  using Latency = With<32>;
};

template <class P>
struct Decrypt {
  static constexpr int lanes = 32;

  GBP_HD static Status run(auto group, auto item) {
    auto& [key, session, received] = item.scratch();
    copy_bytes<sizeof key.parts>(group, &key.parts, item.in().key.data());
    copy_record(group, received, item.in().ciphertext);
    decrypt(group, key, received, session);
    return Status::ok;
  }
};

template <class P>
struct DecapsExpandedKernel {
  using In = KeyAndCiphertext<P, ExpandedKey<P>>;
  using Out = SharedSecret;
  using Scratch = DecapsWorkspace<P>;
  template <int Sponge>
  using With = Stages<Decrypt<P>,
                      SideBySide<HashForReencryption<P, Sponge>, HashForRejection<P, Sponge>,
                                 SampleMatrixVartime<P>>,
                      Reencrypt<P>>;
  using Throughput = With<1>;
  using Latency = With<32>;
};

}  // namespace gbp::detail::fips203
