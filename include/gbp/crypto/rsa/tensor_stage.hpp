// RSA's private operation, with its exponentiations on tensor cores.
#pragma once

#include <array>
#include <cstddef>

#include "gbp/crypto/bn/rns_work.hpp"
#include "gbp/crypto/rsa/blinding.hpp"

namespace gbp::detail::pkcs1 {

// A BlockStage, whose `Power` is an RnsPower or an RnsWarpgroupPower. `Blocks` of them should fit
// on a multiprocessor, which limits its registers.
//
// Blinding, joining and checking are done for each item by the lanes of the LaneLayout S, in
// ordinary arithmetic. So the check of a result shares no code or constant with its making.
template <class S, class Power, int Blocks>
class TensorStage {
  using Method = typename Power::Method;
  using Key = PrivateKey<S::bits>;
  using HalfLayout = LaneLayout<Method::bits, S::lanes / 2>;
  static constexpr int items_in_wave = block_wave_width / S::lanes;

  struct Half : PrimeWorkspace<HalfLayout> {
    LaneBigInt<HalfLayout> base, one;
  };
  struct Numbers : BlindedItem<S> {
    std::array<Half, 2> halves;
    alignas(Chunk) std::array<RnsTask<Method::bits>, 2> tasks;
  };

 public:
  static constexpr int waves = Power::waves;
  static constexpr u32 items = Power::items;
  static constexpr int blocks = Blocks;
  using Shared = typename Power::Shared;

  struct Workspace {
    union {
      RnsTable<Method> table;
      // Lanes that have no item must go through the steps with the rest of their wave. They do that
      // here, in the block's first item, before its table is made and after it has been used.
      Numbers for_spare_lanes;
    };
    Numbers numbers;
  };

  template <class K>
  GBP_HD static void run(auto block, Shared& shared, const Batch& batch, u32 first) {
    const u32 count = items_from(batch, first);
    const auto workspace = [&](u32 i) -> Workspace& {
      return workspace_of<Workspace>(Item<K>{batch, first + i});
    };
    // Calls visit(group, item, numbers, status), where the status is null for spare lanes.
    const auto for_each_item = [&](auto visit) {
      GBP_NO_UNROLL
      for (u32 round = 0; round < items; round += waves * items_in_wave) {
        split<items_in_wave>(block.wave(), [&](auto group, int part) {
          const u32 i = round + static_cast<u32>(block.index() * items_in_wave + part);
          const bool is_spare = i >= count;
          if (!group.any_in_wave(!is_spare)) return;
          visit(group, Item<K>{batch, is_spare ? first : first + i},
                is_spare ? workspace(0).for_spare_lanes : workspace(i).numbers,
                is_spare ? nullptr : &batch.status[first + i]);
        });
      }
      block.sync();
    };
    const auto& bases = Item<K>{batch, first}.table();

    for_each_item([&](auto group, auto item, Numbers& numbers, Status* /*status*/) {
      const Key& key = key_of<Key>(item);
      numbers.blind(group, item.in(), key.public_key);
      split<2>(group, [&](auto half_group, int part) {
        const auto half = static_cast<std::size_t>(part);
        prepare(half_group, key.halves[half], numbers.blinded, bases.a, numbers.halves[half],
                numbers.tasks[half]);
      });
    });

    Power::raise(block, shared, bases, count, [&](u32 i) {
      return RnsItem<Method>{workspace(i).numbers.tasks, workspace(i).table};
    });

    for_each_item([&](auto group, auto item, Numbers& numbers, Status* status) {
      const bool is_right = numbers.finish(group, item.in(), key_of<Key>(item),
                                           numbers.tasks[0].result, numbers.tasks[1].result);
      if (status == nullptr) return;
      if (is_right) write_power(group, item.out(), numbers.result);
      if (!is_right) store(group, item.out(), {});
      store(group, *status, status_of(is_right));
    });

    for (auto i = static_cast<u32>(block.index()); i < count; i += waves) {
      wipe_workspace<Workspace>(block.wave(), Item<K>{batch, first + i});
    }
    wipe(block, shared);
  }

 private:
  GBP_HD static u32 items_from(const Batch& batch, u32 first) {
    return batch.count - first < items ? batch.count - first : items;
  }
  GBP_HD static Status status_of(bool is_right) {
    return is_right ? Status::ok : Status::wrong_result;
  }

  GBP_HD static void wipe(auto block, Shared& shared) {
    // Through a volatile pointer, as nothing reads these zeros before the block ends.
    auto* const words = reinterpret_cast<volatile u32*>(&shared);
    block.wave().each([&](int lane) {
      for (auto i = static_cast<u32>(block.index() * block_wave_width + lane);
           i < sizeof shared / sizeof(u32); i += waves * block_wave_width) {
        words[i] = 0;
      }
    });
  }

  // Makes the task for one prime: y and 1, each times `radix`, and the exponent.
  template <class Group>
  GBP_HD static void prepare(Group group, const typename Key::Half& key, const Natural<S::bits>& y,
                             const Natural<S::bits>& radix, Half& half,
                             RnsTask<Method::bits>& task) {
    const auto prime = half.load(group, key.prime);
    half.reduce(prime, half.base, y);
    half.reduce(prime, half.one, radix);
    prime.load_power_of_two(half.spare, 0);
    prime.multiply(half.one, half.one, half.spare);
    prime.multiply(half.base, half.base, half.one);
    prime.store(task.one, half.one);
    prime.store(task.base, half.base);
    store(group, task.exponent.back(), 0);
    for_each_index(group, key.exponent.size(), [&](std::size_t i) {
      task.modulus[i] = key.prime.value[i];
      task.exponent[i] = key.exponent[i];
    });
  }
};

}  // namespace gbp::detail::pkcs1
