// Runs a batch eight items at a time, and arranges their values as crypto_mb takes them. A lane
// here is one of the eight elements of an AVX-512 vector.
#pragma once

#include <crypto_mb/defs.h>
#include <crypto_mb/status.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "gbp/detail/multibuffer_kernels.hpp"

namespace gbp::detail::multibuffer {

template <class T>
using Eight = std::array<T, width>;

// The array of make(lane) for the eight lanes.
template <class Make>
auto each_lane(Make make) {
  return [&]<std::size_t... Lane>(std::index_sequence<Lane...>) {
    return std::array{make(Lane)...};
  }(std::make_index_sequence<width>{});
}

// The array of make(value) for the eight values.
template <class T, class Make>
auto each_of(const Eight<T>& values, Make make) {
  return each_lane([&](std::size_t lane) { return make(values[lane]); });
}

// Eight pointers to the objects, or to `offset` bytes into them, as crypto_mb takes its arguments.
template <class Word, class Objects>
Eight<Word*> pointers(Objects& objects, std::size_t offset = 0) {
  using Byte = std::conditional_t<std::is_const_v<Word>, const std::byte, std::byte>;
  return each_lane([&](std::size_t lane) {
    return reinterpret_cast<Word*>(reinterpret_cast<Byte*>(&objects[lane]) + offset);
  });
}

inline bool succeeded(mbx_status all, std::size_t lane) {
  return MBX_GET_STS(all, static_cast<int>(lane)) == MBX_STATUS_OK;
}

// The statuses of a crypto_mb call that no input can make fail, so that a failure is a fault.
inline Eight<Status> statuses_of(mbx_status all) {
  return each_lane(
      [&](std::size_t lane) { return succeeded(all, lane) ? Status::ok : Status::device_error; });
}

// The status of an item that the eight-way code leaves to the kernel's portable code.
inline constexpr Status undecided = Status::pending;

// The eight-way form of a kernel. Each specialisation has `static Eight<Status> compute(const
// Group<K>&, Eight<Out>&)`, and `static constexpr bool may_defer` if that may leave an item
// `undecided`.
template <class K>
struct EightWay;

template <class K>
using Group = Eight<Item<K>>;

template <class K, class... Stage>
void run_portable(Stages<Stage...> /*stages*/, const Batch& batch, std::uint32_t item) {
  bool is_first = true;
  (run_stage<K, Stage>(LoopGroup<1>{}, batch, item, std::exchange(is_first, false)), ...);
}

// Zeroes the vector and mask registers. wipe_stack misses those that only AVX-512 has.
void wipe_vector_registers() noexcept;

// If fewer than eight items are left, the spare lanes repeat the last one.
template <class K>
void run(const Batch& batch, std::uint32_t first, std::uint32_t last, Shape /*shape*/,
         LaneEmulation /*lanes*/) noexcept {
  for (; first < last; first += width) {
    const std::uint32_t count = std::min(last - first, width);
    const Group<K> group = each_lane([&](std::size_t lane) {
      return Item<K>{batch, first + std::min(static_cast<std::uint32_t>(lane), count - 1)};
    });
    Eight<typename K::Out> outputs{};
    const Eight<Status> statuses = EightWay<K>::compute(group, outputs);
    for (std::uint32_t lane = 0; lane < count; ++lane) {
      group[lane].out() = statuses[lane] == Status::ok ? outputs[lane] : typename K::Out{};
      batch.status[first + lane] = statuses[lane];
      if constexpr (requires { EightWay<K>::may_defer; }) {
        if (statuses[lane] == undecided)
          run_portable<K>(typename K::Throughput{}, batch, first + lane);
      }
    }
  }
  wipe_vector_registers();
}

}  // namespace gbp::detail::multibuffer

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a type
#define GBP_MULTIBUFFER_KERNEL(K)                                                            \
  template void gbp::detail::multibuffer::run<K>(const Batch&, std::uint32_t, std::uint32_t, \
                                                 Shape, LaneEmulation) noexcept
