// Modular arithmetic on LaneBigInts, in constant time. Each operation is a function call that takes
// its operands from memory. It then has all the registers to itself, and does not spill. A result
// may overwrite an operand.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "gbp/crypto/bn/inverse.hpp"
#include "gbp/crypto/bn/lane_product.hpp"

namespace gbp::detail {

// ---- Converting between a LaneBigInt and an array of 32-bit words

// An unsigned number, low word first.
template <int Bits>
using Natural = std::array<u32, std::size_t{Bits} / 32>;

template <class S, class Group>
class LaneWords {
  using Columns = PerLane<Group, typename S::Columns>;
  static constexpr u32 digit_bits = Radix30::bits;
  static constexpr i64 mask = (i64{1} << digit_bits) - 1;

 public:
  // Reads `count` words, which may be fewer than the number has.
  GBP_HD_CALLED static void load(Group group, LaneBigInt<S>& x, const u32* words, u32 count) {
    const auto field = [&](int lane, std::size_t i) {
      const u32 first = position(lane, i);
      const auto word = [&](u32 ahead) -> u64 {
        return first / 32 + ahead < count ? words[first / 32 + ahead] : 0;
      };
      return static_cast<i64>((word(1) << 32 | word(0)) >> first % 32) & mask;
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
        const u32 skip = (0U - first) % 32;
        if (skip >= digit_bits || first + skip >= S::bits) continue;
        words[(first + skip) / 32] = static_cast<u32>(at(i) >> skip | above << (digit_bits - skip));
      }
    });
  }
};

// ---- Arithmetic

// What is computed once for a modulus, whichever lanes will use it.
template <int Bits>
struct PreparedModulus {
  static constexpr int exponent = 5 * Bits / 2;

  Natural<Bits> value;  // odd, with its top bit set
  Natural<Bits> power;  // 2^exponent modulo the value
};

// An odd modulus m, for numbers that have the LaneLayout S.
template <class S, class Group>
class LaneModulus {
  using Word = Radix30::Word;
  using Words = LaneWords<S, Group>;

 public:
  using Number = LaneBigInt<S>;
  using Prepared = PreparedModulus<S::bits>;

  // Loads the modulus into `storage`, which must outlive this object.
  GBP_HD LaneModulus(Group group, const Prepared& prepared, Number& storage)
      : group_{group}, m_{&storage}, n0_{0 - inverse_of_word(prepared.value[0])} {
    load(storage, prepared.value);
  }

  [[nodiscard]] GBP_HD Group group() const { return group_; }

  // The modulus in registers, for an inner loop that keeps its operands there too.
  [[nodiscard]] GBP_HD LaneProduct<S, Group> in_registers() const {
    return {group_, m_->read(group_), n0_};
  }

  GBP_HD void load(Number& x, const u32* words, u32 count) const {
    Words::load(group_, x, words, count);
  }
  template <std::size_t N>
  GBP_HD void load(Number& x, const std::array<u32, N>& words) const {
    load(x, words.data(), N);
  }
  // Requires an exponent of at most S::bits.
  GBP_HD void load_power_of_two(Number& x, u32 exponent) const {
    Words::load_power_of_two(group_, x, exponent);
  }
  // Sets x to R^2 mod m. Multiplying by that brings a number into Montgomery form.
  GBP_HD void load_r_squared(Number& x, const Prepared& prepared, Number& spare) const {
    constexpr u32 missing_bits = 3 * S::r_bits - Prepared::exponent;
    static_assert(missing_bits <= S::bits);
    load(x, prepared.power);
    load_power_of_two(spare, missing_bits);
    multiply(x, x, spare);
  }

  // 1 / radix^d for d = 1 to Lag, as LaneProduct::multiply_with_lag needs them.
  template <std::size_t Lag>
  [[nodiscard]] GBP_HD std::array<LaneDigits<S, Group>, Lag> fractions(Number& spare) const {
    static_assert(Radix30::bits % 2 == 0);
    std::array<LaneDigits<S, Group>, Lag> all{};
    GBP_UNROLL
    for (u32 d = 1; d <= Lag; ++d) {
      load_power_of_two(spare, (S::r_bits - d * Radix30::bits) / 2);
      multiply(spare, spare, spare);
      all[d - 1] = spare.read(group_);
    }
    return all;
  }

  // Writes x mod m as plain words. Requires |x| < m, as it is after `multiply`.
  GBP_HD void store(Natural<S::bits>& words, const Number& x) const {
    Words::store(group_, words, x, *m_);
  }

  // These two do not reduce their result.
  GBP_HD void add(Number& x, const Number& a, const Number& b) const {
    call_add(group_, x, a, b, 1);
  }
  GBP_HD void subtract(Number& x, const Number& a, const Number& b) const {
    call_add(group_, x, a, b, -1);
  }

  // x = a * b / R mod m.
  GBP_HD void multiply(Number& x, const Number& a, const Number& b) const {
    call_multiply(*this, x, a, b);
  }

  GBP_HD void square(Number& x) const { call_square(*this, x); }

 private:
  GBP_HD_CALLED static void call_square(LaneModulus m, Number& x) {
    x.write(m.group_, m.in_registers().square(x.read(m.group_)));
  }
  GBP_HD_CALLED static void call_add(Group group, Number& x, const Number& a, const Number& b,
                                     int sign) {
    const auto left = a.read(group);
    const auto right = b.read(group);
    const auto sum = [&](int lane, std::size_t i) {
      return static_cast<i64>(left[lane][i]) + sign * static_cast<i64>(right[lane][i]);
    };
    x.write(group, S::carry(group, S::columns_of(group, sum)));
  }
  GBP_HD_CALLED static void call_multiply(LaneModulus m, Number& x, const Number& a,
                                          const Number& b) {
    x.write(m.group_, m.in_registers().multiply(a.read(m.group_), b.read(m.group_)));
  }

  Group group_;
  const Number* m_;
  Word n0_;
};

}  // namespace gbp::detail
