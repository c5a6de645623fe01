// A device-span call without its types, and the checks of its arrays.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <type_traits>

#include "gbp/detail/device_span/record_layout.hpp"
#include "gbp/device_span.hpp"
#include "gbp/packer.hpp"

namespace gbp::detail {

// A DeviceSpan without its type.
struct DeviceArray {
  template <class T>
  explicit DeviceArray(DeviceSpan<T> span) noexcept
      : address{reinterpret_cast<std::uintptr_t>(span.data())},
        count{span.size()},
        item_size{std::is_empty_v<T> ? 0 : sizeof(T)},
        alignment{alignof(T)} {}

  std::uintptr_t address;
  std::size_t count;
  std::size_t item_size;  // zero for Nothing, which is never read or written
  std::size_t alignment;

  [[nodiscard]] std::size_t bytes() const noexcept { return count * item_size; }
  [[nodiscard]] void* at(std::size_t index) const noexcept {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the card's address, which the host only passes on
    return reinterpret_cast<void*>(address + index * item_size);
  }
  [[nodiscard]] bool is_valid() const noexcept {
    return bytes() == 0 || (address != 0 && address % alignment == 0 && bytes() <= ~address);
  }
  [[nodiscard]] bool overlaps(const DeviceArray& other) const noexcept {
    return bytes() != 0 && other.bytes() != 0 && address < other.address + other.bytes() &&
           other.address < address + bytes();
  }
};

struct DeviceJob {
  DeviceArray requests, responses, statuses, input, output;
  void* stream = nullptr;
  // These three are null if the requests are the kernel's records.
  const RecordLayout* layout = nullptr;
  Status (*pack_prototype)(const void* key, void* record, BatchPacker&) = nullptr;
  const void* key = nullptr;

  template <class Form>
  static DeviceJob of(const void* key, auto requests, auto responses, DeviceSpan<Status> statuses,
                      const DeviceCall& call) noexcept {
    DeviceJob job{DeviceArray{requests},   DeviceArray{responses},   DeviceArray{statuses},
                  DeviceArray{call.input}, DeviceArray{call.output}, call.stream};
    if constexpr (Form::builds_records) {
      job.layout = &Form::layout;
      job.pack_prototype = &Form::pack_prototype;
      job.key = key;
    }
    return job;
  }

  // `ok`, or why its arrays will not do.
  [[nodiscard]] Status check() const noexcept {
    for (const DeviceArray& each : {requests, responses}) {
      const bool is_omitted = each.item_size == 0 && each.count == 0;
      if (each.count != statuses.count && !is_omitted) return Status::invalid_input;
    }
    for (const DeviceArray& each : {statuses, input, output}) {
      if (each.count > std::numeric_limits<std::uint32_t>::max()) return Status::too_large;
    }
    for (const DeviceArray& each : {requests, responses, statuses, input, output}) {
      if (!each.is_valid()) return Status::invalid_input;
    }
    // If a write could change a record after the kernel had checked it, its slices could name any
    // memory.
    for (const DeviceArray& each : {requests, input, output}) {
      if (each.overlaps(responses) || each.overlaps(statuses)) return Status::invalid_input;
    }
    const bool apart = !responses.overlaps(statuses) && !output.overlaps(requests);
    return apart ? Status::ok : Status::invalid_input;
  }
};

}  // namespace gbp::detail
