// The self-tests of RSA.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "gbp/ops/detail/kat/rsa_keys.hpp"
#include "gbp/ops/detail/rsa_preparation.hpp"
#include "gbp/packer.hpp"

namespace gbp::detail::pkcs1 {

template <class Key>
std::span<const std::uint8_t> bytes_of(const Key& key) {
  return {reinterpret_cast<const std::uint8_t*>(&key), sizeof key};
}

// A key, a number, and its e-th power. The power comes from the host's own arithmetic, which no
// kernel uses.
template <int Bits>
struct KnownCase {
  PrivateKey<Bits> key{};
  Natural<Bits> root{};
  Natural<Bits> power{};

  KnownCase() noexcept {
    const auto part = [](std::size_t i) {
      return std::span{known_key<Bits>}.subspan(i * Bits / 16, Bits / 16);
    };
    auto fits = ct::Mask::from_public(true);
    const auto read = [&](std::size_t i) { return Number<Bits / 2>::read(part(i), fits); };
    const auto n = read(0).times(read(1));
    const auto modulus = reversed<std::array<std::uint8_t, Bits / 8>>(n);
    const std::array<std::uint8_t, 3> e{1, 0, 1};
    prepare(rsa::PrivateNumbers{modulus, e, part(0), part(1), part(2), part(3), part(4)}, key);

    auto plain = read(2).times(read(3));  // any number below n, taken as root * R
    auto raised = plain;
    plain.multiply(one<Bits>, n);
    for (int i = 0; i < 16; ++i) raised.multiply(raised, n);
    raised.multiply(plain, n);
    plain.write(root);
    raised.write(power);
  }
};

template <int Bits>
struct PrivateAnswer {
  static void pack(PrivateInput<Bits>& in, Packer& packer) noexcept {
    const KnownCase<Bits> known;
    in = {known.power, {}, packer.input(bytes_of(known.key))};
  }
  // Corrupts one half of the key, which the kernel's check of its result must catch.
  static void pack_bad(PrivateInput<Bits>& in, Packer& packer) noexcept {
    KnownCase<Bits> known;
    known.key.halves[1].exponent[0] ^= 2;
    in = {known.power, {}, packer.input(bytes_of(known.key))};
  }
  static bool check(const Power<Bits>& out, Unpacker /*unpacker*/) noexcept {
    return out.value == KnownCase<Bits>{}.root;
  }
};

template <int Bits>
struct PublicAnswer {
  static void pack(PublicInput<Bits>& in, Packer& packer) noexcept {
    const KnownCase<Bits> known;
    in = {known.root, packer.input(bytes_of(known.key.public_key))};
  }
  static bool check(const Power<Bits>& out, Unpacker /*unpacker*/) noexcept {
    return out.value == KnownCase<Bits>{}.power;
  }
};

}  // namespace gbp::detail::pkcs1
