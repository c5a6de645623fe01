// The RSA primitives (RFC 8017, section 5) as stages and kernels.
//
// The private one is blinded by a fresh r for every item. As e * d = 1,
//
//   x^d = (x * r^e)^(d - 1) * x * r^(e - 1),
//
// so the pair (r^e, r^(e - 1)) needs no inversion, and is cheap enough never to be kept. The primes
// meet only x * r^e, which tells nothing of x.
#pragma once

#include <array>
#include <cstddef>

#include "gbp/base/kernel.hpp"
#include "gbp/crypto/bn/lane_power.hpp"
#include "gbp/crypto/random/chacha20.hpp"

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

// Copies 16 bytes at a time, because either array may be in host memory, across the bus.
template <std::size_t N>
GBP_HD void copy_words(auto group, std::array<u32, N>& to, const std::array<u32, N>& from) {
  for_each_index(group, N / 4, [&](std::size_t i) {
    const std::array<u32, 4> words{from[4 * i], from[4 * i + 1], from[4 * i + 2], from[4 * i + 3]};
    __builtin_memcpy(&to[4 * i], &words, sizeof words);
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

template <class S>
struct PublicStage {
  static constexpr int lanes = S::lanes;
  using Workspace = PublicWorkspace<S>;

  template <class Group>
  GBP_HD static Status run(Group group, auto item) {
    const auto& key = key_of<PublicKey<S::bits>>(item);
    auto& work = workspace_of<Workspace>(item);
    const LaneModulus<S, Group> n{group, key.n, work.n};
    n.load_r_squared(work.r_squared, key.n, work.spare);
    work.raise(n, item.in().x, key.e);
    copy_words(group, item.out().value, work.power);
    wipe_workspace<Workspace>(group, item);
    return Status::ok;
  }
};

// The whole private operation, and the wipe of its scratch, are one stage. Anything that is queued
// behind a long kernel holds up other streams that share its hardware queue.
//
// `S` is the LaneLayout of numbers modulo n. Half of the lanes run `Method` modulo each prime.
template <class S, class Method>
class PrivateStage {
  static constexpr int bits = S::bits;
  using Key = PrivateKey<bits>;
  using HalfLayout = typename Method::Layout;

  struct HalfWorkspace {
    typename Method::Table table;
    LaneBigInt<HalfLayout> prime, r_squared, spare;
    Natural<bits / 2> exponent, power;
  };

 public:
  static constexpr int lanes = 2 * Method::lanes;

  struct Workspace : PublicWorkspace<S> {
    LaneBigInt<S> unblinder;  // x * r^(e - 1)
    Natural<bits> blinded;    // x * r^e
    Natural<bits> result;
    std::array<HalfWorkspace, 2> halves;
  };

  template <class Group>
  GBP_HD static Status run(Group group, auto item) {
    const Key& key = key_of<Key>(item);
    auto& work = workspace_of<Workspace>(item);
    const LaneModulus<S, Group> n{group, key.public_key.n, work.n};
    n.load_r_squared(work.r_squared, key.public_key.n, work.spare);

    blind(n, item.in(), key.public_key.e, work);
    split<2>(group, [&](auto half_group, int part) {
      const auto half = static_cast<std::size_t>(part);
      exponentiate(half_group, key.halves[half], work.blinded, work.halves[half]);
    });
    group.sync();
    join_and_unblind(n, key, work);

    // A result that is wrong modulo just one prime would reveal the other.
    work.raise(n, work.result, key.public_key.e);
    const bool faulty = differ(group, work.power, item.in().x);
    if (!faulty) copy_words(group, item.out().value, work.result);

    wipe_workspace<Workspace>(group, item);
    return faulty ? Status::wrong_result : Status::ok;
  }

 private:
  GBP_HD static void blind(const auto& n, const PrivateInput<bits>& in,
                           const PublicExponent<bits>& e, Workspace& work) {
    for_each_index(n.group(), bits / 512, [&](std::size_t block) {
      const U512 random = expand(in.blinding, static_cast<u32>(block));
      __builtin_memcpy(&work.result[16 * block], &random, sizeof random);
    });
    n.load(work.a, work.result);  // r, which is as random in Montgomery form as out of it
    n.load(work.b, work.result);
    n.load(work.unblinder, in.x);
    multiply_by_power_minus_one_vartime(n, work.unblinder, work.b, e, work.spare);
    n.multiply(work.a, work.a, work.unblinder);
    n.store(work.blinded, work.a);
  }

  template <class Group>
  GBP_HD static void exponentiate(Group group, const typename Key::Half& key,
                                  const Natural<bits>& y, HalfWorkspace& work) {
    constexpr u32 half_words = bits / 64;
    auto& one = work.table[0];
    auto& base = work.table[1];
    const LaneModulus<HalfLayout, Group> prime{group, key.prime, work.prime};
    prime.load_r_squared(work.r_squared, key.prime, work.spare);

    prime.load(base, &y[half_words], half_words);
    prime.multiply(base, base, work.r_squared);
    prime.load_power_of_two(work.spare, bits / 2);
    prime.multiply(base, base, work.spare);
    prime.load(work.spare, y.data(), half_words);
    prime.add(base, base, work.spare);
    prime.multiply(base, base, work.r_squared);

    prime.load_power_of_two(work.spare, 0);
    prime.multiply(one, work.spare, work.r_squared);
    copy_words(group, work.exponent, key.exponent);
    Method::raise(prime, work.table, work.exponent);
    prime.multiply(base, work.table[0], work.spare);
    prime.store(work.power, base);
  }

  // (z_q + (z_p - z_q) * only_p) * unblinder, whichever prime is the larger.
  GBP_HD static void join_and_unblind(const auto& n, const Key& key, Workspace& work) {
    const auto scale_by = [&](const LaneBigInt<S>& factor) {
      n.multiply(work.a, work.a, work.r_squared);
      n.multiply(work.a, work.a, factor);
    };
    n.load(work.a, work.halves[0].power);
    n.load(work.b, work.halves[1].power);
    n.subtract(work.a, work.a, work.b);
    n.load(work.spare, key.only_p);
    scale_by(work.spare);
    n.add(work.a, work.a, work.b);
    scale_by(work.unblinder);
    n.store(work.result, work.a);
  }

  GBP_HD static bool differ(auto group, const Natural<bits>& a, const Natural<bits>& b) {
    const auto lane_differs = [&](int lane) {
      u32 difference = 0;
      for (auto i = static_cast<std::size_t>(lane); i < a.size(); i += lanes) {
        difference |= a[i] ^ b[i];
      }
      return !ct::Mask::is_zero(difference).declassify();  // only a fault makes it differ
    };
    return group.ballot(lane_differs) != 0;
  }
};

// ---- The kernels: how the stages are laid out over lanes, for each size, unit and shape

// The fewest lanes whose registers hold a prime are the fastest, as each row of a product has a
// fixed cost. On an H200, RSA-2048's FP64 exponentiations run at 1.34 M/s on two, and 1.24 on four.
template <int Bits, class Unit>
inline constexpr int prime_lanes = (Bits == 4096 ? 4 : 2) * (Unit::bits > 32 ? 1 : 2);

template <int Bits, class Unit>
using Whole = LaneLayout<Unit, Bits, 2 * prime_lanes<Bits, Unit>>;

template <int Bits, class Unit>
using NarrowStage =
    PrivateStage<Whole<Bits, Unit>,
                 FixedWindows<LaneLayout<Unit, Bits / 2, prime_lanes<Bits, Unit>>, 4>>;

// How many rows late multiply_with_lag adds a multiple. The shorter a row is, the more of them it
// takes to hide a shuffle's latency. On an H200 a lone FP64 item takes 1.22 ms with a lag of 2
// and 1.18 with 3 for RSA-2048, but 2.88 and 2.93 for RSA-3072.
template <int Bits, class Unit>
inline constexpr std::size_t lag = Bits == 2048 && Unit::bits > 32 ? 3 : 2;

template <int Bits, class Unit>
using WideStage =
    PrivateStage<LaneLayout<IntegerUnit, Bits, 16>,
                 SquaresBesideProducts<LaneLayout<Unit, Bits / 2, 8>, lag<Bits, Unit>>>;

template <class... Stage>
constexpr std::size_t chunks_for() {
  std::size_t most = 0;
  for (const std::size_t size : {sizeof(typename Stage::Workspace)...}) {
    most = size > most ? size : most;
  }
  return most / sizeof(Chunk);
}

template <class... Stage>
using ScratchFor = std::array<Chunk, chunks_for<Stage...>()>;

template <int Bits>
struct PrivateKernel {
  using In = PrivateInput<Bits>;
  using Out = Power<Bits>;
  using Scratch = ScratchFor<NarrowStage<Bits, IntegerUnit>, NarrowStage<Bits, FloatUnit>,
                             WideStage<Bits, IntegerUnit>, WideStage<Bits, FloatUnit>>;
  static constexpr bool wipes_scratch = true;

  using Throughput = Stages<NarrowStage<Bits, IntegerUnit>>;
  using Latency = Stages<WideStage<Bits, IntegerUnit>>;
  struct Fp64 {
    using Throughput = Stages<NarrowStage<Bits, FloatUnit>>;
    using Latency = Stages<WideStage<Bits, FloatUnit>>;
  };
};

template <int Bits>
struct PublicKernel {
  using Stage = PublicStage<Whole<Bits, IntegerUnit>>;
  using In = PublicInput<Bits>;
  using Out = Power<Bits>;
  using Scratch = ScratchFor<Stage>;
  static constexpr bool wipes_scratch = true;
  using Throughput = Stages<Stage>;
};

}  // namespace gbp::detail::pkcs1
