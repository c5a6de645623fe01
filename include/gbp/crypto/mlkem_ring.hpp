// Polynomials modulo X^256 + 1 and q = 3329, and their transform (FIPS 203, section 4.3). A group
// of 1 to 32 lanes holds one, each lane a run of consecutive coefficients. All is constant time,
// and only the compiler divides.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "gbp/base/lanes.hpp"
#include "gbp/crypto/carry.hpp"

namespace gbp::detail::fips203 {

using i32 = std::int32_t;

inline constexpr i32 q = 3329;
inline constexpr unsigned degree = 256;

// A constant w, as the fraction w/q in units of 2^-32. A product with it wraps around where the
// true one passes a multiple of q, so it is reduced for free.
struct Factor {
  u32 fraction;

  // For w in [0, q).
  static constexpr Factor of(u32 w) { return {static_cast<u32>(((u64{w} << 32) + q / 2) / q)}; }
  GBP_HD Factor operator-() const { return {0U - fraction}; }
};

inline constexpr u32 one_step = Factor::of(1).fraction;

// The fraction of a product is off by up to |x|/2, and loses its low 16 bits. Both together must
// stay below half a step.
inline constexpr i32 largest_multiplicand = one_step - 2 * (1 << 16) - 2;

// x * w, in [0, q).
GBP_HD i32 multiply(i32 x, Factor w) {
  GBP_BOUND(x >= -largest_multiplicand && x <= largest_multiplicand);
  const u32 fraction = static_cast<u32>(x) * w.fraction + one_step / 2;
#ifdef MULHI
  return static_cast<i32>(u64{fraction} * q >> 32);
#else
  return static_cast<i32>((fraction >> 16) * q >> 16);
#endif
}

GBP_HD i32 canonical(i32 x) { return multiply(x, Factor{one_step}); }

// Barrett's reduction, from |x| < 2^30 to (-q/8, 9q/8).
GBP_HD i32 reduce(i32 x) {
  GBP_BOUND(x > -(1 << 30) && x < 1 << 30);
  return x - q * static_cast<i32>(std::int64_t{x} * i32{one_step} >> 32);
}

// The powers of 17, in the order of their bit-reversed exponents.
constexpr std::array<Factor, degree / 2> make_zetas() {
  std::array<Factor, degree / 2> zetas{};
  for (u32 exponent = 0, power = 1; exponent < zetas.size(); ++exponent, power = power * 17 % q) {
    u32 reversed = 0;
    for (unsigned bit = 0; bit < 7; ++bit) reversed |= (exponent >> bit & 1) << (6 - bit);
    zetas[reversed] = Factor::of(power);
  }
  return zetas;
}

GBP_HD Factor zeta(unsigned index) {
  static constexpr auto zetas = make_zetas();
  return zetas[index];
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

// One layer of Algorithm 9, or of Algorithm 10, whose butterflies join coefficients `Half` apart.
template <unsigned Half, bool Inverse>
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
      const Factor w = zeta(twiddle(first + static_cast<unsigned>(start)));
      GBP_UNROLL
      for (std::size_t i = start; i < start + Half; ++i) {
        const i32 low = f[i];
        const i32 high = Inverse ? f[i + Half] : multiply(f[i + Half], w);
        f[i] = low + high;
        f[i + Half] = Inverse ? multiply(high - low, w) : low - high;
      }
    }
  }

  // The lower lane of a pair multiplies by one, which costs less than sharing out the upper's work.
  template <class Group>
  GBP_HD static void across_lanes(Group group, Poly<Group>& f) {
    constexpr int distance = Half / held_by<Group>;
    const auto scale = [&](int lane) {
      const Factor w = zeta((lane & distance) != 0 ? twiddle(first_held<Group>(lane)) : 0);
      GBP_UNROLL
      for (i32& x : f[lane]) x = multiply(x, w);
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

// From |x| < q to |x| < 8q.
template <unsigned Half = degree / 2, class Group>
GBP_HD void ntt(Group group, Poly<Group>& f) {
  Layer<Half, false>::run(group, f);
  if constexpr (Half > 2) ntt<Half / 2>(group, f);
}

// The inverse transform leaves this factor in, for its caller to remove after its last addition.
inline constexpr i32 ntt_gain = degree / 2;

// From what reduce() gives to |x| < ntt_gain * 9q/8.
template <unsigned Half = 2, class Group>
GBP_HD void inverse_ntt(Group group, Poly<Group>& f) {
  Layer<Half, true>::run(group, f);
  if constexpr (Half < degree / 2) inverse_ntt<2 * Half>(group, f);
}

// x / ntt_gain + addend, in [0, q), for such an x and |addend| < q.
GBP_HD i32 remove_gain(i32 x, i32 addend) {
  constexpr u32 inverse = q - (q - 1) / ntt_gain;
  static_assert(inverse * ntt_gain % q == 1 && ntt_gain * (9 * q / 8 + q) <= largest_multiplicand);
  constexpr Factor w = Factor::of(inverse);
  return multiply(x + ntt_gain * addend, w);
}

// Transforms that several others will be multiplied by, with the part of Algorithm 12 that is the
// same each time.
template <class Group, unsigned Rank>
class Multiplier {
 public:
  // Transforms get(j) for each j, and shows it to look(j, transform).
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): the loop fills both
  GBP_HD Multiplier(Group group, auto get) : group_{group} {
    GBP_UNROLL
    for (unsigned j = 0; j < Rank; ++j) {
      transforms_[j] = get(j);
      ntt(group, transforms_[j]);
      group.each([&](int lane) {
        GBP_UNROLL
        for (unsigned i = 0; i < held_by<Group>; i += 4) {
          const Factor gamma = zeta(Layer<2, false>::twiddle(first_held<Group>(lane) + i));
          twisted_[j][lane][i / 2] = multiply(transforms_[j][lane][i + 1], gamma);
          twisted_[j][lane][i / 2 + 1] = multiply(transforms_[j][lane][i + 3], -gamma);
        }
      });
    }
  }

  GBP_HD const Poly<Group>& operator[](unsigned j) const { return transforms_[j]; }

  // The sum over j of get(j) times transform j, reduced once. Requires coefficients in [0, 2^12).
  GBP_HD Poly<Group> dot(auto get) const {
    static_assert(2 * Rank * (1 << 12) * 8 * q < 1 << 30);
    Poly<Group> sum{};
    GBP_UNROLL
    for (unsigned j = 0; j < Rank; ++j) {
      const Poly<Group> other = get(j);
      group_.each([&](int lane) {
        const Share<Group>& a = other[lane];
        const Share<Group>& b = transforms_[j][lane];
        GBP_UNROLL
        for (std::size_t i = 0; i < held_by<Group>; i += 2) {
          sum[lane][i] += a[i] * b[i] + a[i + 1] * twisted_[j][lane][i / 2];
          sum[lane][i + 1] += a[i] * b[i + 1] + a[i + 1] * b[i];
        }
      });
    }
    group_.each([&](int lane) {
      GBP_UNROLL
      for (i32& x : sum[lane]) x = reduce(x);
    });
    return sum;
  }

 private:
  Group group_;
  std::array<Poly<Group>, Rank> transforms_;
  std::array<PerLane<Group, std::array<i32, held_by<Group> / 2>>, Rank> twisted_;
};

// Replaces each coefficient x of f with change(x, y), where y is that of g.
template <class Group>
GBP_HD void combine(Group group, Poly<Group>& f, const Poly<Group>& g, auto change) {
  group.each([&](int lane) {
    GBP_UNROLL
    for (std::size_t i = 0; i < held_by<Group>; ++i) f[lane][i] = change(f[lane][i], g[lane][i]);
  });
}

}  // namespace gbp::detail::fips203
