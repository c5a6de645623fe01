// The exponentiation of rns_work.hpp, for the tensor cores of every card from sm_80 on.
//
// The matrices stay in registers, so each wave holds a part of one, and computes the residues for a
// few groups of one base. The waves of base A do steps 4 and 1, and those of base B steps 2 and 3.
// They pass residues through shared memory, and work on two tiles in turn so that neither waits.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>

#include "gbp/crypto/bn/rns_work.hpp"

namespace gbp::detail {

// How RnsPower spreads its work. A wave keeps so many slices of its weights and chunks of
// its fractions in registers, and reads the rest in every step.
template <u32 WavesInBase, u32 Tiles, u32 SlicesInA, u32 ChunksOfFractions, u32 SlicesInB>
struct RnsGeometry {
  static constexpr u32 waves_in_base = WavesInBase;
  static constexpr u32 tiles = Tiles;  // 1 or 2
  // For cards after sm_100, the assembler needs more registers for the same code, most of all for
  // the largest size.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ > 1000
  static constexpr u32 most_held = SlicesInB > 7 ? 3 : 6, most_fractions = 2;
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

template <class RnsMethod, class Geometry>
class RnsPower {
 public:
  using Method = RnsMethod;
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

  using Shared = std::array<RnsTile<Method::bits>, Geometry::tiles>;

  // Does the tasks of item_at(0) to item_at(count - 1), which are RnsItems.
  template <class Block>
  GBP_HD static void raise(Block block, Shared& shared, const Bases& bases, u32 count,
                           auto item_at) {
    const Work<decltype(item_at)> work{{shared, bases, count, item_at}};
    const auto for_each_tile = [&](auto visit) {
      const RnsRole role = role_of(block);
      block.wave().each([&](int lane) {
        GBP_NO_UNROLL
        for (u32 tile = 0; tile < Geometry::tiles; ++tile) visit(role, tile, lane);
      });
    };

    for_each_tile(
        [&](RnsRole role, u32 tile, int lane) { work.convert_from_words(role, tile, lane); });
    if (role_of(block).base == base_a) {
      work.template take_turns_for<base_a>(block);
    } else {
      work.template take_turns_for<base_b>(block);
    }
    work.template convert_to_words<waves>(block, for_each_tile);
  }

 private:
  using StepConstants = typename Bases::StepConstants;
  using Residues = typename RnsTile<Method::bits>::Residues;

  GBP_HD static RnsRole role_of(auto block) {
    return role_of(block, static_cast<u32>(block.index()) < waves_in_base ? base_a : base_b);
  }
  GBP_HD static RnsRole role_of(auto block, RnsBase base) {
    const u32 place = static_cast<u32>(block.index()) - base * waves_in_base;
    const bool is_larger = place + 1 <= larger_waves;
    return {base, place * fewest_groups + (is_larger ? place : larger_waves),
            fewest_groups + (is_larger ? 1 : 0)};
  }

  GBP_HD static u32 at(int lane) { return static_cast<u32>(lane); }

  // The constants that a lane keeps in registers.
  template <RnsBase Base, std::size_t OwnGroups>
  struct Held {
    static constexpr std::size_t slices = Geometry::template held_slices<Base>;
    static constexpr std::size_t fraction_chunks = Geometry::held_fractions;

    const typename Bases::GroupColumns* all_columns;  // of its first group
    std::array<std::array<Chunk, slices>, OwnGroups> weights;
    std::array<Chunk, fraction_chunks + 1> fractions;  // the last is unused, as none may be held
    std::array<StepConstants, OwnGroups> primes;

    GBP_HD static Held load(const auto& work, RnsRole role, int lane) {
      Held held{&work.bases.matrix_into[Base][role.first_group]};
      GBP_UNROLL
      for (std::size_t group = 0; group < OwnGroups; ++group) {
        held.primes[group] = work.prime(role, group, lane).step;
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

  template <class ItemAt>
  struct Work : RnsWork<Method, Geometry::tiles, ItemAt> {
    template <RnsBase Base>
    GBP_HD void take_turns_for(auto block) const {
      const RnsRole role = role_of(block, Base);
      if constexpr (larger_waves != 0) {
        if (role.groups != fewest_groups) return take_turns<Base, fewest_groups + 1>(block, role);
      }
      take_turns<Base, fewest_groups>(block, role);
    }

    // Each tile has a barrier for each base, which is passed once that base's residues are there.
    // By then its waves have also read the other base's, which may therefore be overwritten.
    template <RnsBase Base, std::size_t OwnGroups>
    GBP_HD void take_turns(auto block, RnsRole role) const {
      constexpr u32 other = Base == base_a ? base_b : base_a;
      const auto wave = block.wave();
      const auto held =
          wave.each([&](int lane) { return Held<Base, OwnGroups>::load(*this, role, lane); });
      for (u32 tile = 0; Base == base_b && tile < Geometry::tiles; ++tile) {
        block.arrive(2 * tile + Base);
      }
      const auto run = [&]<class Step>(Step step) {
        GBP_UNROLL_BY(Bases::groups <= 14 ? 2 : 1)  // the largest size would spill
        for (u32 tile = 0; tile < Geometry::tiles; ++tile) {
          // The role is found again, since keeping it would take a register that a step needs.
          const auto view_of = [&](int lane) {
            return this->template view<OwnGroups>(role_of(block, Base), tile, lane);
          };
          PerLane<decltype(wave), std::array<ResiduePair, OwnGroups>> fetched{};
          if constexpr (!std::is_same_v<Step, SquareStep>) {
            fetched = block.wave().each([&](int lane) { return step.fetch(view_of(lane)); });
          }
          block.arrive_and_wait(2 * tile + other);
          take_turn<Base, OwnGroups, Step>(
              wave, role, held, tile, [&](int lane, std::size_t group, ResiduePair& x) {
                return step.factor(this->view(role, tile, lane), group, x, fetched[lane][group]);
              });
          block.arrive(2 * tile + Base);
        }
      };
      Method::for_each_step(run, [&] {
        GBP_NO_UNROLL
        for (u32 tile = 0; Base == base_a && tile < Geometry::tiles; ++tile) {
          const RnsRole own = role_of(block, Base);
          block.wave().each([&](int lane) {
            GBP_NO_UNROLL
            for (u32 group = own.first_group; group < own.first_group + OwnGroups; ++group) {
              this->divide_entries(tile, group, lane, this->over_p(tile, group, lane));
            }
          });
        }
      });
      for (u32 tile = 0; Base == base_a && tile < Geometry::tiles; ++tile) {
        block.arrive_and_wait(2 * tile + other);
      }
    }

    // Steps 4 and 1, or 2 and 3, for one tile.
    template <RnsBase Base, std::size_t OwnGroups, class Step, class Wave>
    // NOLINTNEXTLINE(readability-function-cognitive-complexity): unrolled loops over registers
    GBP_HD void take_turn(Wave wave, RnsRole role, const PerLane<Wave, Held<Base, OwnGroups>>& held,
                          u32 tile, const auto& factor_for) const {
      std::array<std::array<PerLane<Wave, TileSums>, 2>, OwnGroups> sums{};
      PerLane<Wave, TileSums> fraction{};
      // NOLINTNEXTLINE(misc-const-correctness): only base A writes it
      [[maybe_unused]] PerLane<Wave, Chunk> fractions{};
      auto& numbers = this->tiles[tile];
      const Residues& from = numbers.latest[Base == base_a ? base_b : base_a];
      const auto add_slice = [&]<std::size_t Depth>(std::size_t slice) {
        const auto rows = wave.each([&](int lane) {
          std::array<RowWords, Depth> words{};
          GBP_UNROLL
          for (std::size_t d = 0; d < Depth; ++d) {
            words[d] = row_words(from[2 * slice + d][at(lane)]);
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
          const StepConstants& constants = held[lane].primes[group];
          const ResiduePair extended =
              extended_from < Base ==
              base_a > (constants, sums[group][0][lane], sums[group][1][lane], fraction[lane]);
          const auto own = [&](Residues& all) -> ResiduePair& {
            return (&all[role.first_group])[group][at(lane)];
          };
          ResiduePair& place = own(numbers.latest[Base]);
          ResiduePair x = Base == base_a ? extended : place;
          const ResiduePair y = factor_for(lane, group, x);
          if constexpr (Base == base_a) {
            place = product_in_a<Step>(constants.prime, x, y,
                                       {own(numbers.over_p[0]), own(numbers.over_p[1])});
          } else {
            place = product_in_b(constants.prime, x, y, extended, own(numbers.p));
          }
        }
      });
    }
  };
};

}  // namespace gbp::detail
