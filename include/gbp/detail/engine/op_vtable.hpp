#pragma once

#include <cstdint>
#include <memory>

#include "gbp/concepts.hpp"
#include "gbp/detail/backend/self_test.hpp"
#include "gbp/detail/batch/layout.hpp"
#include "gbp/detail/cpu/cpu_kernel.hpp"
#include "gbp/detail/engine/item_loops.hpp"
#include "gbp/detail/engine/stock.hpp"
#include "gbp/detail/queue/slot.hpp"
#include "gbp/detail/queue/untyped_pool.hpp"

namespace gbp::detail {

// All that an Engine knows of its operation and its back end. With this, the machinery is compiled
// once, however many operations a program has. Nothing here is called for a single item.
struct OpVTable {  // NOLINT(cppcoreguidelines-pro-type-member-init): vtable_for names every member
  RecordSizes sizes;
  Arenas arenas;
  Priority priority;
  bool is_for_long_requests;
  bool trusts_keys;  // or else a wrong result may be the key's doing, and not the device's
  PooledType slot;
  ItemLoops loops;
  SelfTestRunner known_answers;
  Result<std::unique_ptr<Channel>> (*open)(void* backend, const ChannelOptions&);
  CpuBatch (*make_cpu_batch)(Extent capacity);
  std::unique_ptr<Stock> (*make_stock)(std::uint32_t capacity);  // null for an online operation
};

template <class Op>
concept HasUncheckedKeys = requires { typename Op::UncheckedKeys; };

template <class K, class B>
Result<std::unique_ptr<Channel>> open_on(void* backend, const ChannelOptions& wanted) {
  return static_cast<B*>(backend)->template open<K>(wanted);
}

template <class Op, class B>
inline constexpr OpVTable vtable_for = [] {
  using K = KernelOf<Op>;
  OpVTable recipe{.sizes = RecordSizes::of<K>(),
                  .arenas = arenas_of<Op>(),
                  .priority = priority_of<Op>(),
                  .is_for_long_requests = false,
                  .trusts_keys = !HasUncheckedKeys<Op>,
                  .slot = pooled_type<SlotFor<Op>>,
                  .loops = ItemLoops::of<Op>(),
                  .known_answers = SelfTestRunner::of<Op>(),
                  .open = &open_on<K, B>,
                  .make_cpu_batch = &CpuBatch::of<K>,
                  .make_stock = nullptr};
  if constexpr (Precomputes<Op>) recipe.make_stock = &StockOf<OutOf<Op>>::make;
  return recipe;
}();

template <class Op, class B>
inline constexpr OpVTable long_recipe_for = [] {
  OpVTable recipe = vtable_for<Op, B>;
  recipe.priority = Priority::confined;
  recipe.is_for_long_requests = true;
  return recipe;
}();

}  // namespace gbp::detail
