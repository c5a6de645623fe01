// The keys and records of the RSA kernels, and what all their stages need.
#pragma once

#include <array>
#include <cstddef>

#include "gbp/base/kernel.hpp"
#include "gbp/crypto/bn/lane_power.hpp"

namespace gbp::detail::pkcs1 {

template <int Bits>
struct PublicKey {
  PreparedModulus<Bits> n;
  PublicExponent<Bits> e;
};

template <int Bits>
struct PrivateKey {
  struct Half {
    PreparedModulus<Bits / 2> prime;
    Natural<Bits / 2> exponent;  // d - 1, modulo the prime less 1
  };

  PublicKey<Bits> public_key;
  std::array<Half, 2> halves;  // p, then q
  Natural<Bits> only_p;        // 1 modulo p, and 0 modulo q
};

template <int Bits>
struct PublicInput {
  Natural<Bits> x;  // below n
  Slice key;
};

template <int Bits>
struct PrivateInput {
  Natural<Bits> x;  // below n
  Draw blinding;
  Slice key;
};

template <int Bits>
struct alignas(Chunk) Power {
  Natural<Bits> value;
};

template <class Key>
GBP_HD const Key& key_of(auto item) {
  static_assert(Slice::alignment % alignof(Key) == 0);
  return *reinterpret_cast<const Key*>(item.input(item.in().key).data());
}

// A kernel's scratch is plain chunks, as each of its stages lays numbers out in its own way.
template <class Workspace>
GBP_HD Workspace& workspace_of(auto item) {
  static_assert(sizeof(Workspace) <= sizeof item.scratch());
  return *reinterpret_cast<Workspace*>(item.scratch().data());
}

// Shares the indices below `count` out among the lanes.
template <class Group>
GBP_HD void for_each_index(Group group, std::size_t count, auto visit) {
  group.each([&](int lane) {
    GBP_NO_UNROLL
    for (auto i = static_cast<std::size_t>(lane); i < count; i += Group::width) visit(i);
  });
  group.sync();
}

// Writes 16 bytes at a time, because the output may be in host memory, across the bus.
template <int Bits>
GBP_HD void write_power(auto group, Power<Bits>& to, const Natural<Bits>& from) {
  for_each_index(group, from.size() / 4, [&](std::size_t i) {
    store_word(&to.value[4 * i],
               Chunk{{from[4 * i], from[4 * i + 1], from[4 * i + 2], from[4 * i + 3]}});
  });
}

template <class Workspace>
GBP_HD void wipe_workspace(auto group, auto item) {
  group.sync();
  for_each_index(group, sizeof(Workspace) / sizeof(Chunk),
                 [&](std::size_t i) { item.scratch()[i] = {}; });
}

// The numbers that are kept modulo n.
template <class S>
struct PublicWorkspace {
  LaneBigInt<S> n, r_squared, a, b, spare;
  Natural<S::bits> power;

  // Leaves x^e in `power`.
  GBP_HD void raise(const auto& modulus, const Natural<S::bits>& x,
                    const PublicExponent<S::bits>& e) {
    modulus.load(a, x);
    modulus.multiply(b, a, r_squared);
    multiply_by_power_minus_one_vartime(modulus, a, b, e, spare);
    modulus.store(power, a);
  }
};

}  // namespace gbp::detail::pkcs1
