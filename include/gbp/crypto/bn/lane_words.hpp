// Converts between a LaneBigInt and an array of 32-bit words, in constant time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "gbp/base/ct.hpp"
#include "gbp/crypto/bn/lane_bigint.hpp"

namespace gbp::detail {

// An unsigned number, low word first.
template <int Bits>
using Natural = std::array<u32, std::size_t{Bits} / 32>;

template <class S, class Group>
class LaneWords {
  using Columns = PerLane<Group, typename S::Columns>;
  static constexpr u32 digit_bits = S::Unit::bits;
  static constexpr i64 mask = (i64{1} << digit_bits) - 1;

 public:
  // Reads `count` words, which may be fewer than the number has.
  GBP_HD_CALLED static void load(Group group, LaneBigInt<S>& x, const u32* words, u32 count) {
    const auto field = [&](int lane, std::size_t i) {
      const u32 first = position(lane, i);
      const auto word = [&](u32 ahead) -> u64 {
        return first / 32 + ahead < count ? words[first / 32 + ahead] : 0;
      };
      const u64 lower = (word(1) << 32 | word(0)) >> first % 32;
      const u64 upper = digit_bits > 32 ? word(2) << 32 << (32 - first % 32) : 0;
      return static_cast<i64>(lower | upper) & mask;
    };
    x.write(group, S::carry(group, S::columns_of(group, field)));
  }

  GBP_HD_CALLED static void load_power_of_two(Group group, LaneBigInt<S>& x, u32 exponent) {
    const auto field = [&](int lane, std::size_t i) {
      const u32 shift = exponent - position(lane, i);
      return shift < digit_bits ? i64{1} << shift : 0;
    };
    x.write(group, S::carry(group, S::columns_of(group, field)));
  }

  // Writes x modulo m, from 0 to m - 1, for |x| < m < 2^bits. Any lane may then read the words.
  GBP_HD_CALLED static void store(Group group, Natural<S::bits>& words, const LaneBigInt<S>& x,
                                  const LaneBigInt<S>& m) {
    const auto digits = x.read(group);
    const auto modulus = m.read(group);
    auto columns = S::columns_of(
        group, [&](int lane, std::size_t i) { return static_cast<i64>(digits[lane][i]); });
    const i64 negative = propagate_carries(group, columns);
    columns = S::columns_of(group, [&](int lane, std::size_t i) {
      return columns[lane][i] + (static_cast<i64>(modulus[lane][i]) & negative);
    });
    propagate_carries(group, columns);
    write_words(group, words, columns);
    group.sync();
  }

 private:
  GBP_HD static u32 position(int lane, std::size_t i) {
    return static_cast<u32>(static_cast<std::size_t>(S::place(lane)) * S::size + i) * digit_bits;
  }

  // Makes every carry, which leaves the unsigned digits of the number's two's complement. Returns
  // all ones if it is negative, and else zero.
  GBP_HD static i64 propagate_carries(Group group, Columns& columns) {
    auto out = group.each([](int) { return std::int32_t{0}; });
    auto all_out = out;
    GBP_NO_UNROLL
    for (int pass = 0; pass < S::lanes; ++pass) {
      const auto in = group.shuffle(out, [](int lane) { return lane - 1; });
      group.each([&](int lane) {
        i64 carried = S::place(lane) == 0 ? 0 : in[lane];
        GBP_UNROLL
        for (std::size_t i = 0; i < S::size; ++i) {
          const i64 sum = columns[lane][i] + carried;
          columns[lane][i] = sum & mask;
          carried = sum >> digit_bits;
        }
        out[lane] = static_cast<std::int32_t>(carried);
        all_out[lane] += out[lane];
      });
    }
    return ct::barrier(group.broadcast(all_out, S::lanes - 1));
  }

  // Each lane writes the words that begin in its own digits. Such a word may reach into the next
  // lane's first two digits.
  GBP_HD static void write_words(Group group, Natural<S::bits>& words, const Columns& columns) {
    const auto firsts = group.each(
        [&](int lane) { return std::array<i64, 2>{columns[lane][0], columns[lane][1]}; });
    const auto beyond = group.shuffle(firsts, [](int lane) { return lane + 1; });
    group.each([&](int lane) {
      const auto at = [&](std::size_t i) {
        return static_cast<u64>(i < S::size ? columns[lane][i] : beyond[lane][i - S::size]);
      };
      GBP_UNROLL
      for (std::size_t i = 0; i < S::size; ++i) {
        const u32 first = position(lane, i);
        const u64 above = at(i + 1) | at(i + 2) << digit_bits;
        GBP_UNROLL
        for (u32 ahead = 0; ahead < digit_bits; ahead += 32) {
          const u32 skip = (0U - first) % 32 + ahead;
          if (skip >= digit_bits || first + skip >= S::bits) continue;
          words[(first + skip) / 32] =
              static_cast<u32>(at(i) >> skip | above << (digit_bits - skip));
        }
      }
    });
  }
};

}  // namespace gbp::detail
