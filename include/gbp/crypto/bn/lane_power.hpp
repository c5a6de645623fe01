// Modular exponentiation of LaneBigInts: two methods for a secret exponent, and one for a public
// one.
//
// A method for a secret exponent works on `lanes` lanes, in constant time. Its caller puts 1 in
// table[0] and the base in table[1], in Montgomery form. It leaves the power in table[0], in the
// same form and within 2m of zero. It may overwrite the rest of the table.
#pragma once

#include <array>
#include <cstddef>

#include "gbp/crypto/bn/lane_modulus.hpp"

namespace gbp::detail {

// The method that does the least work. For each window of bits it multiplies by a table entry,
// which it picks by reading the whole table.
template <class S, int Window>
struct FixedWindows {
  using Layout = S;
  static constexpr int lanes = S::lanes;
  static constexpr u32 entries = 1U << Window;
  using Table = std::array<LaneBigInt<S>, entries>;
  static_assert(32 % Window == 0);

  template <class Group>
  GBP_HD static void raise(LaneModulus<S, Group> modulus, Table& table,
                           const Natural<S::bits>& exponent) {
    GBP_NO_UNROLL
    for (u32 entry = 2; entry < entries; ++entry) {
      modulus.multiply(table[entry], table[entry - 1], table[1]);
    }

    const Group group = modulus.group();
    const auto m = modulus.in_registers();
    const auto entry_at = [&](u32 bit) {
      return pick(group, table, (exponent[bit / 32] >> bit % 32) % entries);
    };
    u32 bit = S::bits - Window;
    auto power = entry_at(bit);
    GBP_NO_UNROLL
    while (bit != 0) {
      bit -= Window;
      GBP_NO_UNROLL
      for (int step = 0; step < Window; ++step) power = m.square(power);
      power = m.multiply(power, entry_at(bit));
    }
    table[0].write(group, power);
  }

 private:
  template <class Group>
  GBP_HD static LaneDigits<S, Group> pick(Group group, const Table& table, u32 secret) {
    return group.each([&](int lane) {
      typename LaneBigInt<S>::Share picked{};
      GBP_UNROLL_BY(4)
      for (u32 entry = 0; entry < entries; ++entry) {
        picked = ct::select(ct::Mask::is_zero(entry ^ secret), table[entry].share_of(lane), picked);
      }
      return LaneBigInt<S>::digits_of(picked);
    });
  }
};

// The method that takes the least time. It goes through the exponent from its lowest bit, one
// product deep for each. Half of the lanes square the base, while the others multiply the power by
// the base or by 1.
template <class S, std::size_t Lag>
struct SquaresBesideProducts {
  using Layout = S;
  static constexpr int lanes = 2 * S::lanes;
  using Table = std::array<LaneBigInt<S>, 2>;

  template <class Group>
  GBP_HD static void raise(LaneModulus<S, Group> modulus, Table& table,
                           const Natural<S::bits>& exponent) {
    const Group group = modulus.group();
    const auto squares = [](int lane) { return ct::Mask::from_public(lane >= S::lanes); };
    const auto one = table[0].read(group);
    const auto base = table[1].read(group);
    const auto fractions = modulus.template fractions<Lag>(table[1]);
    const auto m = modulus.in_registers();
    auto own =
        group.each([&](int lane) { return ct::select(squares(lane), base[lane], one[lane]); });
    GBP_NO_UNROLL
    for (u32 bit = 0; bit < S::bits; ++bit) {
      const auto set = ct::Mask::from_low_bit(exponent[bit / 32] >> bit % 32);
      const auto square = group.shuffle(own, [](int lane) { return lane | S::lanes; });
      const auto factor = group.each(
          [&](int lane) { return ct::select(set | squares(lane), square[lane], one[lane]); });
      own = m.multiply_with_lag(own, factor, fractions);
    }
    table[0].write(group, group.shuffle(own, [](int lane) { return S::place(lane); }));
  }
};

template <int Bits>
struct PublicExponent {
  Natural<Bits> value;  // odd
  u32 bits;
};

// Multiplies x by base^(e - 1), for a base in Montgomery form, which it overwrites. The time
// depends on the exponents of all the items in the wave, and on nothing else.
template <class S, class Group>
GBP_HD void multiply_by_power_minus_one_vartime(const LaneModulus<S, Group>& m, LaneBigInt<S>& x,
                                                LaneBigInt<S>& base,
                                                const PublicExponent<S::bits>& e,
                                                LaneBigInt<S>& spare) {
  const u32 bits = e.bits;
  u32 word = e.value[0];
  GBP_NO_UNROLL
  for (u32 bit = 1; m.group().any_in_wave(bit < bits); ++bit) {
    word = bit % 32 == 0 ? e.value[bit / 32] : word >> 1;
    const bool set = (word & 1) != 0;
    m.square(base);
    if (m.group().any_in_wave(set)) m.multiply(set ? x : spare, x, base);
  }
}

}  // namespace gbp::detail
