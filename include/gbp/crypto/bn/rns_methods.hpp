// Two ways to raise a number to a secret exponent in constant time, for rns_work.hpp.
//
// That multiplies tiles of 16 rows, step after step. A lane holds a pair of rows, modulo one
// prime of each of a few groups. A method says which exponentiation each row belongs to, and what
// each step multiplies it by. Its last step multiplies by 1, which leaves Montgomery form.
#pragma once

#include <array>
#include <cstddef>

#include "gbp/crypto/bn/rns_bases.hpp"

namespace gbp::detail {

// One residue of each of a lane's two rows.
struct alignas(8) ResiduePair : std::array<i32, 2> {};
struct alignas(16) TwoPairs : std::array<ResiduePair, 2> {};

// One exponentiation modulo p. `base` and `one` are in Montgomery form: multiplied by A modulo p.
template <int Bits>
struct RnsTask {
  Natural<Bits> modulus, base, one;
  std::array<u32, Bits / 32 + 1> exponent;                // the last word is zero
  std::array<u32, RnsBases<Bits>::result_words> result;   // congruent to the power, and not reduced
  std::array<u64, RnsBases<Bits>::result_words> carries;  // out of its words, while it is summed
};

// The residues that a method keeps for `items_in_table` consecutive items: by base, group, pair of
// entries, item and place in the quad. Two entries are read at once, so a quad reads a run of 64
// bytes, and two quads can share a line of the cache.
template <class Method>
using RnsTable =
    std::array<std::array<std::array<TwoPairs, 4 * Method::items_in_table>, Method::entries / 2>,
               2 * RnsBases<Method::bits>::groups>;

// An item is two exponentiations. Items that share a table use that of the first.
template <class Method>
struct RnsItem {
  std::array<RnsTask<Method::bits>, 2>& tasks;
  RnsTable<Method>& table;
};

// What a method sees of one lane.
template <class Method, std::size_t Groups>
struct RnsLane {
  using Pairs = std::array<ResiduePair, Groups>;

  RnsItem<Method> item;
  bool is_present;  // if not, the lane must write nothing: it has been given another lane's item
  u32 quad;
  u32 place;         // among the lanes that share its table
  u32 first_column;  // of the item's table, for the lane's first group
  const typename RnsBases<Method::bits>::Prime* primes;  // every fourth is for one of its groups

  [[nodiscard]] GBP_HD auto& two_entries(std::size_t group, std::size_t pair) const {
    return (&item.table[first_column])[group][pair][place];
  }
  [[nodiscard]] GBP_HD ResiduePair entry(std::size_t group, std::size_t index) const {
    return two_entries(group, index / 2)[index % 2];
  }
  GBP_HD void set_entry(std::size_t group, std::size_t index, ResiduePair value) const {
    if (is_present) two_entries(group, index / 2)[index % 2] = value;
  }
  [[nodiscard]] GBP_HD static Pairs for_each_group(auto pair_of) {
    Pairs pairs{};
    GBP_UNROLL
    for (std::size_t group = 0; group < Groups; ++group) pairs[group] = pair_of(group);
    return pairs;
  }
  // A word whose lowest bits are the exponent's window of `Width` bits, from this one up.
  template <u32 Width>
  [[nodiscard]] GBP_HD u32 exponent_from(std::size_t task, u32 bit) const {
    const u32* const words = &item.tasks[task].exponent[bit / 32];
    if constexpr (32 % Width == 0) return words[0] >> bit % 32;
    return static_cast<u32>((u64{words[1]} << 32 | words[0]) >> bit % 32);
  }
};

// A step has `factor(lane, group, x, fetched)`, which gives the factor for a group's residues x,
// and may first replace x. All but the first also have `fetch(lane)`, which gives `fetched` for
// each group. That runs while the lane waits for x, so it should do as much of the work as it can.
struct SquareStep {
  GBP_HD static ResiduePair factor(const auto& /*lane*/, std::size_t /*group*/, ResiduePair x,
                                   ResiduePair /*fetched*/) {
    return x;
  }
};

// Whether a step's factor in base A has been divided by p already.
template <class Step>
inline constexpr bool has_divided_factor = requires { Step::is_divided; };

// The base of a step whose factor is what it has fetched.
struct FetchedFactor {
  GBP_HD static ResiduePair factor(const auto& /*lane*/, std::size_t /*group*/, ResiduePair /*x*/,
                                   ResiduePair fetched) {
    return fetched;
  }
};

struct TimesOneStep : FetchedFactor {
  GBP_HD static auto fetch(const auto& lane) {
    return lane.for_each_group([&](std::size_t group) {
      return ResiduePair{{lane.primes[4 * group].one, lane.primes[4 * group].one}};
    });
  }
};

// The method that does the least work. A quad has both exponentiations of an item. For each window
// of bits it multiplies by an entry of a table of powers, which it picks by reading them all.
// A wider window saves products, but the tables of a multiprocessor's items must fit its cache.
template <int Bits, u32 WindowBits = 3, u32 ItemsInTable = 1>
struct RnsWindows {
  static_assert(WindowBits == 2 || WindowBits == 3);
  static constexpr int bits = Bits;
  static constexpr u32 window_bits = WindowBits;
  static constexpr u32 entries = 1U << window_bits;
  static constexpr u32 items_in_table = ItemsInTable;
  static constexpr u32 items_in_tile = 8;

  GBP_HD static u32 item_of(u32 quad) { return quad; }
  GBP_HD static std::size_t task_of(std::size_t /*quad*/, std::size_t row) { return row; }
  GBP_HD static bool has_result(std::size_t /*row*/) { return true; }

  // Returns the residues that the first step starts from.
  GBP_HD static ResiduePair begin(const auto& lane, std::size_t group, ResiduePair base,
                                  ResiduePair one) {
    lane.set_entry(group, 0, one);
    lane.set_entry(group, 1, base);
    return base;
  }

  // Calls run() with each step in turn, and divide_table() to have base A's entries divided by p.
  GBP_HD static void for_each_step(auto run, auto divide_table) {
    GBP_NO_UNROLL
    for (u32 entry = 1; entry < entries; ++entry) run(TableStep{entry});
    divide_table();
    GBP_NO_UNROLL
    for (u32 window = (Bits - 1) / window_bits;; --window) {
      run(WindowStep{{}, window * window_bits});
      if (window == 0) break;
      GBP_NO_UNROLL
      for (u32 square = 0; square < window_bits; ++square) run(SquareStep{});
    }
    run(TimesOneStep{});
  }

 private:
  // Stores the latest power and multiplies it by the base. After the last, it starts again from 1.
  struct TableStep {
    u32 entry;

    [[nodiscard]] GBP_HD bool is_last() const { return entry == entries - 1; }
    [[nodiscard]] GBP_HD auto fetch(const auto& lane) const {
      return lane.for_each_group(
          [&](std::size_t group) { return lane.entry(group, is_last() ? 0 : 1); });
    }
    GBP_HD ResiduePair factor(const auto& lane, std::size_t group, ResiduePair& x,
                              ResiduePair fetched) const {
      lane.set_entry(group, entry, x);
      x = ct::select(ct::Mask::from_public(is_last()), fetched, x);
      return fetched;
    }
  };

  struct WindowStep : FetchedFactor {
    static constexpr bool is_divided = true;
    u32 lowest_bit;

    // Reads four entries at a time, as the larger sizes lack the registers for eight.
    template <class Lane>
    [[nodiscard]] GBP_HD typename Lane::Pairs fetch(const Lane& lane) const {
      std::array digits{lane.template exponent_from<window_bits>(0, lowest_bit),
                        lane.template exponent_from<window_bits>(1, lowest_bit)};
      typename Lane::Pairs picked{};
      GBP_UNROLL_BY(Bits <= 1024 ? 2 : 1)
      for (std::size_t half = 0; half < entries / 4; ++half) {
        for (u32& digit : digits) digit ^= 4;  // so that bit 2 is set if the entry is in this half
        picked = lane.for_each_group([&](std::size_t group) {
          const TwoPairs low = lane.two_entries(group, 2 * half);
          const TwoPairs high = lane.two_entries(group, 2 * half + 1);
          const ResiduePair of_half = select(digits, 1, select(digits, 0, high[1], high[0]),
                                             select(digits, 0, low[1], low[0]));
          return entries == 4 ? of_half : select(digits, 2, of_half, picked[group]);
        });
      }
      return picked;
    }
  };

  // Selects for each row by one bit of that row's digit.
  GBP_HD static ResiduePair select(const std::array<u32, 2>& digits, int bit, ResiduePair if_set,
                                   ResiduePair if_clear) {
    return {{ct::select(ct::Mask::from_top_bit(digits[0] << (31 - bit)), if_set[0], if_clear[0]),
             ct::select(ct::Mask::from_top_bit(digits[1] << (31 - bit)), if_set[1], if_clear[1])}};
  }
};

// The method that takes the least time. A quad has one exponentiation, and goes through its
// exponent from the lowest bit, one step for each. Its first row squares the base, while its second
// multiplies the power by that square or by 1.
template <int Bits>
struct RnsSquaresBesideProducts {
  static constexpr int bits = Bits;
  static constexpr std::size_t entries = 2;  // 1, for each of the item's two quads
  static constexpr u32 items_in_table = 1;
  static constexpr u32 items_in_tile = 4;

  GBP_HD static u32 item_of(u32 quad) { return quad / 2; }
  GBP_HD static std::size_t task_of(std::size_t quad, std::size_t /*row*/) { return quad % 2; }
  GBP_HD static bool has_result(std::size_t row) { return row == 1; }

  GBP_HD static ResiduePair begin(const auto& lane, std::size_t group, ResiduePair base,
                                  ResiduePair one) {
    lane.set_entry(group, lane.quad % 2, one);
    return {{base[0], one[1]}};
  }

  GBP_HD static void for_each_step(auto run, auto /*divide_table*/) {
    GBP_NO_UNROLL
    for (u32 bit = 0; bit < Bits; ++bit) run(BitStep{bit});
    run(TimesOneStep{});
  }

 private:
  struct BitStep {
    u32 bit;

    // Gives the residue of 1, and the exponent's bit.
    [[nodiscard]] GBP_HD auto fetch(const auto& lane) const {
      const auto is_set = static_cast<i32>(lane.template exponent_from<1>(lane.quad % 2, bit) & 1);
      return lane.for_each_group([&](std::size_t group) {
        return ResiduePair{{lane.entry(group, lane.quad % 2)[0], is_set}};
      });
    }
    GBP_HD static ResiduePair factor(const auto& /*lane*/, std::size_t /*group*/, ResiduePair x,
                                     ResiduePair fetched) {
      const auto is_set = ct::Mask::from_low_bit(static_cast<u32>(fetched[1]));
      return {{x[0], ct::select(is_set, x[0], fetched[0])}};
    }
  };
};

}  // namespace gbp::detail
