// Polynomials modulo X^256 + 1 and q = 3329, and their transform (FIPS 203, section 4.3). A group
// of 1 to 32 lanes holds one, each lane a run of consecutive coefficients. All is constant time,
// and only the compiler divides.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "gbp/base/lanes.hpp"
#include "gbp/crypto/carry.hpp"

namespace gbp::detail::fips203 {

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

// The fraction of a product is off by up to |x|/2, which must stay below half a step.
inline constexpr i32 largest_multiplicand = one_step - 2;

// x * w, in [0, q).
GBP_HD i32 multiply(i32 x, Factor w) {
  GBP_BOUND(x >= -largest_multiplicand && x <= largest_multiplicand);
  const u32 fraction = static_cast<u32>(x) * w.fraction + one_step / 2;
  return static_cast<i32>(u64{fraction} * q >> 32);
}

GBP_HD i32 canonical(i32 x) { return multiply(x, Factor{one_step}); }

// Barrett's reduction, from |x| < 2^30 to (-q/8, 9q/8).
GBP_HD i32 reduce(i32 x) {
  GBP_BOUND(x > -(1 << 30) && x < 1 << 30);
  return x - q * static_cast<i32>(i64{x} * i32{one_step} >> 32);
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
      for (unsigned i = 0; i < held_by<Group>; ++i) f[lane][i] = multiply(f[lane][i], w);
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

template <unsigned Half, bool Inverse, class Group>
GBP_HD void run_layers(Group group, Poly<Group>& f) {
  if constexpr (Half >= 2 && Half < degree) {
    Layer<Half, Inverse>::run(group, f);
    run_layers<Inverse ? 2 * Half : Half / 2, Inverse>(group, f);
  }
}

// From |x| < q to |x| < 8q.
template <class Group>
GBP_HD void ntt(Group group, Poly<Group>& f) {
  run_layers<degree / 2, false>(group, f);
}

// The inverse transform leaves this factor in, for its caller to remove after its last addition.
inline constexpr i32 ntt_gain = degree / 2;

// From what reduce() gives to |x| < ntt_gain * 9q/8.
template <class Group>
GBP_HD void inverse_ntt(Group group, Poly<Group>& f) {
  run_layers<2, true>(group, f);
}

// Makes such an f into Sign * f / ntt_gain + addend, in [0, q). Requires |addend| < q.
template <int Sign = 1, class Group>
GBP_HD void remove_gain(Group group, Poly<Group>& f, const Poly<Group>& addend) {
  constexpr u32 inverse = q - (q - 1) / ntt_gain;
  static_assert(inverse * ntt_gain % q == 1 && ntt_gain * (9 * q / 8 + q) <= largest_multiplicand);
  combine(group, f, addend, [](i32 x, i32 y) {
    constexpr Factor w = Factor::of(inverse);
    return multiply(Sign * x + ntt_gain * y, w);
  });
}

// A vector of transforms that several others will be multiplied by, with the part of Algorithm 12
// that is the same each time.
template <class Group, unsigned Rank>
class Multiplier {
 public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): set() fills the rest
  GBP_HD explicit Multiplier(Group group) : group_{group} {}

  // Requires |x| < 8q.
  GBP_HD void set(unsigned j, const Poly<Group>& transform) {
    group_.each([&](int lane) {
      const Share<Group>& f = transform[lane];
      GBP_UNROLL
      for (std::size_t i = 0; i < held_by<Group>; i += 2) {
        const Factor w =
            zeta(Layer<2, false>::twiddle(first_held<Group>(lane) + static_cast<unsigned>(i)));
        Pair& pair = pairs_[j][lane][i / 2];
        pair.even = static_cast<Stored>(f[i]);
        pair.odd = static_cast<Stored>(f[i + 1]);
        pair.twisted = static_cast<Stored>(multiply(f[i + 1], i % 4 == 0 ? w : -w));
      }
    });
  }

  // The sum over j of get(j) times transform j, reduced once. Requires coefficients in [0, 2^12).
  GBP_HD Poly<Group> dot(auto get) const {
    static_assert(2 * Rank * (1 << 12) * 8 * q < 1 << 30);
    Poly<Group> sum{};
    GBP_UNROLL
    for (unsigned j = 0; j < Rank; ++j) {
      const Poly<Group> other = get(j);
      group_.each([&](int lane) {
        const Share<Group>& a = other[lane];
        GBP_UNROLL
        for (std::size_t i = 0; i < held_by<Group>; i += 2) {
          const Pair& b = pairs_[j][lane][i / 2];
          sum[lane][i] += a[i] * b.even + a[i + 1] * b.twisted;
          sum[lane][i + 1] += a[i] * b.odd + a[i + 1] * b.even;
        }
      });
    }
    group_.each([&](int lane) {
      GBP_UNROLL
      for (std::size_t i = 0; i < held_by<Group>; ++i) sum[lane][i] = reduce(sum[lane][i]);
    });
    return sum;
  }

 private:
  // A lone lane is a CPU's, whose stack may be small. Any other holds these in registers.
  using Stored = std::conditional_t<Group::width == 1, std::int16_t, i32>;
  static_assert(8 * q < 1 << 15);

  struct Pair {
    Stored even, odd, twisted;
  };

  Group group_;
  std::array<PerLane<Group, std::array<Pair, held_by<Group> / 2>>, Rank> pairs_;
};

}  // namespace gbp::detail::fips203
