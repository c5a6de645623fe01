// ML-DSA's high and low parts (FIPS 204, section 7.4), its signed fields, and its checks of size.
#pragma once

#include <cstddef>

#include "gbp/crypto/lattice/mldsa/ring.hpp"

namespace gbp::detail::fips204 {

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
