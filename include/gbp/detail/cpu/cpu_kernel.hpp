// Running a kernel on the CPU.
#pragma once

#include <cstdint>
#include <thread>
#include <utility>

#include "gbp/base/ct.hpp"
#include "gbp/base/kernel.hpp"
#include "gbp/channel.hpp"
#include "gbp/detail/batch/built_table.hpp"
#include "gbp/detail/batch/layout.hpp"
#include "gbp/detail/os/clock.hpp"
#include "gbp/detail/os/wipe_stack.hpp"

namespace gbp::detail {

// The kernel's table in host memory; null if it has none.
template <class K>
const void* host_table() {
  if constexpr (HasTable<K>) {
    return &built_table<typename K::Table>();
  } else {
    return nullptr;
  }
}

// How the CPU plays the part of a GPU's lanes.
struct LaneEmulation {
  bool wide_wave = false;  // 64 lanes, not 32
  bool backwards = false;
  bool fp64 = true;
};

// Calls run(group) with the lanes that a stage or a part asks for.
template <class Stage>
void with_group(LaneEmulation lanes, auto run) {
  if constexpr (Stage::lanes == whole_wave) {
    if (lanes.wide_wave) return run(LoopGroup<64>{lanes.backwards});
  }
  run(LoopGroup<lanes_of<Stage>(32)>{lanes.backwards});
}

template <class K, class Stage>
void run_stage_on_cpu(Stage /*stage*/, const Batch& batch, std::uint32_t first, std::uint32_t last,
                      bool is_first, LaneEmulation lanes) {
  with_group<Stage>(lanes, [&](auto group) {
    for (std::uint32_t item = first; item < last; ++item) {
      run_stage<K, Stage>(group, batch, item, is_first);
    }
  });
}

// Runs an item's parts one after another, in the same direction as its lanes. On a GPU they run at
// once, so running them backwards too shows that no part depends on another.
template <class K, class... Part>
void run_stage_on_cpu(SideBySide<Part...> /*stage*/, const Batch& batch, std::uint32_t first,
                      std::uint32_t last, bool is_first, LaneEmulation lanes) {
  constexpr int all = (tasks_of<Part>() + ...);
  for (std::uint32_t item = first; item < last; ++item) {
    for (int turn = 0; turn < all; ++turn) {
      int task = lanes.backwards ? all - 1 - turn : turn;
      const auto offer = [&]<class One>(One) {
        if (task >= 0 && task < tasks_of<One>()) {
          with_group<One>(
              lanes, [&](auto group) { run_part<K, One>(group, batch, item, task, is_first); });
        }
        task -= tasks_of<One>();
      };
      (offer(Part{}), ...);
    }
  }
}

// Runs items [first, last) through every stage. A CPU gains nothing from lanes, so `automatic` is
// the throughput shape.
template <class K>
void run_on_cpu(const Batch& whole, std::uint32_t first, std::uint32_t last, Shape shape,
                LaneEmulation lanes) noexcept {
  // They make a batch of their own, so that a kernel cannot reach an item that another thread has.
  Batch batch = whole;
  batch.count = last - first;
  batch.in = static_cast<const void*>(static_cast<const typename K::In*>(whole.in) + first);
  batch.out = static_cast<typename K::Out*>(whole.out) + first;
  batch.status += first;
  if constexpr (HasScratch<K>)
    batch.scratch = static_cast<typename K::Scratch*>(whole.scratch) + first;
  for_each_stage<K>(shape, lanes.fp64, [&](auto stage, bool is_first) {
    run_stage_on_cpu<K>(stage, batch, 0, batch.count, is_first, lanes);
  });
  if constexpr (HasScratch<K>) ct::wipe(batch.scratch, batch.count * sizeof(typename K::Scratch));
}

// One batch's arrays in host memory, and the function that computes its items.
class CpuBatch {
 public:
  using Run = void (*)(const Batch&, std::uint32_t, std::uint32_t, Shape, LaneEmulation) noexcept;

  // Both throw std::bad_alloc.
  template <class K>
  static CpuBatch of(Extent capacity) {
    return run_by<K>(&run_on_cpu<K>, 1, capacity);
  }

  // For a `runner` other than the kernel's own code, such as the multi-buffer back end's. It takes
  // as long over one item as over a `group` of them.
  template <class K>
  static CpuBatch run_by(Run runner, std::uint32_t group, Extent capacity) {
    return CpuBatch{Layout{RecordSizes::of<K>(), capacity}, host_table<K>(), runner, group};
  }

  [[nodiscard]] std::uint32_t group() const noexcept { return group_; }

  [[nodiscard]] Staging staging() const noexcept { return layout_.staging(pages_.data()); }

  // Returns the CPU time that it took.
  Clock::duration run(std::uint32_t first, std::uint32_t last, Shape shape,
                      LaneEmulation lanes) const noexcept {
    const Clock::duration before = thread_cpu_time();
    with_stack_wipe<stack_depth>(
        [&] { run_(layout_.batch(pages_.data(), last, table_), first, last, shape, lanes); });
    return thread_cpu_time() - before;
  }

 private:
  static constexpr std::size_t stack_depth = 48U << 10;  // a frame holds the registers of all lanes

  CpuBatch(const Layout& layout, const void* table, Run runner, std::uint32_t group)
      : layout_{layout}, pages_{layout.size()}, table_{table}, run_{runner}, group_{group} {}

  Layout layout_;
  SecretPages pages_;
  const void* table_;
  Run run_;
  std::uint32_t group_;
};

// Runs each batch on the thread that launches it: for a single core, and as the last resort of a
// forked child.
class InlineChannel final : public Channel {
 public:
  explicit InlineChannel(CpuBatch batch, LaneEmulation lanes = {}) noexcept
      : batch_{std::move(batch)}, lanes_{lanes} {}

  [[nodiscard]] Staging staging() const noexcept override { return batch_.staging(); }
  void launch(Extent extent, Shape shape) noexcept override {
    cpu_time_ = batch_.run(0, extent.items, shape, lanes_);
    // The worker woke for the first request, and took the core from a submitter that may have more.
    // Letting that thread run fills the next group.
    if (extent.items < batch_.group()) std::this_thread::yield();
  }
  [[nodiscard]] Status poll() noexcept override { return Status::ok; }
  [[nodiscard]] Clock::duration gbp_cpu_time() const noexcept override { return cpu_time_; }

 private:
  CpuBatch batch_;
  Clock::duration cpu_time_{};
  LaneEmulation lanes_;
};

}  // namespace gbp::detail
