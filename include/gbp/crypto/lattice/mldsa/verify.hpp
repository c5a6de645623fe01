// The kernel that verifies ML-DSA's signatures (FIPS 204, Algorithm 8). All in it is public.
#pragma once

#include "gbp/base/kernel.hpp"
#include "gbp/crypto/lattice/mldsa/hints.hpp"
#include "gbp/crypto/lattice/mldsa/message.hpp"

namespace gbp::detail::fips204 {

template <class P>
struct VerifyInput {
  PublicKey<P> public_key;
  Signature<P> signature;
  Slice message;
  Slice context;
  Form form;
  // A guess at how many places back the batch has an item with the same key. Any value is safe.
  std::uint32_t same_key_distance;
};

template <class P>
struct VerifyScratch {
  alignas(64) Matrix<P> matrix;
  Vector<P> z;
  PublicKey<P> public_key;  // copies, as the record may lie across the bus
  Signature<P> signature;
  KeyHash hash;
  Mu mu;
  Bytes<P::k * encoded_size<P::w1_bits>, struct MlDsaCommitment> w1;
  Bytes<P::z_offset, struct MlDsaCommitmentHash> commitment_hash;
};

template <class P, int Sponge>
struct HashClaim {
  static constexpr int lanes = Sponge;

  GBP_HD static void run(auto group, auto item, int /*task*/) {
    if (check_message(item) != Status::ok) return;
    VerifyScratch<P>& work = item.scratch();
    if (item.in().form != Form::mu) fips202::hash<H>(group, work.hash, item.in().public_key);
    make_mu(group, work.hash, message_of(item), work.mu);
  }
};

// The index of the item whose scratch has this item's matrix. That is an earlier one if the guess
// is right that their keys have the same seed, and if that item samples its own.
template <class K>
GBP_HD u32 matrix_owner(Item<K> item) {
  const u32 distance = item.in().same_key_distance;
  const u32 index = ItemAccess::index(item);
  if (distance == 0 || distance > index) return index;
  const typename K::In& earlier = Item<K>{ItemAccess::batch(item), index - distance}.in();
  u64 difference = earlier.same_key_distance;
  GBP_UNROLL
  for (std::size_t at = 0; at < 32; at += sizeof(u64)) {
    difference |= load_word<u64>(item.in().public_key.data() + at) ^
                  load_word<u64>(earlier.public_key.data() + at);
  }
  return difference == 0 ? index - distance : index;
}

template <class P>
struct SampleGivenMatrix {
  static constexpr int lanes = 1;
  static constexpr int tasks = P::k * P::l;

  GBP_HD static void run(auto /*group*/, auto item, int entry) {
    if (matrix_owner(item) != ItemAccess::index(item)) return;
    sample_matrix_vartime<P>(item.scratch().matrix, item.in().public_key.data(),
                             static_cast<unsigned>(entry));
  }
};

// w1 = UseHint(A z - c t1 2^d)
template <class P>
struct RecoverCommitment {
  static constexpr int lanes = 32;

  template <class Group>
  GBP_HD static Status run(Group group, auto item) {
    if (const Status checked = check_message(item); checked != Status::ok) return checked;
    VerifyScratch<P>& work = item.scratch();
    copy_record(group, work.public_key, item.in().public_key);
    copy_record(group, work.signature, item.in().signature);
    const GivenHints<P> hints{work.signature};
    if (!hints.are_canonical(group)) return Status::bad_signature;

    Poly<Group> c = sample_in_ball<P>(group, work.signature.data());
    ntt(group, c);
    SizeCheck<Group> check{group};
    transform_into(group, work.z, [&](unsigned j) {
      const auto z = read_signed<P::z_bits, P::gamma1>(group, z_of<P>(work.signature, j));
      check.add(z, P::gamma1 - P::beta);
      return z;
    });
    if (!check.all_below().declassify()) return Status::bad_signature;

    const decltype(item) owner{ItemAccess::batch(item), matrix_owner(item)};
    const Matrix<P>& matrix = owner.scratch().matrix;
    GBP_NO_UNROLL
    for (unsigned i = 0; i < P::k; ++i) {
      auto t =
          decode<t1_bits>(group, t1_of(work.public_key, i), [](u32 x) { return x << t0_bits; });
      ntt(group, t);
      multiply(group, t, c);
      Poly<Group> w = dot(group, matrix[i], work.z);
      subtract(group, w, t);
      inverse_ntt(group, w);
      combine(group, w, hints.of_row(group, i),
              [](i32 x, i32 hint) { return use_hint_vartime<P>(x, hint != 0); });
      encode<P::w1_bits>(group, element<P::w1_bits>(work.w1, i), w, [](i32 x) { return x; });
    }
    return Status::ok;
  }
};

template <class P, int Sponge>
struct CompareCommitment {
  static constexpr int lanes = Sponge;

  GBP_HD static Status run(auto group, auto item) {
    VerifyScratch<P>& work = item.scratch();
    fips202::hash<H>(group, work.commitment_hash, work.mu, work.w1);
    const ct::Mask agree =
        are_equal<P::z_offset>(group, work.commitment_hash.data(), work.signature.data());
    return agree.declassify() ? Status::ok : Status::bad_signature;
  }
};

template <class P>
struct VerifyKernel {
  using In = VerifyInput<P>;
  using Out = Nothing;
  static constexpr std::size_t gbp_public_in = sizeof(In);
  using Scratch = VerifyScratch<P>;
  template <int Sponge>
  using With = Stages<SideBySide<HashClaim<P, Sponge>, SampleGivenMatrix<P>>, RecoverCommitment<P>,
                      CompareCommitment<P, Sponge>>;
  using Throughput = With<1>;
  using Latency = With<32>;
};

}  // namespace gbp::detail::fips204
