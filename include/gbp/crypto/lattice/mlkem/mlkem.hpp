// ML-KEM (FIPS 203, sections 5 to 7), cut into steps that each want one kind of lane group. A step
// that hashes runs on 1 lane or on 32, and one of arithmetic on any number up to 32. After a step,
// all of its lanes see what it wrote.
#pragma once

#include <array>
#include <cstddef>

#include "gbp/crypto/bn/uint.hpp"
#include "gbp/crypto/lattice/mlkem/sampling.hpp"

namespace gbp::detail::fips203 {

// ---- Parameter sets (section 8) and byte strings

template <int Set>
struct MlKem {
  static_assert(Set == 512 || Set == 768 || Set == 1024,
                "gbp: ML-KEM's sets are 512, 768 and 1024");
  static constexpr unsigned k = Set / 256;
  static constexpr unsigned eta1 = Set == 512 ? 3 : 2;
  static constexpr unsigned eta2 = 2;
  static constexpr unsigned du = Set == 1024 ? 11 : 10;
  static constexpr unsigned dv = Set == 1024 ? 5 : 4;
  static constexpr bool is_round_3 = false;
  static constexpr unsigned index = k - 2;  // in a table with an entry for each set and Kyber
};

// CRYSTALS-Kyber 3.02, which differs in what it hashes (FIPS 203, appendix C).
struct Kyber768 : MlKem<768> {
  static constexpr bool is_round_3 = true;
  static constexpr unsigned index = 3;
};

template <class P>
struct PrivateKeyTag;
template <class P>
struct PublicKeyTag;
template <class P>
struct ExpandedKeyTag;
template <class P>
struct CiphertextTag;

using Message = Bytes<32, struct MlKemMessage>;
using SharedSecret = Bytes<32, struct MlKemSharedSecret>;

template <class P>
inline constexpr std::size_t vector_size = std::size_t{384} * P::k;

template <class P>
using PrivateKey = Bytes<64, PrivateKeyTag<P>>;
template <class P>
using PublicKey = Bytes<vector_size<P> + 32, PublicKeyTag<P>>;
template <class P>
using ExpandedKey = Bytes<2 * vector_size<P> + 96, ExpandedKeyTag<P>>;
template <class P>
using Ciphertext = Bytes<std::size_t{32} * (P::k * P::du + P::dv), CiphertextTag<P>>;

template <class P>
struct KeyPair {
  PrivateKey<P> private_key;
  PublicKey<P> public_key;
};

template <class P>
struct Encapsulation {
  Ciphertext<P> ciphertext;
  SharedSecret secret;
};

template <class P, class Key>
struct KeyAndCiphertext {
  Key key;
  Ciphertext<P> ciphertext;
};

// ---- Working memory

using G = fips202::Sha3<512>;
using H = fips202::Sha3<256>;
using J = fips202::Shake<256>;  // also the PRF, and round 3's KDF

using Digest = Bytes<32, struct MlKemDigest>;

// An ExpandedKey's bytes.
template <class P>
struct KeyParts {
  Bytes<vector_size<P>, struct MlKemSecretVector> s;
  PublicKey<P> public_key;
  Digest hash;
  SharedSecret z;
};

template <class P>
struct Key {
  std::array<Uniform, P::k * P::k> matrix;  // by rows
  KeyParts<P> parts;
  static_assert(sizeof(parts) == sizeof(ExpandedKey<P>));
};

// What one operation hands from step to step.
template <class P>
struct Session {
  PrivateKey<P> seed;
  Message message;
  Bytes<64, struct MlKemDerived> derived;  // by G: rho or the shared secret, then the noise's seed
  SharedSecret rejection;
  std::array<Bytes<std::size_t{64} * P::eta1, struct MlKemNoise>, 2 * P::k + 1> noise;
  Ciphertext<P> ciphertext;
};

template <class P>
struct Workspace {
  Key<P> key;
  Session<P> session;
};

template <class P>
GBP_HD const u8* rho_of(const PublicKey<P>& key) {
  return key.data() + vector_size<P>;
}

// ---- Hashing

// Runs the PRF `Count` times, a lane for each, with eta1 for the first `Wide`.
template <unsigned Count, unsigned Wide, class P, class Group>
GBP_HD void make_noise(Group group, Session<P>& session) {
  group.each([&](int lane) {
    GBP_NO_UNROLL
    for (auto n = static_cast<unsigned>(lane); n < Count; n += Group::width) {
      const std::size_t size = std::size_t{64} * (n < Wide ? P::eta1 : P::eta2);
      fips202::hash<J>(LoopGroup<1>{}, {session.noise[n].data(), size},
                       {session.derived.data() + 32, 32}, {}, {n, 1});
    }
  });
  group.sync();
}

// Gives the key its rho and z, and the session the noise for make_key().
template <class P>
GBP_HD void expand_seed(auto group, const PrivateKey<P>& seed, Key<P>& key, Session<P>& session) {
  store(group, session.seed, seed);
  group.sync();
  const fips202::Tail domain = P::is_round_3 ? fips202::Tail{} : fips202::Tail{P::k, 1};
  fips202::hash<G>(group, session.derived, {session.seed.data(), 32}, {}, domain);
  copy_bytes<32>(group, key.parts.public_key.data() + vector_size<P>, session.derived.data());
  copy_bytes<32>(group, key.parts.z.data(), session.seed.data() + 32);
  make_noise<2 * P::k, 2 * P::k>(group, session);
}

// On one lane.
template <class P>
GBP_HD void sample_matrix_vartime(const u8* rho, unsigned entry, Key<P>& key) {
  sample_uniform_vartime(&key.matrix[entry], rho, entry / P::k, entry % P::k);
}

template <class P>
GBP_HD void hash_key(auto group, Key<P>& key) {
  fips202::hash<H>(group, key.parts.hash, key.parts.public_key);
}

// Section 7.3's hash check. The verdict says nothing of the key's secrets.
template <class P>
GBP_HD bool claims_hash(auto group, const ExpandedKey<P>& key, const Digest& hash) {
  return are_equal<32>(group, key.data() + offsetof(KeyParts<P>, hash), hash.data()).declassify();
}

// Round 3 does not trust the caller's randomness as it is.
template <class P>
GBP_HD void set_message(auto group, const Message& message, Session<P>& session) {
  store(group, session.message, message);
  group.sync();
  if constexpr (P::is_round_3) fips202::hash<H>(group, session.message, session.message);
}

// From the message and the key's hash, derives the shared secret and the noise for encrypt().
template <class P>
GBP_HD void expand_message(auto group, const Key<P>& key, Session<P>& session) {
  fips202::hash<G>(group, session.derived, session.message, key.parts.hash);
  make_noise<2 * P::k + 1, P::k>(group, session);
}

// What stands in for the shared secret if the ciphertext proves false.
template <class P>
GBP_HD void make_rejection(auto group, const u8* z, const Ciphertext<P>& received,
                           Session<P>& session) {
  if constexpr (P::is_round_3) {
    copy_bytes<32>(group, session.rejection.data(), z);
  } else {
    fips202::hash<J>(group, session.rejection, {z, 32}, received);
  }
}

// ---- Arithmetic

// Section 7.2's modulus check, of the vector that `key` begins with. Only the verdict may leak.
// Round 3 has none.
template <class P, class Group>
GBP_HD bool is_reduced(Group group, const auto& key) {
  auto margins = group.each([](int /*lane*/) { return i32{0}; });
  GBP_UNROLL
  for (unsigned i = 0; i < P::k; ++i) {
    const Poly<Group> t = decode<12>(group, element<12>(key, i));
    group.each([&](int lane) {
      GBP_UNROLL
      for (std::size_t j = 0; j < held_by<Group>; ++j) margins[lane] |= q - 1 - t[lane][j];
    });
  }
  return P::is_round_3 || group.ballot([&](int lane) { return margins[lane] < 0; }) == 0;
}

// The transforms of get(j), each of which is also shown to look(j, transform).
template <class P, class Group>
GBP_HD Multiplier<Group, P::k> transform_vector(Group group, auto get, auto look) {
  Multiplier<Group, P::k> vector{group};
  GBP_UNROLL
  for (unsigned j = 0; j < P::k; ++j) {
    Poly<Group> f = get(j);
    ntt(group, f);
    vector.set(j, f);
    look(j, f);
  }
  return vector;
}

template <class P, class Group>
GBP_HD Multiplier<Group, P::k> transform_vector(Group group, auto get) {
  return transform_vector<P>(group, get, [](unsigned /*j*/, const Poly<Group>& /*f*/) {});
}

// The rest of Algorithm 13, once there are the noise and the matrix.
template <class P, class Group>
GBP_HD void make_key(Group group, Key<P>& key, const Session<P>& session) {
  const auto noise = [&](unsigned n) {
    return read_noise<P::eta1>(group, session.noise[n].data());
  };
  const auto s = transform_vector<P>(group, noise, [&](unsigned j, const Poly<Group>& f) {
    write_reduced(group, element<12>(key.parts.s, j), f);
  });
  GBP_NO_UNROLL
  for (unsigned i = 0; i < P::k; ++i) {
    auto t = noise(P::k + i);
    ntt(group, t);
    add(group, t, s.dot([&](unsigned j) { return read_uniform(group, key.matrix[P::k * i + j]); }));
    write_reduced(group, element<12>(key.parts.public_key, i), t);
  }
  group.sync();
}

// The rest of Algorithm 14, likewise.
template <class P, class Group>
GBP_HD void encrypt(Group group, const Key<P>& key, Session<P>& session) {
  const auto y = transform_vector<P>(
      group, [&](unsigned j) { return read_noise<P::eta1>(group, session.noise[j].data()); });
  const auto error = [&](unsigned i) {
    return read_noise<P::eta2>(group, session.noise[P::k + i].data());
  };
  GBP_NO_UNROLL
  for (unsigned i = 0; i < P::k; ++i) {
    auto u = y.dot([&](unsigned j) { return read_uniform(group, key.matrix[P::k * j + i]); });
    inverse_ntt(group, u);
    remove_gain(group, u, error(i));
    write_compressed<P::du>(group, element<P::du>(session.ciphertext, i), u);
  }
  auto v =
      y.dot([&](unsigned j) { return decode<12>(group, element<12>(key.parts.public_key, j)); });
  inverse_ntt(group, v);
  auto payload = read_compressed<1>(group, session.message.data());
  add(group, payload, error(P::k));
  remove_gain(group, v, payload);
  write_compressed<P::dv>(group, element<P::du>(session.ciphertext, P::k), v);
  group.sync();
}

// Algorithm 15, into the session's message.
template <class P, class Group>
GBP_HD void decrypt(Group group, const Key<P>& key, const Ciphertext<P>& received,
                    Session<P>& session) {
  const auto u = transform_vector<P>(group, [&](unsigned j) {
    return read_compressed<P::du>(group, element<P::du>(received, j));
  });
  auto w = u.dot([&](unsigned j) { return decode<12>(group, element<12>(key.parts.s, j)); });
  inverse_ntt(group, w);
  remove_gain<-1>(group, w, read_compressed<P::dv>(group, element<P::du>(received, P::k)));
  write_compressed<1>(group, session.message.data(), w);
  group.sync();
}

// ---- Endings, on 1 lane or on 32

// Writes the shared secret, which round 3 first binds to the ciphertext.
template <class P>
GBP_HD void release_secret(auto group, const Ciphertext<P>& ciphertext, Session<P>& session,
                           u8* secret) {
  if constexpr (P::is_round_3) {
    fips202::hash<H>(group, {session.derived.data() + 32, 32}, ciphertext);
    fips202::hash<J>(group, {secret, 32}, session.derived);
  } else {
    copy_bytes<32>(group, secret, session.derived.data());
  }
}

// After encrypt() has made the ciphertext again: implicit rejection. Whether it happened is secret.
template <class P>
GBP_HD void reject_if_false(auto group, const Ciphertext<P>& received, Session<P>& session) {
  const ct::Mask is_true =
      are_equal<sizeof received>(group, received.data(), session.ciphertext.data());
  for_each_chunk<32>(group, [&](int /*lane*/, std::size_t offset) {
    u8* const secret = session.derived.data() + offset;
    store_word(secret, ct::select(is_true, load_word<Chunk>(secret),
                                  load_word<Chunk>(session.rejection.data() + offset)));
  });
  group.sync();
}

}  // namespace gbp::detail::fips203
