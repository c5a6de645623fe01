// The known-answer tests of ML-KEM's and Kyber's operations.
#pragma once

#include <array>

#include "gbp/crypto/mlkem_kernels.hpp"
#include "gbp/detail/hex.hpp"
#include "gbp/ops/detail/mlkem_cpu.hpp"
#include "gbp/packer.hpp"

namespace gbp::detail::fips203 {

// The key that a Draw of zeros makes, and what the same Draw encapsulates for it. The host computes
// these kilobytes, and a digest of them pins them down.
template <class P>
struct KnownCase {
  PrivateKey seed = to_bytes<PrivateKey>(expand({}));
  ExpandedKey<P> key{};
  PublicKey<P> public_key{};
  Encapsulation<P> sent{};
  bool is_right = false;

  static const KnownCase& get() {
    static const KnownCase known;
    return known;
  }

 private:
  KnownCase() {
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
    sha3::hash<H>(LoopGroup<1>{}, digest, key, {reinterpret_cast<const u8*>(&sent), sizeof sent});
    is_right = digest == digests[P::is_round_3 ? 3 : P::k - 2];
  }
};

template <class P>
struct KeygenAnswer {
  static void pack(Draw& draw, Packer& /*packer*/) noexcept { draw = {}; }
  static bool check(const KeyPair<P>& pair, Unpacker /*unpacker*/) noexcept {
    const auto& known = KnownCase<P>::get();
    return known.is_right && pair.private_key == known.seed && pair.public_key == known.public_key;
  }
};

template <class P>
struct KeygenFromSeedAnswer {
  static void pack(PrivateKey& seed, Packer& /*packer*/) noexcept {
    seed = KnownCase<P>::get().seed;
  }
  static bool check(const ExpandedKey<P>& key, Unpacker /*unpacker*/) noexcept {
    return KnownCase<P>::get().is_right && key == KnownCase<P>::get().key;
  }
};

template <class P>
struct EncapsAnswer {
  static void pack(EncapsInput<P>& in, Packer& /*packer*/) noexcept {
    in = {KnownCase<P>::get().public_key, {}, true};
  }
  static void pack_bad(EncapsInput<P>& in, Packer& packer) noexcept
    requires(!P::is_round_3)
  {
    pack(in, packer);
    in.key[vector_size<P> - 1] = 0xff;
  }
  static bool check(const Encapsulation<P>& out, Unpacker /*unpacker*/) noexcept {
    const auto& known = KnownCase<P>::get();
    return known.is_right && out.ciphertext == known.sent.ciphertext &&
           out.secret == known.sent.secret;
  }
};

template <class P>
struct DecapsAnswer {
  static void pack(KeyAndCiphertext<P, PrivateKey>& in, Packer& /*packer*/) noexcept {
    in = {KnownCase<P>::get().seed, KnownCase<P>::get().sent.ciphertext};
  }
  static bool check(const SharedSecret& secret, Unpacker /*unpacker*/) noexcept {
    return KnownCase<P>::get().is_right && secret == KnownCase<P>::get().sent.secret;
  }
};

template <class P>
struct DecapsExpandedAnswer : DecapsAnswer<P> {
  static void pack(KeyAndCiphertext<P, ExpandedKey<P>>& in, Packer& /*packer*/) noexcept {
    in = {KnownCase<P>::get().key, KnownCase<P>::get().sent.ciphertext};
  }
  static void pack_bad(KeyAndCiphertext<P, ExpandedKey<P>>& in, Packer& packer) noexcept {
    pack(in, packer);
    in.key[vector_size<P>] ^= 1;
  }
};

}  // namespace gbp::detail::fips203
