// Modular exponentiation on tensor cores, in constant time: all but the matrix products, which
// rns_power.hpp and rns_warpgroup_power.hpp each arrange in their own way.
//
// A number is held as residues in two bases A and B: see rns_bases.hpp. Montgomery's product of x
// and y modulo p, with A as its radix, is then (Kawamura, Koike, Sano and Shimbo, "Cox-Rower
// architecture for fast parallel Montgomery multiplication", 2000):
//
//   1. In base A, q = -xy / p.
//   2. q is extended to base B. It may be off by a multiple of A, which adds a multiple of p below.
//   3. In base B, r = (xy + qp) / A. That division is exact, and r is within 2^15 p of zero.
//   4. r is extended to base A. This must be exact, so two more columns add up the weights as
//      fractions of B. Rounded, that sum says how many times B has to be taken off.
//
// Steps 2 and 4 are nearly all of the work, and are matrix products. p enters only through one
// residue for each prime, so the matrices are public, and each row of a tile may have its own key.
#pragma once

#include <array>
#include <cstddef>

#include "gbp/base/block.hpp"
#include "gbp/crypto/bn/rns_methods.hpp"
#include "gbp/crypto/bn/tile_product.hpp"

namespace gbp::detail {

// The numbers of 16 rows.
template <int Bits>
struct RnsTile {
  // A number for each row, in one base: by group, and then by lane.
  using Residues = std::array<std::array<ResiduePair, block_wave_width>, RnsBases<Bits>::groups>;

  std::array<Residues, 2> latest;  // q in base A, and r in base B
  std::array<Residues, 2> over_p;  // in base A: the two words of a SmallPrime::Factor
  Residues p;                      // in base B
};

// Which residues a wave computes: some consecutive groups of one base.
struct RnsRole {
  RnsBase base;
  u32 first_group;
  u32 groups;
};

// 1 / p modulo one prime of base A, for each of a lane's two rows.
struct InversePair {
  ResiduePair value, quotient;

  [[nodiscard]] GBP_HD ResiduePair times(SmallPrime m, ResiduePair x) const {
    return {{m.multiply(x[0], {value[0], quotient[0]}), m.multiply(x[1], {value[1], quotient[1]})}};
  }
};

// Residues as the operand of a matrix product.
GBP_HD RowWords row_words(ResiduePair pair) {
  GBP_BOUND(pair[0] >= 0 && pair[1] >= 0);
  return {static_cast<u32>(pair[0]), static_cast<u32>(pair[1])};
}

// Two columns as one number.
GBP_HD i32 joined(const TileSums& sums, std::size_t row) {
  return sums[row][0] + sums[row][1] * 0x100;
}

// How many times step 4 takes B off.
GBP_HD i32 wraps_in(const TileSums& fraction, std::size_t row) {
  return (joined(fraction, row) + 0x8000) >> 16;
}

// The end of step 2 or 4: the residues that a group's four columns add up to. With `TakesWraps`, it
// also takes off the multiple of B.
template <bool TakesWraps>
GBP_HD ResiduePair extended_from(const auto& constants, const TileSums& low, const TileSums& high,
                                 const TileSums& fraction) {
  ResiduePair residues{};
  GBP_UNROLL
  for (std::size_t row = 0; row < 2; ++row) {
    const i32 wraps = TakesWraps ? wraps_in(fraction, row) : 0;
    residues[row] = constants.prime.reduce_short(joined(low, row) + wraps * constants.wrap_low,
                                                 joined(high, row) + wraps * constants.wrap_high,
                                                 constants.minus_k);
  }
  return residues;
}

// Step 1, but for the sign, which is in the matrix.
template <class Step>
GBP_HD ResiduePair product_in_a(SmallPrime m, ResiduePair x, ResiduePair y,
                                const InversePair& over_p) {
  if constexpr (!has_divided_factor<Step>) x = over_p.times(m, x);
  return {{m.positive_product(x[0], y[0]), m.positive_product(x[1], y[1])}};
}

// Step 3.
GBP_HD ResiduePair product_in_b(SmallPrime m, ResiduePair x, ResiduePair y, ResiduePair q,
                                ResiduePair p) {
  return {
      {m.positive_products(x[0], y[0], q[0], p[0]), m.positive_products(x[1], y[1], q[1], p[1])}};
}

// The tasks of one block, which are those of the RnsItems item_at(0) to item_at(count - 1), and
// their conversion to residues and back.
template <class Method, std::size_t Tiles, class ItemAt>
struct RnsWork {
  using Bases = RnsBases<Method::bits>;
  using Prime = typename Bases::Prime;
  using Residues = typename RnsTile<Method::bits>::Residues;

  std::array<RnsTile<Method::bits>, Tiles>& tiles;
  const Bases& bases;
  u32 count;
  ItemAt item_at;

  GBP_HD static u32 at(int lane) { return static_cast<u32>(lane); }

  [[nodiscard]] GBP_HD const Prime& prime(RnsRole role, std::size_t group, int lane) const {
    return bases.primes[role.base][4 * (role.first_group + group) + at(lane) % 4];
  }

  [[nodiscard]] GBP_HD InversePair over_p(u32 tile, std::size_t group, int lane) const {
    return {tiles[tile].over_p[0][group][at(lane)], tiles[tile].over_p[1][group][at(lane)]};
  }

  template <std::size_t OwnGroups = 0>
  [[nodiscard]] GBP_HD auto view(RnsRole role, u32 tile, int lane) const {
    const u32 quad = at(lane) / 4;
    const u32 item = tile * Method::items_in_tile + Method::item_of(quad);
    const u32 given = item < count ? item : count - 1;
    const u32 in_table = given % Method::items_in_table;
    return RnsLane<Method, OwnGroups>{{item_at(given).tasks, item_at(given - in_table).table},
                                      item < count,
                                      quad,
                                      4 * in_table + at(lane) % 4,
                                      role.base * u32{Bases::groups} + role.first_group,
                                      &prime(role, 0, lane)};
  }

  GBP_HD void convert_from_words(RnsRole role, u32 tile, int lane) const {
    const auto own = view(role, tile, lane);
    GBP_NO_UNROLL
    for (u32 group = 0; group < role.groups; ++group) {
      const Prime constants = prime(role, group, lane);
      const SmallPrime m = constants.step.prime;
      ResiduePair modulus{};
      ResiduePair base{};
      ResiduePair one{};
      GBP_UNROLL_BY(4)
      for (std::size_t word = 0; word < Method::bits / 32; ++word) {
        GBP_UNROLL
        for (std::size_t row = 0; row < 2; ++row) {
          const auto& task = own.item.tasks[Method::task_of(own.quad, row)];
          modulus[row] = m.reduce(i64{modulus[row]} + task.modulus[word]);
          base[row] = m.reduce(i64{base[row]} + task.base[word]);
          one[row] = m.reduce(i64{one[row]} + task.one[word]);
        }
      }
      GBP_UNROLL
      for (std::size_t row = 0; row < 2; ++row) {
        modulus[row] = m.multiply(modulus[row], constants.from_words);
        base[row] = m.positive_product(base[row], constants.from_words);
        one[row] = m.positive_product(one[row], constants.from_words);
      }
      const u32 index = role.first_group + group;
      if (role.base == base_a) {
        GBP_UNROLL
        for (std::size_t row = 0; row < 2; ++row) {
          const auto factor = m.factor(m.invert(modulus[row], constants.two_to_32));
          tiles[tile].over_p[0][index][at(lane)][row] = factor.value;
          tiles[tile].over_p[1][index][at(lane)][row] = factor.quotient;
        }
      } else {
        tiles[tile].p[index][at(lane)] = modulus;
      }
      tiles[tile].latest[role.base][index][at(lane)] = Method::begin(own, group, base, one);
    }
  }

  // Divides a lane's entries for one group of base A by p, once for all the steps that use them.
  GBP_HD void divide_entries(u32 tile, u32 group, int lane, const InversePair& inverse) const {
    const auto own = view({base_a, group, 1}, tile, lane);
    if (!own.is_present) return;
    GBP_NO_UNROLL
    for (u32 entry = 0; entry < Method::entries; ++entry) {
      own.set_entry(0, entry, inverse.times(own.primes->step.prime, own.entry(0, entry)));
    }
  }

  // Makes the results from the tiles' residues in base B. Each of the block's waves calls this, and
  // for_each_role(visit) calls visit(role, tile, lane) for that wave's part of the residues.
  template <u32 Waves>
  GBP_HD void convert_to_words(auto block, auto for_each_role) const {
    block.sync();
    for_each_role([&](RnsRole role, u32 tile, int lane) {
      if (role.base == base_b) find_shares(role, tile, lane);
    });
    block.sync();
    constexpr u32 waves_for_all_rows = (Tiles + 1) / 2;
    const auto index = static_cast<u32>(block.index());
    const u32 first_row = index % waves_for_all_rows * block_wave_width;
    block.wave().each([&](int lane) {
      sum_words(first_row + at(lane), index / waves_for_all_rows, Waves / waves_for_all_rows);
    });
    block.sync();
    if (index < waves_for_all_rows) {
      block.wave().each([&](int lane) { carry_words(first_row + at(lane)); });
    }
    block.sync();
  }

 private:
  // By the Chinese remainder theorem, a result is the sum of a share of B / m for each prime m of
  // base B, less a multiple of B. This replaces each residue by that share.
  GBP_HD void find_shares(RnsRole role, u32 tile, int lane) const {
    GBP_NO_UNROLL
    for (u32 group = 0; group < role.groups; ++group) {
      const Prime& constants = prime(role, group, lane);
      ResiduePair& x = tiles[tile].latest[base_b][role.first_group + group][at(lane)];
      const ResiduePair p = tiles[tile].p[role.first_group + group][at(lane)];
      GBP_UNROLL
      for (std::size_t row = 0; row < 2; ++row) {
        x[row] = constants.step.prime.positive_products(x[row], constants.to_share, p[row],
                                                        constants.to_offset_share);
      }
    }
  }

  // In the last two steps, each lane has one row, counted through all the tiles. Null if that has
  // no result.
  [[nodiscard]] GBP_HD RnsTask<Method::bits>* task_in(u32 row) const {
    const u32 quad = row / 2 % 8;
    const u32 item = row / 16 * Method::items_in_tile + Method::item_of(quad);
    if (item >= count || !Method::has_result(row % 2)) return nullptr;
    return &item_at(item).tasks[Method::task_of(quad, row % 2)];
  }

  // Adds up the shares for every `stride`th word, without the carries between words.
  GBP_HD void sum_words(u32 row, u32 first_word, u32 stride) const {
    auto* const task = task_in(row);
    if (task == nullptr) return;
    const auto share = [&](u32 i) -> u64 {
      const Residues& shares = tiles[row / 16].latest[base_b];
      return static_cast<u32>(shares[i / 4][row / 2 % 8 * 4 + i % 4][row % 2]);
    };

    u64 wraps = u64{1} << 55;
    GBP_UNROLL_BY(12)
    for (u32 i = 0; i < Bases::size; ++i) wraps += share(i) * bases.primes[base_b][i].reciprocal;
    wraps >>= 56;

    GBP_NO_UNROLL
    for (u32 word = first_word; word < Bases::result_words; word += stride) {
      u64 low = wraps * bases.share_words[word][Bases::size];
      u64 high = 0;
      GBP_UNROLL_BY(12)
      for (u32 i = 0; i < Bases::size; ++i) {
        const u64 product = share(i) * bases.share_words[word][i];
        low += static_cast<u32>(product);
        high += product >> 32;
      }
      task->result[word] = static_cast<u32>(low);
      task->carries[word] = high + (low >> 32);
    }
  }

  GBP_HD void carry_words(u32 row) const {
    auto* const task = task_in(row);
    if (task == nullptr) return;
    u64 carry = 0;
    GBP_UNROLL_BY(8)
    for (u32 word = 0; word < Bases::result_words; ++word) {
      carry += task->result[word];
      task->result[word] = static_cast<u32>(carry);
      carry = (carry >> 32) + task->carries[word];
    }
  }
};

}  // namespace gbp::detail
