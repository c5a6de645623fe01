// Polynomials modulo X^256 + 1 and q = 8380417, and their transform (FIPS 204, sections 7.5 and
// 7.6). All is constant time, and only the compiler divides.
#pragma once

#include <array>
#include <cstddef>

#include "gbp/crypto/lattice/mldsa/types.hpp"

namespace gbp::detail::fips204 {

// A constant w in (-q/2, q/2), with the nearest fraction to w/q in units of 2^-32.
struct alignas(8) Factor {
  i32 value;
  i32 fraction;

  // For w in [0, q).
  static constexpr Factor of(u32 w) {
    return {static_cast<i32>(w) - (w > q / 2 ? q : 0),
            static_cast<i32>(((u64{w} << 32) + q / 2) / q)};
  }
};

struct Ring {
  static constexpr unsigned shortest_half = 1;

  GBP_HD static Factor zeta(unsigned index) {
    static constexpr auto zetas = make_zetas<Factor, 8>(1753, q);
    return zetas[index];
  }

  // x * w, of size at most q * (1/2 + |x| / 2^33), and so 3q/4 for any x.
  GBP_HD static i32 multiply(i32 x, Factor w) {
    const auto quotient = static_cast<u32>((i64{x} * w.fraction + (i64{1} << 31)) >> 32);
    return static_cast<i32>(static_cast<u32>(x) * static_cast<u32>(w.value) - quotient * u32{q});
  }
};

// x / 2^32, of size at most q/2 + |x| / 2^32.
GBP_HD i32 montgomery_reduce(i64 x) {
  constexpr u32 inverse = 58728449;
  static_assert(inverse * u32{q} == 1);
  return static_cast<i32>((x - i64{static_cast<i32>(static_cast<u32>(x) * inverse)} * q) >> 32);
}

// From |x| < q to [0, q).
GBP_HD i32 canonical(i32 x) {
  return x + static_cast<i32>(ct::Mask::from_top_bit(static_cast<u32>(x)).select(q, 0));
}

// From |x| < q to |x| < 6q.
template <class Group>
GBP_HD void ntt(Group group, Poly<Group>& f) {
  run_layers<Ring, degree / 2, false>(group, f);
}

// Undoes ntt(), and the 2^-32 that a product leaves. Requires |x| < q, or 2q on 32 lanes. Gives
// |x| <= 3q/4, so a coefficient whose least residue is below q/4 comes out as just that.
template <class Group>
GBP_HD void inverse_ntt(Group group, Poly<Group>& f) {
  static_assert(i64{degree} * q < i64{1} << 31, "a lone lane never reduces its sums");
  run_layers<Ring, 1, true>(group, f);
  combine(group, f, f, [](i32 x, i32 /*same*/) {
    constexpr Factor scale = Factor::of((u64{1} << 32) / degree % q);
    return Ring::multiply(x, scale);
  });
}

// Multiplies transforms of |x| < 6q, and by 2^-32. Gives |x| < 0.6q.
template <class Group>
GBP_HD void multiply(Group group, Poly<Group>& f, const Poly<Group>& g) {
  combine(group, f, g, [](i32 x, i32 y) { return montgomery_reduce(i64{x} * y); });
}

template <class Group>
GBP_HD void subtract(Group group, Poly<Group>& f, const Poly<Group>& g) {
  combine(group, f, g, [](i32 x, i32 y) { return x - y; });
}

// A polynomial in memory. A lane reads and writes only the coefficients that it holds.
struct Stored {
  std::array<Chunk, degree / 4> chunks;

  template <class Group>
  GBP_HD Poly<Group> read(Group group) const {
    Poly<Group> f;  // NOLINT(cppcoreguidelines-pro-type-member-init): the loop fills it
    for_each_four(group, [&](int lane, unsigned at, unsigned chunk) {
      const auto four = load_word<Chunk>(&chunks[chunk]);
      GBP_UNROLL_EVERYWHERE
      for (unsigned i = 0; i < 4; ++i) f[lane][at + i] = static_cast<i32>(four.words[i]);
    });
    return f;
  }

  template <class Group>
  GBP_HD void write(Group group, const Poly<Group>& f) {
    for_each_four(group, [&](int lane, unsigned at, unsigned chunk) {
      Chunk four{};
      GBP_UNROLL_EVERYWHERE
      for (unsigned i = 0; i < 4; ++i) four.words[i] = static_cast<u32>(f[lane][at + i]);
      store_word(&chunks[chunk], four);
    });
  }

  // Calls visit(lane, position in its share, index of the chunk).
  template <class Group>
  GBP_HD static void for_each_four(Group group, auto visit) {
    group.each([&](int lane) {
      GBP_UNROLL
      for (unsigned at = 0; at < held_by<Group>; at += 4) {
        visit(lane, at, (first_held<Group>(lane) + at) / 4);
      }
    });
  }
};

// The transforms of l polynomials. They are in memory, because keeping them in registers would
// halve the number of resident waves.
template <class P>
using Vector = std::array<Stored, P::l>;

// The standard's A, transformed, with coefficients in [0, q).
template <class P>
using Matrix = std::array<Vector<P>, P::k>;

// Fills each element with the transform of get(i).
template <std::size_t N, class Group>
GBP_HD void transform_into(Group group, std::array<Stored, N>& transforms, auto get) {
  GBP_NO_UNROLL
  for (unsigned i = 0; i < N; ++i) {
    Poly<Group> f = get(i);
    ntt(group, f);
    transforms[i].write(group, f);
  }
}

// A row of the matrix times transforms of |x| < 6q, and 2^-32. Gives |x| < 0.6q.
template <std::size_t L, class Group>
GBP_HD Poly<Group> dot(Group group, const std::array<Stored, L>& row,
                       const std::array<Stored, L>& vector) {
  static_assert(i64{L} * q * 6 * q >> 32 < q / 10);
  Poly<Group> f;  // NOLINT(cppcoreguidelines-pro-type-member-init): the loop fills it
  Stored::for_each_four(group, [&](int lane, unsigned at, unsigned chunk) {
    std::array<i64, 4> sums{};
    GBP_UNROLL
    for (std::size_t j = 0; j < L; ++j) {
      const auto a = load_word<Chunk>(&row[j].chunks[chunk]);
      const auto b = load_word<Chunk>(&vector[j].chunks[chunk]);
      GBP_UNROLL_EVERYWHERE
      for (unsigned i = 0; i < 4; ++i) {
        sums[i] += i64{static_cast<i32>(a.words[i])} * static_cast<i32>(b.words[i]);
      }
    }
    GBP_UNROLL_EVERYWHERE
    for (unsigned i = 0; i < 4; ++i) f[lane][at + i] = montgomery_reduce(sums[i]);
  });
  return f;
}

// ---- High and low parts (section 7.4), signed fields, and checks of size

struct Parts {
  i32 high;
  i32 low;
};

// Algorithm 35, for |x| < q.
GBP_HD Parts power2round(i32 x) {
  const i32 r = canonical(x);
  const i32 high = (r + (1 << (t0_bits - 1)) - 1) >> t0_bits;
  return {high, r - (high << t0_bits)};
}

// Algorithm 36, for |x| < q. The reciprocal is too large by at most 2^-48 and the numerator is
// below 2^24, so the quotient is too large by less than one part in the divisor.
template <class P>
GBP_HD Parts decompose(i32 x) {
  constexpr auto reciprocal = static_cast<u32>((u64{1} << 48) / (2 * P::gamma2) + 1);
  const i32 r = canonical(x);
  const auto high = static_cast<u32>(u64{static_cast<u32>(r + P::gamma2 - 1)} * reciprocal >> 48);
  const auto wraps = ct::Mask::from_top_bit(P::high_parts - 1 - high);
  return {static_cast<i32>(wraps.select(0, high)),
          r - static_cast<i32>(high * 2 * P::gamma2 - wraps.bits())};
}

// Algorithm 40, for |x| < q.
template <class P>
GBP_HD i32 use_hint_vartime(i32 x, bool hint) {
  const auto [high, low] = decompose<P>(x);
  if (!hint) return high;
  if (low > 0) return high == P::high_parts - 1 ? 0 : high + 1;
  return high == 0 ? P::high_parts - 1 : high - 1;
}

// BitUnpack and BitPack (Algorithms 19 and 17), whose fields count down from `Top`. A coefficient
// that does not fit is written as some other.
template <unsigned Bits, i32 Top, class Group>
GBP_HD Poly<Group> read_signed(Group group, const u8* bytes) {
  return decode<Bits>(group, bytes, [](u32 field) { return Top - static_cast<i32>(field); });
}
template <unsigned Bits, i32 Top, class Group>
GBP_HD void write_signed(Group group, u8* bytes, const Poly<Group>& f) {
  encode<Bits>(group, bytes, f, [](i32 x) { return (Top - x) & ((1 << Bits) - 1); });
}

// Finds whether any of many secret coefficients reaches its bound, and not which.
template <class Group>
class SizeCheck {
 public:
  GBP_HD explicit SizeCheck(Group group) : group_{group} {}

  // Looks at part(x) for each coefficient. Requires sizes below 2^30.
  GBP_HD void add(const Poly<Group>& f, i32 bound, auto part) {
    group_.each([&](int lane) {
      GBP_UNROLL
      for (std::size_t i = 0; i < held_by<Group>; ++i) {
        const i32 x = part(f[lane][i]);
        margins_[lane] |= static_cast<u32>((bound - 1 - x) | (bound - 1 + x));
      }
    });
  }
  GBP_HD void add(const Poly<Group>& f, i32 bound) {
    add(f, bound, [](i32 x) { return x; });
  }

  [[nodiscard]] GBP_HD ct::Mask all_below() const {
    const u64 over = group_.ballot([&](int lane) { return margins_[lane] >> 31; });
    return ct::Mask::is_zero(static_cast<u32>(over));
  }

 private:
  Group group_;
  PerLane<Group, u32> margins_{};
};

}  // namespace gbp::detail::fips204
