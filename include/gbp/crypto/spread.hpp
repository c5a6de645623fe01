// Long signed numbers whose digits are spread over a group's lanes, in constant time.
#pragma once

#include <array>
#include <cstddef>

#include "gbp/base/ct.hpp"
#include "gbp/base/lanes.hpp"
#include "gbp/crypto/digits.hpp"

namespace gbp::detail {

// An unsigned number in memory, low word first.
template <int Bits>
using Natural = std::array<u32, Bits / 32>;

// How a number of about `Bits` bits is shared out: the lowest digits are lane 0's.
template <class UnitType, int Bits, int Lanes>
struct Spread {
  using Unit = UnitType;
  static constexpr int bits = Bits;
  static constexpr int lanes = Lanes;
  // Room for a sign, and for sums of a few numbers, so that no product needs a subtraction.
  static constexpr int spare_bits = 8;
  static constexpr int all_digits = (Bits + spare_bits + Unit::bits - 1) / Unit::bits;
  static constexpr int digits = (all_digits + Lanes - 1) / Lanes;  // in each lane
  static constexpr int used_lanes = (all_digits + digits - 1) / digits;

  static_assert(Lanes >= 2 && digits >= 2 && 2 * digits <= Unit::products_in_column);
};

// A number within 4 * 2^bits of zero. Each lane's first digit is loose.
template <class S, class Group>
class SpreadNumber {
  static_assert(Group::width == S::lanes);
  using Unit = typename S::Unit;
  static constexpr std::size_t size = S::digits;

 public:
  using Digits = std::array<typename Unit::Digit, size>;
  // The same places as the digits, with carries still to make.
  using Columns = PerLane<Group, std::array<i64, size>>;

  PerLane<Group, Digits> digits;

  // A lane's carry joins the next lane's first digit, and goes no further. Requires last columns
  // within 2.5 * 2^bits of zero, after what they take from the others.
  GBP_HD static SpreadNumber from_columns(Group group, const Columns& columns) {
    SpreadNumber number{};
    const auto out = group.each([&](int lane) {
      i64 carry = 0;
      GBP_UNROLL
      for (std::size_t i = 0; i < size; ++i) {
        const i64 sum = columns[lane][i] + carry;
        number.digits[lane][i] = Unit::low_digit(static_cast<typename Unit::Word>(sum));
        carry = (sum + (i64{1} << (Unit::bits - 1))) >> Unit::bits;
      }
      return static_cast<std::int32_t>(carry);
    });
    const auto in = group.shuffle(out, [](int lane) { return lane - 1; });  // the last has none
    group.each([&](int lane) { number.digits[lane][0] += in[lane]; });
    return number;
  }

  // Reads `count` words, which may be fewer than the number has.
  GBP_HD_CALLED static SpreadNumber load(Group group, const u32* words, u32 count) {
    return from_columns(group, columns_of(group, [&](int lane, std::size_t i) {
                          const u32 first = position(lane, i);
                          const auto word = [&](u32 ahead) -> u64 {
                            return first / 32 + ahead < count ? words[first / 32 + ahead] : 0;
                          };
                          u64 field = (word(1) << 32 | word(0)) >> first % 32;
                          if constexpr (Unit::bits > 32)
                            field |= word(2) << 32 << (32 - first % 32);
                          return static_cast<i64>(field) & mask;
                        }));
  }
  template <std::size_t N>
  GBP_HD static SpreadNumber load(Group group, const std::array<u32, N>& words) {
    return load(group, words.data(), N);
  }

  GBP_HD static SpreadNumber power_of_two(Group group, u32 exponent) {
    return from_columns(group, columns_of(group, [&](int lane, std::size_t i) {
                          const u32 shift = exponent - position(lane, i);
                          return shift < Unit::bits ? i64{1} << shift : 0;
                        }));
  }

  // This plus `sign` times the other, for a sign of 1 or -1.
  [[nodiscard]] GBP_HD SpreadNumber plus(Group group, const SpreadNumber& other,
                                         int sign = 1) const {
    return from_columns(group, columns_of(group, [&](int lane, std::size_t i) {
                          return digit(lane, i) + sign * other.digit(lane, i);
                        }));
  }

  // Writes x modulo m, from 0 to m - 1, for |x| < m < 2^bits. Lanes read it after a sync.
  GBP_HD_CALLED static void store(Group group, SpreadNumber x, SpreadNumber m, u32* words) {
    Columns columns = columns_of(group, [&](int lane, std::size_t i) { return x.digit(lane, i); });
    const i64 negative = settle(group, columns);
    columns = columns_of(group, [&](int lane, std::size_t i) {
      return columns[lane][i] + (m.digit(lane, i) & negative);
    });
    settle(group, columns);

    // A lane writes the words that begin in its digits. They end within two more.
    const auto beyond = group.shuffle(
        group.each([&](int lane) { return std::array{columns[lane][0], columns[lane][1]}; }),
        [](int lane) { return lane + 1; });
    group.each([&](int lane) {
      const auto at = [&](std::size_t i) {
        return static_cast<u64>(i < size ? columns[lane][i] : beyond[lane][i - size]);
      };
      GBP_UNROLL
      for (std::size_t i = 0; i < size; ++i) {
        const u32 first = position(lane, i);
        const u64 above = at(i + 1) | at(i + 2) << Unit::bits;
        GBP_NO_UNROLL
        for (u32 skip = (0U - first) % 32; skip < Unit::bits && first + skip < S::bits;
             skip += 32) {
          words[(first + skip) / 32] =
              static_cast<u32>(at(i) >> skip | above << (Unit::bits - skip));
        }
      }
    });
  }

 private:
  static constexpr i64 mask = (i64{1} << Unit::bits) - 1;

  [[nodiscard]] GBP_HD i64 digit(int lane, std::size_t i) const {
    return static_cast<i64>(digits[lane][i]);
  }

  GBP_HD static u32 position(int lane, std::size_t i) {
    return (static_cast<u32>(lane) * u32{size} + static_cast<u32>(i)) * Unit::bits;
  }

  GBP_HD static Columns columns_of(Group group, auto column) {
    return group.each([&](int lane) {
      std::array<i64, size> columns{};
      GBP_UNROLL
      for (std::size_t i = 0; i < size; ++i) columns[i] = column(lane, i);
      return columns;
    });
  }

  // Makes every carry, which leaves the unsigned digits of the number's two's complement. Returns
  // all ones if it is negative, and else zero.
  GBP_HD static i64 settle(Group group, Columns& columns) {
    auto carries = group.each([](int) { return std::int32_t{0}; });
    auto carried = carries;
    GBP_NO_UNROLL
    for (int pass = 0; pass < S::lanes; ++pass) {
      const auto in = group.shuffle(carries, [](int lane) { return lane - 1; });
      group.each([&](int lane) {
        i64 carry = lane == 0 ? 0 : in[lane];
        GBP_UNROLL
        for (std::size_t i = 0; i < size; ++i) {
          const i64 sum = columns[lane][i] + carry;
          columns[lane][i] = sum & mask;
          carry = sum >> Unit::bits;
        }
        carries[lane] = static_cast<std::int32_t>(carry);
        carried[lane] += carries[lane];
      });
    }
    return ct::barrier(group.broadcast(carried, S::lanes - 1));
  }
};

}  // namespace gbp::detail
