// The self-tests of ML-DSA.
#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "gbp/crypto/lattice/mldsa/verify.hpp"
#include "gbp/detail/batch/built_table.hpp"
#include "gbp/detail/batch/typed_channel.hpp"
#include "gbp/detail/cpu/cpu_kernel.hpp"
#include "gbp/ops/detail/kat/hex.hpp"
#include "gbp/ops/detail/mldsa_keys.hpp"

namespace gbp::detail::fips204 {

using Digest = Bytes<32, struct MlDsaKnownDigest>;

// The expected keys and signatures take kilobytes, so only their SHA3-256 digests are written here.
Digest digest_of(const auto& record) {
  Digest digest{};
  fips202::hash<fips202::Sha3<256>>(LoopGroup<1>{}, digest,
                                    {reinterpret_cast<const u8*>(&record), sizeof record});
  return digest;
}

// The key that a Draw of zeros makes.
template <class P>
struct KnownKey {
  PrivateKey<P> seed = to_bytes<PrivateKey<P>>(expand({}).low);
  ExpandedPair<P> pair{};
  PreparedKey<P> prepared{};

  // Throws std::bad_alloc.
  static const KnownKey& get() { return built_table<KnownKey>(); }

  void build() {
    const auto preparation = std::make_unique<Preparation<P>>();
    preparation->run(seed, prepared);
    copy_bytes<sizeof pair.expanded_key>(LoopGroup<1>{}, &pair, &preparation->key().parts);
    pair.public_key = preparation->key().public_key;
  }

  static bool is_right(const ExpandedPair<P>& made) {
    constexpr std::array digests{
        from_hex<Digest>("a65481d90b07a81b27ec80cc86df5762f7a6e2e0a958e0362b388265a56bac9f"),
        from_hex<Digest>("16519db2aeed5ec62c4bfdafbca96bdc0ef20846d6c53a7bb764f7d10359cadd"),
        from_hex<Digest>("863efc08f8184ceacf280e839156b3693f1c842cb57ffb765ef07fccb30bb27e")};
    return digest_of(made) == digests[P::index];
  }
};

template <class P>
struct KeygenAnswer {
  static void pack(Draw& draw, Packer& /*packer*/) { draw = {}; }
  static bool check(const KeyPair<P>& pair, Unpacker /*unpacker*/) {
    const auto& known = KnownKey<P>::get();
    return KnownKey<P>::is_right(known.pair) && pair.private_key == known.seed &&
           pair.public_key == known.pair.public_key;
  }
};

template <class P>
struct KeygenFromSeedAnswer {
  static void pack(PrivateKey<P>& seed, Packer& /*packer*/) { seed = KnownKey<P>::get().seed; }
  static bool check(const ExpandedPair<P>& pair, Unpacker /*unpacker*/) {
    return KnownKey<P>::is_right(pair);
  }
};

void pack_known_message(auto& in, Packer& packer) {
  const auto input = [&](std::string_view text) {
    return packer.input({reinterpret_cast<const u8*>(text.data()), text.size()});
  };
  in.form = Form::pure;
  in.message = input("known answer");
  in.context = input("gbp");
}

// Signs with KnownKey, and with the randomness of a Draw of zeros.
template <class P>
struct SignAnswer {
  static void pack(SignInput<P>& in, Packer& packer) {
    const PreparedKey<P>& key = KnownKey<P>::get().prepared;
    in.draw = {};
    in.is_drawn = true;
    in.key = packer.input({reinterpret_cast<const u8*>(&key), sizeof key});
    pack_known_message(in, packer);
  }
  static bool check(const Signature<P>& signature, Unpacker /*unpacker*/) {
    constexpr std::array digests{
        from_hex<Digest>("f314ba31a856390366bb23f4492415004875efce73fff9cc2c1b35179466f7bd"),
        from_hex<Digest>("869325fad0ff30a3b3436a7fcd7311e8f14a5b51e73f32322c33766a3cfba14f"),
        from_hex<Digest>("afb416f599c7491cb63171c1d6456a966a12bd49e9ab748305533d60f77bcb83")};
    return digest_of(signature) == digests[P::index];
  }
};

// The signature that SignAnswer expects, which the host computes as the input of VerifyAnswer.
template <class P>
struct KnownSignature {
  Signature<P> signature{};

  // Throws std::bad_alloc.
  static const Signature<P>& get() { return built_table<KnownSignature>().signature; }

  void build() {
    const Extent capacity{1, sizeof(PreparedKey<P>) + std::size_t{2} * Slice::alignment, 0};
    using K = SignKernel<P>;
    TypedChannel<K> cpu{std::make_unique<InlineChannel>(CpuBatch::of<K>(capacity)), capacity};
    BatchPacker packer = cpu.packer();
    const Status added = cpu.add_item(packer, [&](SignInput<P>& in) {
      SignAnswer<P>::pack(in, packer);
      return Status::ok;
    });
    cpu.launch(packer.used(), Shape::throughput);
    if (added == Status::ok) signature = cpu.outs().front();
  }
};

template <class P>
struct VerifyAnswer {
  static void pack(VerifyInput<P>& in, Packer& packer) {
    in.public_key = KnownKey<P>::get().pair.public_key;
    in.signature = KnownSignature<P>::get();
    pack_known_message(in, packer);
  }
  // A shortened message, which only the verifier's final comparison can reject.
  static void pack_bad(VerifyInput<P>& in, Packer& packer) {
    pack(in, packer);
    --in.message.size;
  }
  static bool check(const Nothing& /*verified*/, Unpacker /*unpacker*/) { return true; }
};

}  // namespace gbp::detail::fips204
