// The kernel of ML-KEM's encapsulation.
#pragma once

#include "gbp/base/kernel.hpp"
#include "gbp/crypto/lattice/mlkem/mlkem.hpp"
#include "gbp/crypto/random/chacha20.hpp"

namespace gbp::detail::fips203 {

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
  using Scratch = Workspace<P>;
  template <int Sponge>
  using With = Stages<SideBySide<HashForEncaps<P, Sponge>, SampleGivenMatrix<P>>, Encrypt<P>>;
  using Throughput = With<1>;
  using Latency = With<32>;
};

}  // namespace gbp::detail::fips203
