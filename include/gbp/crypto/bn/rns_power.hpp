// Modular exponentiation on tensor cores, in constant time.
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
//
// The matrices stay in registers, so each wave holds a part of one, and computes the residues for a
// few groups of one base. The waves of base A do steps 4 and 1, and those of base B steps 2 and 3.
// They pass residues through shared memory, and work on two tiles in turn so that neither waits.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>

#include "gbp/base/block.hpp"
#include "gbp/crypto/bn/rns_methods.hpp"
#include "gbp/crypto/bn/tile_product.hpp"

namespace gbp::detail {

// How RnsPower spreads its work. A wave keeps so many slices of its weights and chunks of
// its fractions in registers, and reads the rest in every step.
template <u32 WavesInBase, u32 Tiles, u32 SlicesInA, u32 ChunksOfFractions, u32 SlicesInB>
struct RnsGeometry {
  static constexpr u32 waves_in_base = WavesInBase;
  static constexpr u32 tiles = Tiles;  // 1 or 2
  // For cards after sm_100, the assembler needs more registers for the same code.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ > 1000
  static constexpr u32 most_held = 6, most_fractions = 2;
#else
  static constexpr u32 most_held = 9, most_fractions = 4;
#endif
  static constexpr u32 held_in_a = SlicesInA < most_held ? SlicesInA : most_held;
  static constexpr u32 held_in_b = SlicesInB < most_held ? SlicesInB : most_held;
  template <RnsBase Base>
  static constexpr u32 held_slices = Base == base_a ? held_in_a : held_in_b;
  static constexpr u32 held_fractions =
      ChunksOfFractions < most_fractions ? ChunksOfFractions : most_fractions;
};

template <class Method, class Geometry>
class RnsPower {
 public:
  using Bases = RnsBases<Method::bits>;

 private:
  static constexpr u32 waves_in_base = Geometry::waves_in_base;
  // Each wave has so many groups, and the first few have one more.
  static constexpr u32 fewest_groups = Bases::groups / waves_in_base;
  static constexpr u32 larger_waves = Bases::groups % waves_in_base;
  static_assert(Geometry::tiles <= 2);

 public:
  static constexpr int waves = 2 * waves_in_base;
  static constexpr u32 items = Geometry::tiles * Method::items_in_tile;

  // A number for each row of a tile, in one base: by group, and then by lane.
  using Residues = std::array<std::array<ResiduePair, block_wave_width>, Bases::groups>;
  struct Tile {
    std::array<Residues, 2> latest;  // q in base A, and r in base B
    std::array<Residues, 2> over_p;  // in base A: the two words of a SmallPrime::Factor
    Residues p;                      // in base B
  };
  using Shared = std::array<Tile, Geometry::tiles>;

  // Does the tasks of item_at(0) to item_at(count - 1), which are RnsItems.
  template <class Block>
  GBP_HD static void raise(Block block, Shared& shared, const Bases& bases, u32 count,
                           auto item_at) {
    const Work<decltype(item_at)> work{shared, bases, count, item_at};
    const auto for_each_tile = [&](auto visit) {
      const Role role = Role::of(block);
      block.wave().each([&](int lane) {
        GBP_NO_UNROLL
        for (u32 tile = 0; tile < Geometry::tiles; ++tile) visit(role, tile, lane);
      });
    };

    for_each_tile(
        [&](Role role, u32 tile, int lane) { work.convert_from_words(role, tile, lane); });
    if (Role::of(block).base == base_a) {
      work.template take_turns_for<base_a>(block);
    } else {
      work.template take_turns_for<base_b>(block);
    }
    block.sync();
    for_each_tile([&](Role role, u32 tile, int lane) {
      if (role.base == base_b) work.find_shares(role, tile, lane);
    });
    block.sync();
    const auto index = static_cast<u32>(block.index());
    block.wave().each([&](int lane) { work.sum_words(index, lane); });
    block.sync();
    if (index == 0) block.wave().each([&](int lane) { work.carry_words(lane); });
    block.sync();
  }

 private:
  using Prime = typename Bases::Prime;

  // Which residues a wave computes.
  struct Role {
    GBP_HD static Role of(auto block) {
      return of(block, static_cast<u32>(block.index()) < waves_in_base ? base_a : base_b);
    }
    GBP_HD static Role of(auto block, RnsBase base) {
      const u32 place = static_cast<u32>(block.index()) - base * waves_in_base;
      const bool is_larger = place + 1 <= larger_waves;
      return {base, place * fewest_groups + (is_larger ? place : larger_waves),
              fewest_groups + (is_larger ? 1 : 0)};
    }

    [[nodiscard]] GBP_HD const Prime& prime(const Bases& bases, std::size_t group, int lane) const {
      return bases.primes[base][4 * (first_group + group) + at(lane) % 4];
    }

    RnsBase base;
    u32 first_group;
    u32 groups;
  };

  GBP_HD static u32 at(int lane) { return static_cast<u32>(lane); }

  // The constants that a lane keeps in registers.
  template <RnsBase Base, std::size_t OwnGroups>
  struct Held {
    static constexpr std::size_t slices = Geometry::template held_slices<Base>;
    static constexpr std::size_t fraction_chunks = Geometry::held_fractions;

    const typename Bases::GroupColumns* all_columns;  // of its first group
    std::array<std::array<Chunk, slices>, OwnGroups> weights;
    std::array<Chunk, fraction_chunks + 1> fractions;  // the last is unused, as none may be held
    std::array<Prime, OwnGroups> primes;

    GBP_HD static Held load(const Bases& bases, Role role, int lane) {
      Held held{&bases.matrix_into[Base][role.first_group]};
      GBP_UNROLL
      for (std::size_t group = 0; group < OwnGroups; ++group) {
        held.primes[group] = role.prime(bases, group, lane);
        GBP_UNROLL
        for (std::size_t slice = 0; slice < slices; ++slice) {
          held.weights[group][slice] = held.all_columns[group].weights[slice][at(lane)];
        }
      }
      GBP_UNROLL
      for (std::size_t i = 0; i != fraction_chunks; ++i) {
        held.fractions[i] = held.all_columns->fractions[i][at(lane)];
      }
      return held;
    }

    [[nodiscard]] GBP_HD Chunk weights_of(std::size_t group, std::size_t slice, int lane) const {
      return slice < slices ? weights[group][slice] : all_columns[group].weights[slice][at(lane)];
    }
    [[nodiscard]] GBP_HD Chunk fractions_of(std::size_t i, int lane) const {
      return i + 1 <= fraction_chunks ? fractions[i] : all_columns->fractions[i][at(lane)];
    }
  };

  // Two columns as one number.
  GBP_HD static i32 joined(const TileSums& sums, std::size_t row) {
    return sums[row][0] + sums[row][1] * 0x100;
  }

  template <class ItemAt>
  struct Work {
    Shared& shared;
    const Bases& bases;
    u32 count;
    ItemAt item_at;

    template <std::size_t OwnGroups = 0>
    [[nodiscard]] GBP_HD auto view(Role role, u32 tile, int lane) const {
      const u32 quad = at(lane) / 4;
      const u32 item = tile * Method::items_in_tile + Method::item_of(quad);
      return RnsLane<Method, OwnGroups>{item_at(item < count ? item : count - 1),
                                        item < count,
                                        quad,
                                        at(lane) % 4,
                                        role.base * u32{Bases::groups} + role.first_group,
                                        &role.prime(bases, 0, lane)};
    }

    GBP_HD void convert_from_words(Role role, u32 tile, int lane) const {
      const auto own = view(role, tile, lane);
      GBP_NO_UNROLL
      for (u32 group = 0; group < role.groups; ++group) {
        const Prime constants = role.prime(bases, group, lane);
        const SmallPrime m = constants.prime;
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
            shared[tile].over_p[0][index][at(lane)][row] = factor.value;
            shared[tile].over_p[1][index][at(lane)][row] = factor.quotient;
          }
        } else {
          shared[tile].p[index][at(lane)] = modulus;
        }
        shared[tile].latest[role.base][index][at(lane)] = Method::begin(own, group, base, one);
      }
    }

    template <RnsBase Base>
    GBP_HD void take_turns_for(auto block) const {
      const Role role = Role::of(block, Base);
      if constexpr (larger_waves != 0) {
        if (role.groups != fewest_groups) return take_turns<Base, fewest_groups + 1>(block, role);
      }
      take_turns<Base, fewest_groups>(block, role);
    }

    // Each tile has a barrier for each base, which is passed once that base's residues are there.
    // By then its waves have also read the other base's, which may therefore be overwritten.
    template <RnsBase Base, std::size_t OwnGroups>
    GBP_HD void take_turns(auto block, Role role) const {
      constexpr u32 other = Base == base_a ? base_b : base_a;
      const auto wave = block.wave();
      const auto held =
          wave.each([&](int lane) { return Held<Base, OwnGroups>::load(bases, role, lane); });
      for (u32 tile = 0; Base == base_b && tile < Geometry::tiles; ++tile) {
        block.arrive(2 * tile + Base);
      }
      Method::for_each_step([&](auto step) {
        GBP_UNROLL_BY(Bases::groups <= 14 ? 2 : 1)  // the largest size would spill
        for (u32 tile = 0; tile < Geometry::tiles; ++tile) {
          // The role is found again, since keeping it would take a register that a step needs.
          const auto view_of = [&](int lane) {
            return view<OwnGroups>(Role::of(block, Base), tile, lane);
          };
          PerLane<decltype(wave), std::array<ResiduePair, OwnGroups>> fetched{};
          if constexpr (!std::is_same_v<decltype(step), SquareStep>) {
            fetched = block.wave().each([&](int lane) { return step.fetch(view_of(lane)); });
          }
          block.arrive_and_wait(2 * tile + other);
          take_turn<Base, OwnGroups>(
              wave, role, held, tile, [&](int lane, std::size_t group, ResiduePair& x) {
                return step.factor(view(role, tile, lane), group, x, fetched[lane][group]);
              });
          block.arrive(2 * tile + Base);
        }
      });
      for (u32 tile = 0; Base == base_a && tile < Geometry::tiles; ++tile) {
        block.arrive_and_wait(2 * tile + other);
      }
    }

    // Steps 4 and 1, or 2 and 3, for one tile.
    template <RnsBase Base, std::size_t OwnGroups, class Wave>
    // NOLINTNEXTLINE(readability-function-cognitive-complexity): unrolled loops over registers
    GBP_HD void take_turn(Wave wave, Role role, const PerLane<Wave, Held<Base, OwnGroups>>& held,
                          u32 tile, const auto& factor_for) const {
      std::array<std::array<PerLane<Wave, TileSums>, 2>, OwnGroups> sums{};
      PerLane<Wave, TileSums> fraction{};
      // NOLINTNEXTLINE(misc-const-correctness): only base A writes it
      [[maybe_unused]] PerLane<Wave, Chunk> fractions{};
      const Residues& from = shared[tile].latest[Base == base_a ? base_b : base_a];
      const auto add_slice = [&]<std::size_t Depth>(std::size_t slice) {
        const auto rows = wave.each([&](int lane) {
          std::array<RowWords, Depth> words{};
          GBP_UNROLL
          for (std::size_t d = 0; d < Depth; ++d) {
            const ResiduePair pair = from[2 * slice + d][at(lane)];
            GBP_BOUND(pair[0] >= 0 && pair[1] >= 0);
            words[d] = {static_cast<u32>(pair[0]), static_cast<u32>(pair[1])};
          }
          return words;
        });
        const auto add = [&](PerLane<Wave, TileSums>& to, auto column) {
          add_tile_product<Wave, Depth>(wave, to, wave.each([&](int lane) {
            TileFactors<Depth> factors{rows[lane], {}};
            GBP_UNROLL
            for (std::size_t d = 0; d < Depth; ++d) factors.columns[d] = column(lane, d);
            return factors;
          }));
        };
        if constexpr (Base == base_a) {
          if (slice % 2 == 0) {
            fractions =
                wave.each([&](int lane) { return held[lane].fractions_of(slice / 2, lane); });
          }
          add(fraction,
              [&](int lane, std::size_t d) { return fractions[lane].words[slice % 2 * 2 + d]; });
        }
        GBP_UNROLL
        for (std::size_t group = 0; group < OwnGroups; ++group) {
          const auto columns =
              wave.each([&](int lane) { return held[lane].weights_of(group, slice, lane); });
          add(sums[group][0], [&](int lane, std::size_t d) { return columns[lane].words[d]; });
          add(sums[group][1], [&](int lane, std::size_t d) { return columns[lane].words[2 + d]; });
        }
      };
      GBP_UNROLL
      for (std::size_t slice = 0; slice < Bases::groups / 2; ++slice) {
        add_slice.template operator()<2>(slice);
      }
      if constexpr (Bases::groups % 2 != 0) add_slice.template operator()<1>(Bases::groups / 2);

      wave.each([&](int lane) {
        GBP_UNROLL
        for (std::size_t group = 0; group < OwnGroups; ++group) {
          const Prime& constants = held[lane].primes[group];
          const SmallPrime m = constants.prime;
          ResiduePair extended{};
          GBP_UNROLL
          for (std::size_t row = 0; row < 2; ++row) {
            const i32 wraps = Base == base_a ? (joined(fraction[lane], row) + 0x8000) >> 16 : 0;
            extended[row] = m.reduce_short(
                joined(sums[group][0][lane], row) + wraps * constants.wrap_low,
                joined(sums[group][1][lane], row) + wraps * constants.wrap_high, constants.minus_k);
          }

          const auto own = [&](Residues& all) -> ResiduePair& {
            return (&all[role.first_group])[group][at(lane)];
          };
          ResiduePair& place = own(shared[tile].latest[Base]);
          ResiduePair x = Base == base_a ? extended : place;
          const ResiduePair y = factor_for(lane, group, x);
          if constexpr (Base == base_a) {
            const ResiduePair value = own(shared[tile].over_p[0]);
            const ResiduePair quotient = own(shared[tile].over_p[1]);
            place = {{m.positive_product(m.multiply(x[0], {value[0], quotient[0]}), y[0]),
                      m.positive_product(m.multiply(x[1], {value[1], quotient[1]}), y[1])}};
          } else {
            const ResiduePair p = own(shared[tile].p);
            place = {{m.positive_products(x[0], y[0], extended[0], p[0]),
                      m.positive_products(x[1], y[1], extended[1], p[1])}};
          }
        }
      });
    }

    // By the Chinese remainder theorem, a result is the sum of a share of B / m for each prime m of
    // base B, less a multiple of B. This replaces each residue by that share.
    GBP_HD void find_shares(Role role, u32 tile, int lane) const {
      GBP_NO_UNROLL
      for (u32 group = 0; group < role.groups; ++group) {
        const Prime& constants = role.prime(bases, group, lane);
        ResiduePair& x = shared[tile].latest[base_b][role.first_group + group][at(lane)];
        const ResiduePair p = shared[tile].p[role.first_group + group][at(lane)];
        GBP_UNROLL
        for (std::size_t row = 0; row < 2; ++row) {
          x[row] = constants.prime.positive_products(x[row], constants.to_share, p[row],
                                                     constants.to_offset_share);
        }
      }
    }

    // In the last two steps, each lane of a wave has one row of one tile. Null if that has no
    // result.
    [[nodiscard]] GBP_HD RnsTask<Method::bits>* task_in_row(int lane) const {
      const u32 quad = at(lane) / 2 % 8;
      const u32 item = at(lane) / 16 * Method::items_in_tile + Method::item_of(quad);
      if (item >= count || !Method::has_result(at(lane) % 2)) return nullptr;
      return &item_at(item).tasks[Method::task_of(quad, at(lane) % 2)];
    }

    // Adds up the shares, without the carries between words. The waves take the words in turn.
    GBP_HD void sum_words(u32 wave, int lane) const {
      auto* const task = task_in_row(lane);
      if (task == nullptr) return;
      const auto share = [&](u32 i) -> u64 {
        const Residues& shares = shared[at(lane) / 16].latest[base_b];
        return static_cast<u32>(shares[i / 4][at(lane) / 2 % 8 * 4 + i % 4][at(lane) % 2]);
      };

      u64 wraps = u64{1} << 55;
      GBP_UNROLL_BY(12)
      for (u32 i = 0; i < Bases::size; ++i) wraps += share(i) * bases.primes[base_b][i].reciprocal;
      wraps >>= 56;

      GBP_NO_UNROLL
      for (u32 word = wave; word < Bases::result_words; word += waves) {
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

    GBP_HD void carry_words(int lane) const {
      auto* const task = task_in_row(lane);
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
};

}  // namespace gbp::detail
