// ML-KEM's kernels. Hashing and arithmetic are separate stages: a lane for each sponge, then 32 for
// each item. In the latency shape a long chain of hashes gets 32 too, as its stage's `Sponge`.
//
// A small batch lies in the host's memory, so a stage copies a large input to scratch, whole,
// before it works on it, and its output back in the same way.
#pragma once

#include <cstddef>
#include <type_traits>

#include "gbp/base/kernel.hpp"
#include "gbp/crypto/lattice/mlkem/mlkem.hpp"
#include "gbp/crypto/random/chacha20.hpp"

namespace gbp::detail::fips203 {

// ---- Making keys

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

// ---- Encapsulation

// All the hashing for encrypt() but the matrix.
template <class P>
GBP_HD void begin_encapsulation(auto group, const u8* public_key, const Message& message,
                                Key<P>& key, Session<P>& session) {
  copy_bytes<sizeof(PublicKey<P>)>(group, key.parts.public_key.data(), public_key);
  set_message(group, message, session);
  hash_key(group, key);
  expand_message(group, key, session);
}

// False if the key is not valid.
template <class P>
GBP_HD bool finish_encapsulation(auto group, Key<P>& key, Session<P>& session, u8* ciphertext,
                                 u8* secret) {
  encrypt(group, key, session);
  copy_bytes<sizeof(Ciphertext<P>)>(group, ciphertext, session.ciphertext.data());
  release_secret(group, session.ciphertext, session, secret);
  return is_reduced<P>(group, key.parts.public_key);
}

// Samples the matrix of the key at the start of the input.
template <class P>
struct SampleGivenMatrix {
  static constexpr int lanes = 1;
  static constexpr int tasks = P::k * P::k;

  GBP_HD static void run(auto /*group*/, auto item, int entry) {
    sample_matrix_vartime(item.in().key.data() + vector_size<P>, static_cast<unsigned>(entry),
                          item.scratch().key);
  }
};

template <class P>
struct EncapsInput {
  PublicKey<P> key;
  Draw draw;
  bool is_drawn;  // or else the draw's seed is the message itself
};

template <class P, int Sponge>
struct HashForEncaps {
  static constexpr int lanes = Sponge;

  GBP_HD static void run(auto group, auto item, int /*task*/) {
    const EncapsInput<P>& in = item.in();
    const U256 message = in.is_drawn ? expand(in.draw).low : to_limbs(in.draw.seed);
    begin_encapsulation(group, in.key.data(), to_bytes<Message>(message), item.scratch().key,
                        item.scratch().session);
  }
};

template <class P>
struct Encrypt {
  static constexpr int lanes = 32;

  GBP_HD static Status run(auto group, auto item) {
    auto& [ciphertext, secret] = item.out();
    auto& [key, session] = item.scratch();
    return finish_encapsulation(group, key, session, ciphertext.data(), secret.data())
               ? Status::ok
               : Status::invalid_input;
  }
};

template <class P>
struct EncapsKernel {
  using In = EncapsInput<P>;
  using Out = Encapsulation<P>;
  static constexpr std::size_t gbp_public_in = offsetof(In, draw);
  static constexpr std::size_t gbp_public_out = offsetof(Out, secret);
  using Scratch = Workspace<P>;
  template <int Sponge>
  using With = Stages<SideBySide<HashForEncaps<P, Sponge>, SampleGivenMatrix<P>>, Encrypt<P>>;
  using Throughput = With<1>;
  using Latency = With<32>;
};

// ---- Decapsulation, from a seed and from an expanded key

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
