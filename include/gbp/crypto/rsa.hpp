// The RSA primitives (RFC 8017, section 5) as kernels.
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
#include "gbp/crypto/chacha20.hpp"
#include "gbp/crypto/spread_power.hpp"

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
struct alignas(Chunk) Power {
  Natural<Bits> value;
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

template <int Bits, std::size_t TableRoom>
struct PrivateScratch {
  struct Half {
    std::array<Chunk, TableRoom> table;
    Natural<Bits / 2> exponent;
    Natural<Bits / 2> power;
  };

  std::array<Half, 2> halves;
  Natural<Bits> blinded;    // x * r^e
  Natural<Bits> unblinder;  // x * r^(e - 1)
  Natural<Bits> result;
  Natural<Bits> undone;
};

template <class Key>
GBP_HD const Key& key_of(auto item) {
  static_assert(Slice::alignment % alignof(Key) == 0);
  return *reinterpret_cast<const Key*>(item.input(item.in().key).data());
}

// Copies in whole chunks, as either end may be across the bus.
template <std::size_t N>
GBP_HD void copy_words(auto group, const std::array<u32, N>& from, std::array<u32, N>& to) {
  group.each([&](int lane) {
    GBP_NO_UNROLL
    for (auto first = 4 * static_cast<std::size_t>(lane); first < N; first += 4 * group.width) {
      const std::array words{from[first], from[first + 1], from[first + 2], from[first + 3]};
      __builtin_memcpy(&to[first], &words, sizeof words);
    }
  });
}

// Stores x^e modulo n.
template <class S, class Group>
GBP_HD void raise_to_e(Group group, const SpreadModulus<S, Group>& n,
                       const SpreadNumber<S, Group>& r_squared, const PublicExponent<S::bits>& e,
                       const Natural<S::bits>& x, Natural<S::bits>& power) {
  const auto plain = SpreadNumber<S, Group>::load(group, x);
  n.store(times_power_below(group, n, plain, n.multiply(plain, r_squared), e), power);
  group.sync();
}

template <class S>
struct PublicStage {
  static constexpr int lanes = S::lanes;

  template <class Group>
  GBP_HD static Status run(Group group, auto item) {
    const auto& key = key_of<PublicKey<S::bits>>(item);
    const SpreadModulus<S, Group> n{group, key.n};
    raise_to_e(group, n, n.r_squared(key.n), key.e, item.in().x, item.scratch().value);
    copy_words(group, item.scratch().value, item.out().value);
    return Status::ok;
  }
};

template <class S>
struct BlindStage {
  static constexpr int lanes = S::lanes;

  template <class Group>
  GBP_HD static Status run(Group group, auto item) {
    using Number = SpreadNumber<S, Group>;
    const auto& key = key_of<PrivateKey<S::bits>>(item).public_key;
    auto& scratch = item.scratch();

    group.each([&](int lane) {
      GBP_NO_UNROLL
      for (auto block = static_cast<u32>(lane); block < S::bits / 512; block += lanes) {
        const U512 random = expand(item.in().blinding, block);
        __builtin_memcpy(&scratch.blinded[16 * block], &random, sizeof random);
      }
    });
    group.sync();

    const SpreadModulus<S, Group> n{group, key.n};
    const auto r = Number::load(group, scratch.blinded);  // as random in Montgomery form as out
    const auto unblinder = times_power_below(group, n, Number::load(group, item.in().x), r, key.e);
    group.sync();
    n.store(unblinder, scratch.unblinder);
    n.store(n.multiply(unblinder, r), scratch.blinded);
    return Status::ok;
  }
};

// Half of the lanes work modulo each prime.
template <class S, int Window>
struct HalvesStage {
  static constexpr int lanes = 2 * S::lanes;
  static constexpr std::size_t table_room = PowerTable<S, LoopGroup<S::lanes>, Window>::room;

  GBP_HD static Status run(auto both, auto item) {
    split<2>(both, [&](auto group, int part) {
      const auto half = static_cast<std::size_t>(part);
      exponentiate(group, key_of<PrivateKey<2 * S::bits>>(item).halves[half],
                   item.scratch().blinded, item.scratch().halves[half]);
    });
    return Status::ok;
  }

 private:
  template <class Group>
  GBP_HD static void exponentiate(Group group, const auto& key, const Natural<2 * S::bits>& y,
                                  auto& scratch) {
    using Number = SpreadNumber<S, Group>;
    constexpr u32 words = S::bits / 32;
    copy_words(group, key.exponent, scratch.exponent);  // the key may be across the bus
    group.sync();

    const SpreadModulus<S, Group> prime{group, key.prime};
    const auto r_squared = prime.r_squared(key.prime);
    const auto upper =
        prime.multiply(prime.multiply(Number::load(group, &y[words], words), r_squared),
                       Number::power_of_two(group, S::bits));
    const auto base =
        prime.multiply(upper.plus(group, Number::load(group, y.data(), words)), r_squared);
    const auto one = prime.multiply(Number::power_of_two(group, 0), r_squared);
    const auto power =
        secret_power<Window>(group, prime, one, base, scratch.exponent, scratch.table.data());
    prime.store(prime.multiply(power, Number::power_of_two(group, 0)), scratch.power);
  }
};

// Joins the halves, unblinds, and releases the result if the public operation undoes it. A result
// that is wrong modulo just one prime would reveal the other.
template <class S>
struct JoinStage {
  static constexpr int lanes = S::lanes;

  template <class Group>
  GBP_HD static Status run(Group group, auto item) {
    const auto load = [&](const auto& words) { return SpreadNumber<S, Group>::load(group, words); };
    const auto& key = key_of<PrivateKey<S::bits>>(item);
    auto& scratch = item.scratch();
    const SpreadModulus<S, Group> n{group, key.public_key.n};
    const auto r_squared = n.r_squared(key.public_key.n);
    const auto times = [&](const SpreadNumber<S, Group>& a, const Natural<S::bits>& b) {
      return n.multiply(n.multiply(a, r_squared), load(b));
    };

    const auto of_q = load(scratch.halves[1].power);
    const auto gap = load(scratch.halves[0].power).plus(group, of_q, -1);
    n.store(times(times(gap, key.only_p).plus(group, of_q), scratch.unblinder), scratch.result);
    group.sync();

    raise_to_e(group, n, r_squared, key.public_key.e, scratch.result, scratch.undone);
    const bool faulty = group.ballot([&](int lane) {
      u32 difference = 0;
      for (auto i = static_cast<std::size_t>(lane); i < scratch.undone.size(); i += lanes) {
        difference |= scratch.undone[i] ^ item.in().x[i];
      }
      return !ct::Mask::is_zero(difference).declassify();  // only a fault makes it anything else
    }) != 0;
    if (faulty) return Status::device_error;
    copy_words(group, scratch.result, item.out().value);
    return Status::ok;
  }
};

}  // namespace gbp::detail::pkcs1
