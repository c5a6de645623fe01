#pragma once

#include <cstdint>
#include <memory>

#include "gbp/concepts.hpp"
#include "gbp/detail/backend/self_test.hpp"
#include "gbp/detail/batch/layout.hpp"
#include "gbp/detail/cpu/cpu_kernel.hpp"

namespace gbp::detail {

template <class K, class B>
Result<std::unique_ptr<Channel>> open_on(void* backend, const ChannelOptions& wanted) {
  return static_cast<B*>(backend)->template open<K>(wanted);
}

// What it takes to open and test a channel for one operation on one type of back end, without the
// types of either. Code that uses this is compiled once, however many operations a program has.
struct KernelVTable {  // NOLINT(cppcoreguidelines-pro-type-member-init): of() names every member
  RecordSizes sizes;
  Arenas arenas;
  std::uint32_t state_room;  // what its State takes of the input arena
  Priority priority;
  bool is_for_long_requests;
  SelfTestRunner self_test;
  Result<std::unique_ptr<Channel>> (*open)(void* backend, const ChannelOptions&);
  CpuBatch (*make_cpu_batch)(Extent capacity);

  template <class Op, class B>
  static constexpr KernelVTable of() {
    using K = KernelOf<Op>;
    return {.sizes = RecordSizes::of<K>(),
            .arenas = arenas_of<Op>(),
            .state_room = HasState<K> ? static_cast<std::uint32_t>(
                                            round_up(sizeof(StateOf<Op>), Slice::alignment))
                                      : 0,
            .priority = priority_of<Op>(),
            .is_for_long_requests = false,
            .self_test = SelfTestRunner::of<Op>(),
            .open = &open_on<K, B>,
            .make_cpu_batch = &CpuBatch::of<K>};
  }
};

}  // namespace gbp::detail
