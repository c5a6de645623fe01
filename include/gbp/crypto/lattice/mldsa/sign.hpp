// ML-DSA's signatures (FIPS 204, Algorithm 7), with 32 lanes for each.
//
// An attempt succeeds about one time in five. The lanes go on with their own signature until one
// does, and then leave their place on the card to the next, so no work is done for one that is
// finished. What becomes public is how many attempts there were, which of two verdicts ended each,
// and what sample_in_ball() shows. By the scheme's design, none of that depends on the key.
#pragma once

#include <array>
#include <cstddef>

#include "gbp/base/kernel.hpp"
#include "gbp/crypto/lattice/mldsa/hints.hpp"
#include "gbp/crypto/lattice/mldsa/message.hpp"
#include "gbp/crypto/random/chacha20.hpp"

namespace gbp::detail::fips204 {

// All that is computed once for a private key. The polynomials are transformed, with |x| < 6q.
template <class P>
struct PreparedKey {
  Matrix<P> matrix;
  std::array<Stored, P::l + P::k> s;
  std::array<Stored, P::k> t0;
  Seed signing_seed;
  KeyHash hash;
};

template <class P>
struct SignInput {
  Draw draw;
  bool is_drawn;  // or else the draw's seed is the standard's rnd itself
  Form form;
  Slice key;  // a PreparedKey
  Slice message;
  Slice context;
};

// A lane makes each polynomial of a mask, so a round makes the masks of several attempts for the
// price of one.
template <class P>
inline constexpr unsigned attempts_per_round = 32 / P::l;

// A valid key needs more attempts with a probability below 2^-256. Appendix C asks for 814 or more,
// from rounded chances.
inline constexpr unsigned most_attempts = 832;

template <class P>
struct alignas(64) SignScratch {
  using EncodedY = std::array<Bytes<encoded_size<P::z_bits>, struct MlDsaMask>, P::l>;

  Vector<P> y;
  std::array<Stored, P::k> w;
  std::array<EncodedY, attempts_per_round<P>> masks;
  std::array<Seed, 2> seeds;  // K and rnd
  Mu mu;
  Bytes<64, struct MlDsaMaskSeed> mask_seed;
  Bytes<P::k * encoded_size<P::w1_bits>, struct MlDsaCommitment> w1;
  HintBits<P> hints;
  Signature<P> signature;
};

// As a call, commit() keeps its constants out of the other steps' registers, which AMD's cards
// need. nvcc would spill around it.
#ifdef __HIP__
#define GBP_HD_COMMIT GBP_HD_CALLED
#else
#define GBP_HD_COMMIT GBP_HD
#endif

template <class P, class Group>
class Signer {
 public:
  GBP_HD Signer(Group group, const PreparedKey<P>& key, SignScratch<P>& work)
      : group_{group}, key_{key}, work_{work} {}

  // Leaves the signature in the scratch. Returns false only for an invalid key.
  GBP_HD bool sign(const MessageView& message, const Seed& randomness) {
    make_mu(group_, key_.hash, message, work_.mu);
    store(group_, work_.seeds, {key_.signing_seed, randomness});
    group_.sync();
    fips202::hash<H>(group_, work_.mask_seed,
                     {reinterpret_cast<const u8*>(&work_.seeds), sizeof work_.seeds}, work_.mu);

    GBP_NO_UNROLL
    for (unsigned attempt = 0; attempt < most_attempts; ++attempt) {
      if (attempt % attempts_per_round<P> == 0) make_masks(attempt);
      const EncodedY& mask = work_.masks[attempt % attempts_per_round<P>];
      commit(group_, &key_, &work_, &mask);
      Poly<Group> c = sample_in_ball<P>(group_, work_.signature.data());
      ntt(group_, c);
      if (respond(mask, c).declassify() && make_hints(c).declassify()) {
        work_.hints.write(group_, work_.signature);
        return true;
      }
    }
    return false;
  }

 private:
  using EncodedY = typename SignScratch<P>::EncodedY;

  // For a round of attempts.
  GBP_HD void make_masks(unsigned first) {
    group_.sync();
    group_.each([&](int lane) {
      const auto n = static_cast<unsigned>(lane);
      if (n >= attempts_per_round<P> * P::l) return;
      sample_mask<encoded_size<P::z_bits>>(work_.masks[n / P::l][n % P::l].data(),
                                           work_.mask_seed.data(), first * P::l + n);
    });
    group_.sync();
  }

  GBP_HD static Poly<Group> read_y(Group group, const EncodedY& mask, unsigned j) {
    return read_signed<P::z_bits, P::gamma1>(group, mask[j].data());
  }

  // Makes w = A y, and starts the signature with the hash of its high parts.
  GBP_HD_COMMIT static void commit(Group group, const PreparedKey<P>* key, SignScratch<P>* work,
                                   const EncodedY* mask) {
    transform_into(group, work->y, [&](unsigned j) { return read_y(group, *mask, j); });
    GBP_NO_UNROLL
    for (unsigned i = 0; i < P::k; ++i) {
      Poly<Group> w = dot(group, key->matrix[i], work->y);
      inverse_ntt(group, w);
      work->w[i].write(group, w);
      encode<P::w1_bits>(group, element<P::w1_bits>(work->w1, i), w,
                         [](i32 x) { return decompose<P>(x).high; });
    }
    group.sync();
    fips202::hash<H>(group, {work->signature.data(), P::z_offset}, work->mu, work->w1);
  }

  // These products are small enough to come out exactly.
  [[nodiscard]] GBP_HD Poly<Group> times(const Poly<Group>& c, const Stored& secret) const {
    static_assert(i32{P::tau} << (t0_bits - 1) < q / 4 - P::beta);
    Poly<Group> product = secret.read(group_);
    multiply(group_, product, c);
    inverse_ntt(group_, product);
    return product;
  }

  // Writes z = y + c s1, and takes c s2 from w. True if neither would show anything of the key.
  GBP_HD ct::Mask respond(const EncodedY& mask, const Poly<Group>& c) {
    SizeCheck<Group> check{group_};
    GBP_NO_UNROLL
    for (unsigned i = 0; i < P::l + P::k; ++i) {
      Poly<Group> f = times(c, key_.s[i]);
      if (i < P::l) {
        add(group_, f, read_y(group_, mask, i));
        check.add(f, P::gamma1 - P::beta);
        write_signed<P::z_bits, P::gamma1>(group_, z_of<P>(work_.signature, i), f);
      } else {
        Stored& w = work_.w[i - P::l];
        combine(group_, f, w.read(group_), [](i32 product, i32 x) { return x - product; });
        check.add(f, P::gamma2 - P::beta, [](i32 x) { return decompose<P>(x).low; });
        w.write(group_, f);
      }
    }
    return check.all_below();
  }

  // MakeHint (Algorithm 39). True if the hints will serve, and fit.
  GBP_HD ct::Mask make_hints(const Poly<Group>& c) {
    SizeCheck<Group> check{group_};
    GBP_NO_UNROLL
    for (unsigned i = 0; i < P::k; ++i) {
      Poly<Group> f = times(c, key_.t0[i]);
      check.add(f, P::gamma2);
      combine(group_, f, work_.w[i].read(group_), [](i32 product, i32 x) {
        return decompose<P>(x + product).high ^ decompose<P>(x).high;
      });
      encode<1>(group_, element<1>(work_.hints.bytes, i), f,
                [](i32 change) { return ct::barrier(static_cast<u32>(-change)) >> 31; });
    }
    group_.sync();
    return check.all_below() & ~ct::Mask::from_top_bit(P::omega - work_.hints.count());
  }

  Group group_;
  const PreparedKey<P>& key_;
  SignScratch<P>& work_;
};

#undef GBP_HD_COMMIT

template <class P>
struct SignStage {
  static constexpr int lanes = 32;

  template <class Group>
  GBP_HD static Status run(Group group, auto item) {
    const SignInput<P>& in = item.in();
    if (const Status checked = check_message(item); checked != Status::ok) return checked;
    const auto& key = *reinterpret_cast<const PreparedKey<P>*>(item.input(in.key).data());
    const Seed randomness = in.is_drawn ? to_bytes<Seed>(expand(in.draw).low) : in.draw.seed;

    SignScratch<P>& work = item.scratch();
    const bool is_signed = Signer<P, Group>{group, key, work}.sign(message_of(item), randomness);
    if (is_signed) copy_record(group, item.out(), work.signature);
    group.sync();
    for_each_chunk<sizeof work>(group, [&](int /*lane*/, std::size_t offset) {
      store_word(reinterpret_cast<u8*>(&work) + offset, Chunk{});
    });
    return is_signed ? Status::ok : Status::wrong_result;
  }
};

template <class P>
struct SignKernel {
  using In = SignInput<P>;
  using Out = Signature<P>;
  using Scratch = SignScratch<P>;
  static constexpr bool wipes_scratch = true;
  static constexpr bool rereads_input = true;
  using Throughput = Stages<SignStage<P>>;
};

}  // namespace gbp::detail::fips204
