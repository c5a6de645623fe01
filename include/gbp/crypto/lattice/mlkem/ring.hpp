// Polynomials modulo X^256 + 1 and q = 3329, and their transform (FIPS 203, section 4.3). All is
// constant time, and only the compiler divides.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "gbp/crypto/lattice/lattice.hpp"

namespace gbp::detail::fips203 {

using namespace lattice;

inline constexpr i32 q = 3329;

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

struct Ring {
  static constexpr unsigned shortest_half = 2;

  GBP_HD static Factor zeta(unsigned index) {
    static constexpr auto zetas = make_zetas<Factor, 7>(17, q);
    return zetas[index];
  }
  GBP_HD static i32 multiply(i32 x, Factor w) { return fips203::multiply(x, w); }
};

// From |x| < q to |x| < 8q.
template <class Group>
GBP_HD void ntt(Group group, Poly<Group>& f) {
  run_layers<Ring, degree / 2, false>(group, f);
}

// The inverse transform leaves this factor in, for its caller to remove after its last addition.
inline constexpr i32 ntt_gain = degree / 2;

// From what reduce() gives to |x| < ntt_gain * 9q/8.
template <class Group>
GBP_HD void inverse_ntt(Group group, Poly<Group>& f) {
  run_layers<Ring, 2, true>(group, f);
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
        const Factor w = Ring::zeta(
            Layer<Ring, 2, false>::twiddle(first_held<Group>(lane) + static_cast<unsigned>(i)));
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
  // A group of one lane is a CPU thread, whose stack may be small. Wider groups hold these in
  // registers.
  using Stored = std::conditional_t<Group::width == 1, std::int16_t, i32>;
  static_assert(8 * q < 1 << 15);

  struct Pair {
    Stored even, odd, twisted;
  };

  Group group_;
  std::array<PerLane<Group, std::array<Pair, held_by<Group> / 2>>, Rank> pairs_;
};

// ---- To and from bytes (section 4.2.1)

template <class Group>
GBP_HD void write_reduced(Group group, u8* bytes, const Poly<Group>& f) {
  encode<12>(group, bytes, f, [](i32 x) { return canonical(x); });
}

// round(2^Bits * x / q) mod 2^Bits, for x in [0, q). The reciprocal is too large by less than
// 2^-35 and the numerator is below 2^23, so the quotient is too large by less than 1/q.
template <unsigned Bits>
GBP_HD u32 compress(i32 x) {
  static_assert(Bits < 12);
  constexpr u64 reciprocal = (u64{1} << 35) / q + 1;
  const u32 numerator = (static_cast<u32>(x) << Bits) + q / 2;
  return static_cast<u32>(numerator * reciprocal >> 35) & ((1U << Bits) - 1);
}

template <unsigned Bits>
GBP_HD u32 decompress(u32 field) {
  // Hidden from the compiler, which would see a choice between two values and might branch.
  if constexpr (Bits == 1) field = ct::barrier(field);
  return (field * q + (1U << (Bits - 1))) >> Bits;
}

template <unsigned Bits, class Group>
GBP_HD void write_compressed(Group group, u8* bytes, const Poly<Group>& f) {
  encode<Bits>(group, bytes, f, [](i32 x) { return compress<Bits>(x); });
}

template <unsigned Bits, class Group>
GBP_HD Poly<Group> read_compressed(Group group, const u8* bytes) {
  return decode<Bits>(group, bytes, [](u32 field) { return decompress<Bits>(field); });
}

}  // namespace gbp::detail::fips203
