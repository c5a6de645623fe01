// What a kernel is made of, and how one item of a batch goes through one stage on any back end.
#pragma once

#include <cstdint>
#include <span>
#include <type_traits>

#include "gbp/base/config.hpp"
#include "gbp/base/lanes.hpp"
#include "gbp/base/record.hpp"
#include "gbp/base/status.hpp"

namespace gbp {

// A kernel's steps, in order. Each has `static constexpr int lanes`, a power of two up to 32 or
// `whole_wave`, and `GBP_HD static Status run(auto group, auto item)`. An item that fails a stage
// skips the rest.
template <class... Stage>
struct Stages {};

// A stage whose parts work on one item at once, each on lanes of its own; list the longest first. A
// part has `lanes` and `GBP_HD static void run(auto group, auto item, int task)`, and is run once,
// or `static constexpr int tasks` times. No task may touch what another writes. Parts cannot fail:
// they leave their findings in scratch for an ordinary stage, which must follow.
template <class... Part>
struct SideBySide {};

// Which of a kernel's two lists of stages runs. Both give the same bytes.
enum class Shape : std::uint8_t { automatic, throughput, latency };

namespace detail {

// The arrays of one batch, at addresses that the code which runs it can reach.
struct Batch {
  std::uint32_t count = 0;
  const void* in = nullptr;  // Kernel::In[count]
  void* out = nullptr;       // Kernel::Out[count]
  Status* status = nullptr;
  void* scratch = nullptr;  // Kernel::Scratch[count]
  const void* table = nullptr;
  const std::uint8_t* input_arena = nullptr;
  std::uint8_t* output_arena = nullptr;
  std::uint32_t input_bytes = 0;  // the arenas' sizes
  std::uint32_t output_bytes = 0;
};

struct ItemAccess;

}  // namespace detail

// A stage's view of its item.
template <class K>
class Item {
 public:
  GBP_HD Item(const detail::Batch& batch, std::uint32_t index) : batch_{&batch}, index_{index} {}

  [[nodiscard]] GBP_HD const typename K::In& in() const {
    return static_cast<const typename K::In*>(batch_->in)[index_];
  }
  [[nodiscard]] GBP_HD typename K::Out& out() const {
    return static_cast<typename K::Out*>(batch_->out)[index_];
  }
  // Holds what earlier stages left for this item, and nothing defined before the first.
  [[nodiscard]] GBP_HD auto& scratch() const {
    return static_cast<typename K::Scratch*>(batch_->scratch)[index_];
  }
  [[nodiscard]] GBP_HD const auto& table() const {
    return *static_cast<const typename K::Table*>(batch_->table);
  }
  // What the dispatcher was made with. Each batch has a copy at the start of its input arena.
  [[nodiscard]] GBP_HD const auto& state() const {
    return *reinterpret_cast<const typename K::State*>(batch_->input_arena);
  }
  // A slice from a caller's own record must pass these before it goes to input() or output().
  [[nodiscard]] GBP_HD bool has_input(Slice slice) const {
    return detail::lies_within(slice, batch_->input_bytes);
  }
  [[nodiscard]] GBP_HD bool has_output(Slice slice) const {
    return detail::lies_within(slice, batch_->output_bytes);
  }
  [[nodiscard]] GBP_HD std::span<const std::uint8_t> input(Slice slice) const {
    return {batch_->input_arena + slice.offset, slice.size};
  }
  [[nodiscard]] GBP_HD std::span<std::uint8_t> output(Slice slice) const {
    return {batch_->output_arena + slice.offset, slice.size};
  }

 private:
  friend detail::ItemAccess;

  const detail::Batch* batch_;
  std::uint32_t index_;
};

namespace detail {

// For the framework's own kernels, which need not be pure.
struct ItemAccess {
  GBP_HD static const Batch& batch(const auto& item) { return *item.batch_; }
  GBP_HD static std::uint32_t index(const auto& item) { return item.index_; }
};

template <class K>
concept HasStages = requires { typename K::Throughput; };
template <class K>
concept HasLatencyShape = requires { typename K::Latency; };
template <class K>
concept HasFp64Form = requires { typename K::Fp64; };
template <class K>
concept HasScratch = requires { typename K::Scratch; };
template <class K>
concept WipesScratch = K::wipes_scratch;
template <class K>
concept HasState = requires { typename K::State; };
template <class K>
concept RereadsInput = HasState<K> || K::rereads_input;
template <class K>
concept HasTable = requires { typename K::Table; };

// The one stage of a kernel that is just `run(in, out)` or `run(state, in, out)`.
template <class K>
struct PlainStage {
  static constexpr int lanes = 1;
  GBP_HD static Status run(auto /*group*/, auto item) {
    if constexpr (HasState<K>) {
      return K::run(item.state(), item.in(), item.out());
    } else {
      return K::run(item.in(), item.out());
    }
  }
};

template <class K>
constexpr auto throughput_stages() {
  if constexpr (HasStages<K>) {
    return typename K::Throughput{};
  } else {
    return Stages<PlainStage<K>>{};
  }
}

template <class Stage>
inline constexpr bool has_parts = false;
template <class... Part>
inline constexpr bool has_parts<SideBySide<Part...>> = true;

// Calls visit(Stage{}, is_first) for each stage of the shape. `is_first` holds until a stage has
// given the items a status.
template <class K, class Visit>
constexpr void for_each_stage(Shape shape, Visit visit) {
  const auto walk = [&]<class... Stage>(Stages<Stage...>) {
    bool is_first = true;
    ((visit(Stage{}, is_first), is_first = is_first && has_parts<Stage>), ...);
  };
  if constexpr (HasLatencyShape<K>) {
    if (shape == Shape::latency) return walk(typename K::Latency{});
  }
  walk(throughput_stages<K>());
}

// The same for a device that may prefer the kernel's FP64 form.
template <class K, class Visit>
constexpr void for_each_stage(Shape shape, bool fp64, Visit visit) {
  if constexpr (HasFp64Form<K>) {
    if (fp64) return for_each_stage<typename K::Fp64>(shape, visit);
  }
  for_each_stage<K>(shape, visit);
}

template <class Stage>
constexpr int lanes_of(int wave) {
  return Stage::lanes == whole_wave ? wave : Stage::lanes;
}

template <class Part>
constexpr int tasks_of() {
  if constexpr (requires { Part::tasks; }) {
    return Part::tasks;
  } else {
    return 1;
  }
}

// All that one item occupies during a stage.
template <class Stage>
constexpr int lanes_for_item(Stage /*stage*/, int wave) {
  return lanes_of<Stage>(wave);
}
template <class... Part>
constexpr int lanes_for_item(SideBySide<Part...> /*stage*/, int wave) {
  return ((lanes_of<Part>(wave) * tasks_of<Part>()) + ...);
}

template <class K, class Part, class Group>
GBP_HD void run_part(Group group, const Batch& batch, std::uint32_t index, int task,
                     bool is_first) {
  if (is_first || batch.status[index] == Status::ok) Part::run(group, Item<K>{batch, index}, task);
}

template <class K, class Stage, class Group>
GBP_HD void run_stage(Group group, const Batch& batch, std::uint32_t index, bool is_first) {
  if (!is_first && batch.status[index] != Status::ok) return;
  const Item<K> item{batch, index};
  const Status status = Stage::run(group, item);
  group.sync();
  group.each([&](int lane) {
    if (lane != 0) return;
    if (status != Status::ok) item.out() = {};
    batch.status[index] = status;
  });
}

}  // namespace detail
}  // namespace gbp
