// Making ML-DSA's keys (FIPS 204, Algorithm 6), in steps that each want one kind of lane group. A
// step that hashes runs on 1 lane or on 32, and one of arithmetic on any number up to 32. After a
// step, all of its lanes see what it wrote.
#pragma once

#include <array>
#include <cstddef>

#include "gbp/base/kernel.hpp"
#include "gbp/crypto/lattice/mldsa/sampling.hpp"
#include "gbp/crypto/random/chacha20.hpp"

namespace gbp::detail::fips204 {

inline constexpr i32 t0_top = 1 << (t0_bits - 1);

// A key as it is being made.
template <class P>
struct NewKey {
  Vector<P> s1;
  PrivateKey<P> seed;
  Bytes<128, struct MlDsaSeeds> derived;  // rho, the secrets' seed, and K
  std::array<HalfBytes, P::l + P::k> sampled;
  KeyParts<P> parts;
  PublicKey<P> public_key;
};

template <class P>
GBP_HD void expand_seed(auto group, const PrivateKey<P>& seed, NewKey<P>& key) {
  store(group, key.seed, seed);
  group.sync();
  fips202::hash<H>(group, key.derived, key.seed, {}, {P::l << 8 | P::k, 2});
  copy_bytes<32>(group, &key.parts.rho, key.derived.data());
  copy_bytes<32>(group, &key.parts.signing_seed, key.derived.data() + 96);
}

// On one lane, for each polynomial of s1 and s2.
template <class P>
GBP_HD void sample_secret(NewKey<P>& key, unsigned index) {
  sample_bounded<P::eta>(&key.sampled[index], key.derived.data() + 32, index);
}

template <class P>
GBP_HD void encode_secrets(auto group, NewKey<P>& key) {
  GBP_NO_UNROLL
  for (unsigned i = 0; i < P::l + P::k; ++i) {
    write_signed<P::s_bits, P::eta>(group, element<P::s_bits>(key.parts.s, i),
                                    read_bounded<P::eta>(group, key.sampled[i]));
  }
  group.sync();
}

template <class P, class Group>
GBP_HD Poly<Group> read_secret(Group group, const KeyParts<P>& parts, unsigned index) {
  return read_signed<P::s_bits, P::eta>(group, element<P::s_bits>(parts.s, index));
}

// Makes t0 and the public key from rho, s1 and s2.
template <class P, class Group>
GBP_HD void derive_t(Group group, const Matrix<P>& matrix, NewKey<P>& key) {
  transform_into(group, key.s1, [&](unsigned j) { return read_secret(group, key.parts, j); });
  GBP_NO_UNROLL
  for (unsigned i = 0; i < P::k; ++i) {
    Poly<Group> t = dot(group, matrix[i], key.s1);
    inverse_ntt(group, t);
    add(group, t, read_secret(group, key.parts, P::l + i));
    encode<t1_bits>(group, t1_of(key.public_key, i), t, [](i32 x) { return power2round(x).high; });
    encode<t0_bits>(group, element<t0_bits>(key.parts.t0, i), t,
                    [](i32 x) { return t0_top - power2round(x).low; });
  }
  copy_bytes<sizeof(Seed)>(group, &key.public_key, &key.parts.rho);
}

// ---- The kernels

template <class P>
struct KeygenScratch {
  alignas(64) Matrix<P> matrix;
  NewKey<P> key;
};

template <class P>
struct ExpandSeed {
  static constexpr int lanes = 1;

  GBP_HD static Status run(auto group, auto item) {
    expand_seed(group, seed_of(item.in()), item.scratch().key);
    return Status::ok;
  }

  GBP_HD static PrivateKey<P> seed_of(const Draw& draw) {
    return to_bytes<PrivateKey<P>>(expand(draw).low);
  }
  GBP_HD static PrivateKey<P> seed_of(const PrivateKey<P>& seed) { return seed; }
};

template <class P>
struct SampleSecrets {
  static constexpr int lanes = 1;
  static constexpr int tasks = P::l + P::k;

  GBP_HD static void run(auto /*group*/, auto item, int index) {
    sample_secret(item.scratch().key, static_cast<unsigned>(index));
  }
};

// Its time depends on rho, which is derived from a secret. So it gets a launch to itself, which the
// check of constant time can leave out.
template <class P>
struct SampleMatrixVartime {
  static constexpr int lanes = 1;
  static constexpr int tasks = P::k * P::l;

  GBP_HD static void run(auto /*group*/, auto item, int entry) {
    auto& [matrix, key] = item.scratch();
    sample_matrix_vartime<P>(matrix, key.parts.rho.data(), static_cast<unsigned>(entry));
  }
};

template <class P>
struct MakeKey {
  static constexpr int lanes = 32;

  GBP_HD static Status run(auto group, auto item) {
    auto& [matrix, key] = item.scratch();
    encode_secrets(group, key);
    derive_t(group, matrix, key);
    release(group, key, item.out());
    return Status::ok;
  }

  GBP_HD static void release(auto group, const NewKey<P>& key, KeyPair<P>& out) {
    copy_record(group, out.private_key, key.seed);
    copy_record(group, out.public_key, key.public_key);
  }
  // HashKey then writes the hash.
  GBP_HD static void release(auto group, const NewKey<P>& key, ExpandedPair<P>& out) {
    copy_bytes<sizeof key.parts>(group, &out.expanded_key, &key.parts);
    copy_record(group, out.public_key, key.public_key);
  }
};

template <class P, int Sponge>
struct HashKey {
  static constexpr int lanes = Sponge;

  GBP_HD static Status run(auto group, auto item) {
    u8* const hash = item.out().expanded_key.data() + offsetof(KeyParts<P>, hash);
    fips202::hash<H>(group, {hash, sizeof(KeyHash)}, item.scratch().key.public_key);
    return Status::ok;
  }
};

template <class P, class... Last>
using KeygenStages = Stages<ExpandSeed<P>, SideBySide<SampleSecrets<P>>,
                            SideBySide<SampleMatrixVartime<P>>, MakeKey<P>, Last...>;

// The private key stays a seed, which is a third of the bytes and needs no hash of the other.
template <class P>
struct KeygenKernel {
  using In = Draw;
  using Out = KeyPair<P>;
  using Scratch = KeygenScratch<P>;
  using Throughput = KeygenStages<P>;
};

template <class P>
struct KeygenFromSeedKernel {
  using In = PrivateKey<P>;
  using Out = ExpandedPair<P>;
  using Scratch = KeygenScratch<P>;
  using Throughput = KeygenStages<P, HashKey<P, 1>>;
  using Latency = KeygenStages<P, HashKey<P, 32>>;
};

}  // namespace gbp::detail::fips204
