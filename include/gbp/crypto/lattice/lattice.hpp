// What ML-KEM and ML-DSA share: polynomials modulo X^256 + 1, and the layers of their transforms. A
// group of 1 to 32 lanes holds one, each lane a run of consecutive coefficients.
#pragma once

#include <array>
#include <cstddef>

#include "gbp/base/lanes.hpp"
#include "gbp/crypto/util/carry.hpp"

namespace gbp::detail::lattice {

inline constexpr unsigned degree = 256;

// The powers of `root` modulo q, in the order of their bit-reversed exponents.
template <class Factor, unsigned Bits>
constexpr std::array<Factor, 1U << Bits> make_zetas(u32 root, u32 q) {
  std::array<Factor, 1U << Bits> zetas{};
  u32 power = 1;
  for (u32 exponent = 0; exponent < zetas.size(); ++exponent) {
    u32 reversed = 0;
    for (unsigned bit = 0; bit < Bits; ++bit) reversed |= (exponent >> bit & 1) << (Bits - 1 - bit);
    zetas[reversed] = Factor::of(power);
    power = static_cast<u32>(u64{power} * root % q);
  }
  return zetas;
}

template <class Group>
inline constexpr unsigned held_by = degree / Group::width;

template <class Group>
GBP_HD unsigned first_held(int lane) {
  return static_cast<unsigned>(lane) * held_by<Group>;
}

template <class Group>
using Share = std::array<i32, held_by<Group>>;
template <class Group>
using Poly = PerLane<Group, Share<Group>>;

// Replaces each coefficient x of f with change(x, y), where y is that of g.
template <class Group>
GBP_HD void combine(Group group, Poly<Group>& f, const Poly<Group>& g, auto change) {
  group.each([&](int lane) {
    GBP_UNROLL
    for (std::size_t i = 0; i < held_by<Group>; ++i) f[lane][i] = change(f[lane][i], g[lane][i]);
  });
}

template <class Group>
GBP_HD void add(Group group, Poly<Group>& f, const Poly<Group>& g) {
  combine(group, f, g, [](i32 x, i32 y) { return x + y; });
}

// One layer of a transform or its inverse, whose butterflies join coefficients `Half` apart. A
// `Ring` has zeta(i), which is 1 for i = 0, a Ring::multiply(x, zeta) that reduces, and its
// `shortest_half`.
template <class Ring, unsigned Half, bool Inverse>
struct Layer {
  // Which zeta the butterfly of a coefficient takes.
  GBP_HD static unsigned twiddle(unsigned coefficient) {
    const unsigned block = coefficient / (2 * Half);
    return Inverse ? degree / Half - 1 - block : degree / (2 * Half) + block;
  }

  template <class Group>
  GBP_HD static void run(Group group, Poly<Group>& f) {
    if constexpr (Half < held_by<Group>) {
      group.each([&](int lane) { within_lane(f[lane], first_held<Group>(lane)); });
    } else {
      across_lanes(group, f);
    }
  }

 private:
  template <std::size_t N>
  GBP_HD static void within_lane(std::array<i32, N>& f, unsigned first) {
    GBP_UNROLL
    for (std::size_t start = 0; start < N; start += std::size_t{2} * Half) {
      const auto w = Ring::zeta(twiddle(first + static_cast<unsigned>(start)));
      GBP_UNROLL
      for (std::size_t i = start; i < start + Half; ++i) {
        const i32 low = f[i];
        const i32 high = Inverse ? f[i + Half] : Ring::multiply(f[i + Half], w);
        f[i] = low + high;
        f[i + Half] = Inverse ? Ring::multiply(high - low, w) : low - high;
      }
    }
  }

  // The lower lane of a pair multiplies by one, which costs less than sharing out the upper's work.
  template <class Group>
  GBP_HD static void across_lanes(Group group, Poly<Group>& f) {
    constexpr int distance = Half / held_by<Group>;
    const auto scale = [&](int lane) {
      const auto w = Ring::zeta((lane & distance) != 0 ? twiddle(first_held<Group>(lane)) : 0);
      GBP_UNROLL
      for (unsigned i = 0; i < held_by<Group>; ++i) f[lane][i] = Ring::multiply(f[lane][i], w);
    };
    if constexpr (!Inverse) group.each(scale);
    const auto other = group.shuffle(f, [](int lane) { return lane ^ distance; });
    group.each([&](int lane) {
      const i32 sign = (lane & distance) != 0 ? -1 : 1;
      GBP_UNROLL
      for (unsigned i = 0; i < held_by<Group>; ++i) {
        i32& x = f[lane][i];
        x = Inverse ? x + sign * other[lane][i] : other[lane][i] + sign * x;
      }
    });
    if constexpr (Inverse) group.each(scale);
  }
};

template <class Ring, unsigned Half, bool Inverse, class Group>
GBP_HD void run_layers(Group group, Poly<Group>& f) {
  if constexpr (Half >= Ring::shortest_half && Half < degree) {
    Layer<Ring, Half, Inverse>::run(group, f);
    run_layers<Ring, Inverse ? 2 * Half : Half / 2, Inverse>(group, f);
  }
}

}  // namespace gbp::detail::lattice
