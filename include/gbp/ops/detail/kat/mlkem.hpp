// The self-tests of ML-KEM and Kyber.
#pragma once

#include <array>

#include "gbp/crypto/lattice/mlkem/kernels.hpp"
#include "gbp/detail/batch/built_table.hpp"
#include "gbp/ops/detail/kat/hex.hpp"
#include "gbp/ops/detail/mlkem_cpu.hpp"
#include "gbp/packer.hpp"

namespace gbp::detail::fips203 {

// The key that a Draw of zeros makes, and the encapsulation to it with the same Draw. They take
// kilobytes, so the host computes them, and checks them against a digest that is written here.
template <class P>
struct KnownCase {
  PrivateKey<P> seed = to_bytes<PrivateKey<P>>(expand({}));
  ExpandedKey<P> key{};
  PublicKey<P> public_key{};
  Encapsulation<P> sent{};
  bool is_right = false;

  // Throws std::bad_alloc.
  static const KnownCase& get() { return built_table<KnownCase>(); }

  void build() {
    CpuKey<P> cpu;
    cpu.generate(seed);
    cpu.encapsulate(to_bytes<Message>(expand({}).low), sent);
    key = cpu.expanded_key();
    public_key = cpu.public_key();

    // SHA3-256 of the expanded key, the ciphertext and the secret.
    constexpr std::array digests{
        from_hex<Digest>("645bfd11f48b10c3d773745f2240ab74af1f3c6479c287eaff38baf0ae39dfd2"),
        from_hex<Digest>("f71d28f32937dde4925de949cb68ba263f21ca9d2de5fb18569a260434eff6b8"),
        from_hex<Digest>("a95dac80fc8544d185016db8411433ce3a66a730d38162a6352cce62ccab3d7c"),
        from_hex<Digest>("6efcfe89a7356d0b36ef9b8ed43b45a67c312ca5605bc5cbb872358fdbd3894d")};
    Digest digest{};
    fips202::hash<H>(LoopGroup<1>{}, digest, key,
                     {reinterpret_cast<const u8*>(&sent), sizeof sent});
    is_right = digest == digests[P::index];
  }
};

template <class P>
struct KeygenAnswer {
  static void pack(Draw& draw, Packer& /*packer*/) { draw = {}; }
  static bool check(const KeyPair<P>& pair, Unpacker /*unpacker*/) {
    const auto& known = KnownCase<P>::get();
    return known.is_right && pair.private_key == known.seed && pair.public_key == known.public_key;
  }
};

template <class P>
struct KeygenFromSeedAnswer {
  static void pack(PrivateKey<P>& seed, Packer& /*packer*/) { seed = KnownCase<P>::get().seed; }
  static bool check(const ExpandedKey<P>& key, Unpacker /*unpacker*/) {
    return KnownCase<P>::get().is_right && key == KnownCase<P>::get().key;
  }
};

template <class P>
struct EncapsAnswer {
  static void pack(EncapsInput<P>& in, Packer& /*packer*/) {
    in = {KnownCase<P>::get().public_key, {}, true};
  }
  static void pack_bad(EncapsInput<P>& in, Packer& packer)
    requires(!P::is_round_3)
  {
    pack(in, packer);
    in.key[vector_size<P> - 1] = 0xff;
  }
  static bool check(const Encapsulation<P>& out, Unpacker /*unpacker*/) {
    const auto& known = KnownCase<P>::get();
    return known.is_right && out.ciphertext == known.sent.ciphertext &&
           out.secret == known.sent.secret;
  }
};

// Tests implicit rejection with a ciphertext of zeros. With only a valid ciphertext, a kernel that
// skipped its comparison would pass.
template <class P, class Good>
struct RejectionAnswer {
  static void pack(auto& in, Packer& packer) {
    Good::pack(in, packer);
    in.ciphertext = {};
  }
  static bool check(const SharedSecret& secret, Unpacker /*unpacker*/) {
    constexpr std::array secrets{
        from_hex<SharedSecret>("01a8b6006b320545602f16d0f121032ea49974b3303c7e5f0d3dc390e8f62f61"),
        from_hex<SharedSecret>("3c2c3bb68a26191bd4f6a6fd4b78ce7d0a4ea0ed2ebff8bfb0c4e89f5a975137"),
        from_hex<SharedSecret>("37608f7bf6f02e6ce7bb9f3d2b7eac25fceb165842e73c38a8838d3fb7e14d90"),
        from_hex<SharedSecret>("daaa4c0234469d81b51ec77398a65c75ea15b63e1d8285fbd7ef4b5dbeeb0df4")};
    return secret == secrets[P::index];
  }
};

template <class P>
struct DecapsAnswer {
  using Also = RejectionAnswer<P, DecapsAnswer>;

  static void pack(KeyAndCiphertext<P, PrivateKey<P>>& in, Packer& /*packer*/) {
    in = {KnownCase<P>::get().seed, KnownCase<P>::get().sent.ciphertext};
  }
  static bool check(const SharedSecret& secret, Unpacker /*unpacker*/) {
    return KnownCase<P>::get().is_right && secret == KnownCase<P>::get().sent.secret;
  }
};

template <class P>
struct DecapsExpandedAnswer : DecapsAnswer<P> {
  using Also = RejectionAnswer<P, DecapsExpandedAnswer>;

  static void pack(KeyAndCiphertext<P, ExpandedKey<P>>& in, Packer& /*packer*/) {
    in = {KnownCase<P>::get().key, KnownCase<P>::get().sent.ciphertext};
  }
  static void pack_bad(KeyAndCiphertext<P, ExpandedKey<P>>& in, Packer& packer) {
    pack(in, packer);
    in.key[vector_size<P>] ^= 1;
  }
};

}  // namespace gbp::detail::fips203
