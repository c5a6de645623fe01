// The exponentiation of rns_work.hpp, for Hopper's tensor cores.
//
// These read a matrix from shared memory, so a wave need not hold it. For a short modulus, one wave
// can therefore compute all the residues of a tile, and keep them in registers from step to step.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>

#include "gbp/crypto/bn/rns_work.hpp"
#include "gbp/crypto/bn/warpgroup_product.hpp"

namespace gbp::detail {

// A large base has more sums than a lane has registers. So a block has `Parts` warpgroups, which
// each compute a part of both bases for the same four tiles.
template <class RnsMethod, u32 Parts>
class RnsWarpgroupPower {
 public:
  using Method = RnsMethod;
  using Bases = RnsBases<Method::bits>;
  static constexpr int waves = Parts * waves_in_warpgroup;
  static constexpr u32 items = waves_in_warpgroup * Method::items_in_tile;

 private:
  static constexpr u32 groups_in_part = Bases::groups / Parts;
  static_assert(Bases::groups % Parts == 0);
  // A group's results take two sets of eight columns.
  static constexpr std::size_t sets_in_part = std::size_t{2} * groups_in_part;
  static constexpr std::size_t depth = 2 * Bases::slices;

  using Tile = RnsTile<Method::bits>;
  using Tiles = std::array<Tile, waves_in_warpgroup>;
  struct Matrices {
    std::array<std::array<std::array<SharedColumns<depth>, sets_in_part>, Parts>, 2>
        into;  // by base
    std::array<SharedColumns<depth>, 1> fractions;
    std::array<std::array<typename Bases::StepConstants, Bases::size>, 2> primes;
  };

  // With one part, a tile stays in registers. The matrices then take the tiles' place in shared
  // memory, which leaves a multiprocessor room for a second block.
  static constexpr bool holds_tile = Parts == 1;
  union Overlaid {
    Tiles tiles;
    Matrices matrices;
  };
  struct Apart {
    Tiles tiles;
    Matrices matrices;
  };

 public:
  using Shared = std::conditional_t<holds_tile, Overlaid, Apart>;

  // Does the tasks of item_at(0) to item_at(count - 1), which are RnsItems.
  template <class Block>
  GBP_HD static void raise(Block block, Shared& shared, const Bases& bases, u32 count,
                           auto item_at) {
    const RnsWork<Method, waves_in_warpgroup, decltype(item_at)> work{shared.tiles, bases, count,
                                                                      item_at};
    const u32 tile = tile_of(block);
    const auto for_each_base = [&](auto visit) {
      block.wave().each([&](int lane) {
        GBP_NO_UNROLL
        for (u32 base = 0; base < 2; ++base) {
          visit(role_of(block, static_cast<RnsBase>(base)), tile, lane);
        }
      });
    };

    for_each_base([&](RnsRole role, u32, int lane) { work.convert_from_words(role, tile, lane); });
    const auto wave = block.wave();
    if constexpr (holds_tile) {
      auto held = wave.each([&](int lane) { return HeldTile::of(shared.tiles[tile], lane); });
      block.sync();
      take_steps(block, work, shared.matrices, [&](int lane) -> HeldTile& { return held[lane]; });
      block.sync();
      wave.each([&](int lane) { held[lane].write_to(shared.tiles[tile], lane); });
    } else {
      take_steps(block, work, shared.matrices,
                 [&](int lane) { return TileInMemory{shared.tiles[tile], at(lane)}; });
    }
    work.template convert_to_words<waves>(block, for_each_base);
  }

 private:
  GBP_HD static u32 at(int lane) { return static_cast<u32>(lane); }

  GBP_HD static u32 tile_of(auto block) { return at(block.index()) % waves_in_warpgroup; }
  GBP_HD static u32 part_of(auto block) { return at(block.index()) / waves_in_warpgroup % Parts; }
  GBP_HD static RnsRole role_of(auto block, RnsBase base) {
    return {base, part_of(block) * groups_in_part, groups_in_part};
  }

  // The waves take the groups in turn.
  GBP_HD static void copy_matrices(Matrices& to, const Bases& bases, u32 wave, u32 lane) {
    GBP_NO_UNROLL
    for (u32 i = wave; i < 2 * Bases::groups; i += waves) {
      const u32 base = i / Bases::groups;
      const u32 group = i % Bases::groups;
      const u32 prime = 4 * group + lane;
      if (lane < 4) to.primes[base][prime] = bases.primes[base][prime].step;
      auto* const columns = &to.into[base][group / groups_in_part][2 * (group % groups_in_part)];
      GBP_UNROLL
      for (std::size_t slice = 0; slice < Bases::slices; ++slice) {
        const Chunk weights = bases.matrix_into[base][group].weights[slice][lane];
        GBP_UNROLL
        for (std::size_t word = 0; word < 4; ++word) {
          columns[word / 2][2 * slice + word % 2][lane] = weights.words[word];
        }
      }
    }
    GBP_NO_UNROLL
    for (u32 d = wave; d < depth; d += waves) {
      to.fractions[0][d][lane] = bases.matrix_into[base_a][0].fractions[d / 4][lane].words[d % 4];
    }
    publish_shared_columns();
  }

  // One lane's part of a tile.
  struct TileInMemory {
    Tile& tile;
    u32 lane;

    [[nodiscard]] GBP_HD ResiduePair& latest(RnsBase base, u32 group) const {
      return tile.latest[base][group][lane];
    }
    [[nodiscard]] GBP_HD InversePair over_p(u32 group) const {
      return {tile.over_p[0][group][lane], tile.over_p[1][group][lane]};
    }
    [[nodiscard]] GBP_HD ResiduePair& p(u32 group) const { return tile.p[group][lane]; }
  };

  // The same in registers.
  struct HeldTile {
    struct Group {
      std::array<ResiduePair, 2> latest;
      InversePair over_p;
      ResiduePair p;
    };
    std::array<Group, Bases::groups> groups;

    GBP_HD static HeldTile of(Tile& tile, int lane) {
      const TileInMemory from{tile, at(lane)};
      HeldTile held{};
      GBP_UNROLL
      for (u32 i = 0; i < Bases::groups; ++i) {
        held.groups[i] = {{ResiduePair{}, from.latest(base_b, i)}, from.over_p(i), from.p(i)};
      }
      return held;
    }
    // Writes what the conversion to words needs.
    GBP_HD void write_to(Tile& tile, int lane) const {
      const TileInMemory to{tile, at(lane)};
      GBP_UNROLL
      for (u32 i = 0; i < Bases::groups; ++i) {
        to.latest(base_b, i) = groups[i].latest[base_b];
        to.p(i) = groups[i].p;
      }
    }

    [[nodiscard]] GBP_HD ResiduePair& latest(RnsBase base, u32 i) { return groups[i].latest[base]; }
    [[nodiscard]] GBP_HD InversePair over_p(u32 i) const { return groups[i].over_p; }
    [[nodiscard]] GBP_HD ResiduePair p(u32 i) const { return groups[i].p; }
  };

  // numbers_of(lane) gives a TileInMemory or a HeldTile.
  GBP_HD static void take_steps(auto block, const auto& work, Matrices& matrices, auto numbers_of) {
    const auto wave = block.wave();
    const u32 index = at(block.index());
    wave.each([&](int lane) { copy_matrices(matrices, work.bases, index, at(lane)); });
    block.sync();
    const u32 tile = tile_of(block);
    const u32 part = part_of(block);
    const auto run = [&](auto step) {
      compute<base_a>(wave, work, tile, part, matrices, numbers_of, step);
      if constexpr (Parts > 1) block.sync();
      compute<base_b>(wave, work, tile, part, matrices, numbers_of, step);
      if constexpr (Parts > 1) block.sync();
    };
    Method::for_each_step(run, [&] {
      wave.each([&](int lane) {
        GBP_UNROLL
        for (u32 i = 0; i < groups_in_part; ++i) {
          const u32 group = part * groups_in_part + i;
          work.divide_entries(tile, group, lane, numbers_of(lane).over_p(group));
        }
      });
    });
  }

  // Steps 4 and 1, or 2 and 3.
  template <RnsBase Base, class Wave, class Step>
  GBP_HD static void compute(Wave wave, const auto& work, u32 tile, u32 part,
                             const Matrices& matrices, auto numbers_of, Step step) {
    auto rows = wave.each([&](int lane) {
      std::array<RowWords, depth> words{};
      GBP_UNROLL
      for (u32 group = 0; group < Bases::groups; ++group) {
        words[group] = row_words(numbers_of(lane).latest(Base == base_a ? base_b : base_a, group));
      }
      return words;
    });
    PerLane<Wave, std::array<TileSums, 1>> fraction{};
    PerLane<Wave, std::array<TileSums, sets_in_part>> sums{};
    const auto& matrix = matrices.into[Base][part];
    constexpr bool takes_wraps = Base == base_a && !Bases::has_spare_group;  // after the product
    if constexpr (Base == base_a) start_product<0, depth>(wave, fraction, rows, matrices.fractions);
    if constexpr (Base == base_a && Bases::has_spare_group) {
      // The last slice takes the multiple of B off, which is known by the time that it starts.
      start_product<0, depth - 2>(wave, sums, rows, matrix);
      finish_products<1>(fraction);
      wave.each([&](int lane) {
        rows[lane].back() = {Bases::wraps_word(wraps_in(fraction[lane][0], 0)),
                             Bases::wraps_word(wraps_in(fraction[lane][0], 1))};
      });
      start_product<depth - 2, depth>(wave, sums, rows, matrix);
    } else {
      start_product<0, depth>(wave, sums, rows, matrix);
    }

    const RnsRole role{Base, part * groups_in_part, groups_in_part};
    const auto view = [&](int lane) {
      return work.template view<groups_in_part>(role, tile, lane);
    };
    PerLane<Wave, std::array<ResiduePair, groups_in_part>> fetched{};
    if constexpr (!std::is_same_v<Step, SquareStep>) {
      fetched = wave.each([&](int lane) { return step.fetch(view(lane)); });
    }
    finish_products<0>(sums, fraction);

    wave.each([&](int lane) {
      auto&& own = numbers_of(lane);
      GBP_UNROLL
      for (u32 i = 0; i < groups_in_part; ++i) {
        const u32 group = role.first_group + i;
        const auto constants = matrices.primes[Base][4 * group + at(lane) % 4];
        const ResiduePair extended = extended_from<takes_wraps>(
            constants, sums[lane][2 * i], sums[lane][2 * i + 1], fraction[lane][0]);
        ResiduePair& place = own.latest(Base, group);
        // NOLINTNEXTLINE(misc-const-correctness): some steps replace it
        ResiduePair x = Base == base_a ? extended : place;
        const ResiduePair y = step.factor(view(lane), i, x, fetched[lane][i]);
        place = Base == base_a ? product_in_a<Step>(constants.prime, x, y, own.over_p(group))
                               : product_in_b(constants.prime, x, y, extended, own.p(group));
      }
    });
  }
};

}  // namespace gbp::detail
