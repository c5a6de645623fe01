// What an operation takes and gives in a device-span call, and such a call without its types.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <type_traits>

#include "gbp/concepts.hpp"
#include "gbp/detail/assembly.hpp"
#include "gbp/detail/strategy.hpp"
#include "gbp/detail/workers.hpp"
#include "gbp/device_span.hpp"

namespace gbp::detail {

template <class Op>
struct DeviceRecords {
  using Request = typename Op::Request;
  using Response = typename Op::Response;
};
template <class Op>
  requires requires { typename Op::DeviceRequest; }
struct DeviceRecords<Op> {
  using Request = typename Op::DeviceRequest;
  using Response = typename Op::DeviceResponse;
};

template <class Op>
struct DeviceKeyOf : std::type_identity<Nothing> {};
template <class Op>
  requires requires { typename Op::DeviceKey; }
struct DeviceKeyOf<Op> : std::type_identity<typename Op::DeviceKey> {};

template <class Op>
struct DeviceForm : DeviceRecords<Op> {
  using Operation = Op;
  using typename DeviceRecords<Op>::Request;
  using typename DeviceRecords<Op>::Response;
  using Key = typename DeviceKeyOf<Op>::type;

  static constexpr bool has_key = !std::same_as<Key, Nothing>;
  static constexpr bool is_assembled =
      Op::dependency == Dependency::zero || requires { Op::assembly; };
  // An operation that packs must say that its kernel can be given a caller's records.
  static constexpr bool is_direct =
      Op::dependency == Dependency::full && std::same_as<Request, InOf<Op>> &&
      std::same_as<Response, OutOf<Op>> &&
      (requires { typename Op::DeviceRequest; } || !(HasPack<Op> || HasUnpack<Op>));

  static constexpr Assembly assembly = [] {
    if constexpr (requires { Op::assembly; }) {
      return Op::assembly;
    } else {
      return Assembly{.draw = 0};
    }
  }();

  // Packs a request that has only the key, if there is one.
  static Status pack_prototype([[maybe_unused]] const void* key, void* record,
                               BatchPacker& packer) {
    static_assert(sizeof(Response) == sizeof(OutOf<Op>) && alignof(Response) >= alignof(OutOf<Op>));
    static_assert((std::is_empty_v<Request> || alignof(Request) >= 4) && alignof(InOf<Op>) >= 4);
    static_assert(assembly.key_bytes % Slice::alignment == 0);
    typename Op::Request blank{};
    if constexpr (has_key) blank.key = *static_cast<const Key*>(key);
    return packer.add_item(
        [&] { return Strategy<Op>::pack(blank, *static_cast<InOf<Op>*>(record), packer); });
  }
};

// An operation may leave such calls to another.
template <class Op>
  requires requires { typename Op::OnDevice; }
struct DeviceForm<Op> : DeviceForm<typename Op::OnDevice> {};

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
  [[nodiscard]] bool is_sound() const noexcept {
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
  const Assembly* assembly = nullptr;
  Status (*pack_prototype)(const void* key, void* record, BatchPacker&) = nullptr;
  const void* key = nullptr;

  template <class Form>
  static DeviceJob of(const void* key, auto requests, auto responses, DeviceSpan<Status> statuses,
                      const DeviceCall& call) noexcept {
    DeviceJob job{DeviceArray{requests},   DeviceArray{responses},   DeviceArray{statuses},
                  DeviceArray{call.input}, DeviceArray{call.output}, call.stream};
    if constexpr (Form::is_assembled) {
      job.assembly = &Form::assembly;
      job.pack_prototype = &Form::pack_prototype;
      job.key = key;
    }
    return job;
  }

  // `ok`, or why its arrays will not do.
  [[nodiscard]] Status check() const noexcept {
    for (const DeviceArray& each : {requests, responses}) {
      const bool is_left_out = each.item_size == 0 && each.count == 0;
      if (each.count != statuses.count && !is_left_out) return Status::invalid_input;
    }
    for (const DeviceArray& each : {statuses, input, output}) {
      if (each.count > std::numeric_limits<std::uint32_t>::max()) return Status::too_large;
    }
    for (const DeviceArray& each : {requests, responses, statuses, input, output}) {
      if (!each.is_sound()) return Status::invalid_input;
    }
    // A record that changed after its kernel had checked it could name any memory.
    for (const DeviceArray& each : {requests, input, output}) {
      if (each.overlaps(responses) || each.overlaps(statuses)) return Status::invalid_input;
    }
    const bool apart = !responses.overlaps(statuses) && !output.overlaps(requests);
    return apart ? Status::ok : Status::invalid_input;
  }
};

// Serves a dispatcher's device-span calls. A back end that can do so specialises it.
template <class B>
class DeviceDesk {
 public:
  static constexpr bool exists = false;
  static bool shut_down(Clock::time_point /*limit*/) noexcept { return true; }
  static void close() noexcept {}
};

// The first unmet requirement is reported in a sentence.
template <class Op, class B, bool HasKey>
consteval bool can_run_on_device() {
  using Form = DeviceForm<Op>;
  if constexpr (!DeviceDesk<B>::exists) {
    static_assert(
        DeviceDesk<B>::exists,
        "gbp: device spans need a dispatcher on one card: gbp::Cuda, gbp::Hip or gbp::Gpu");
  } else if constexpr (!Form::is_direct && !Form::is_assembled) {
    static_assert(Form::is_direct,
                  "gbp: this Operation takes no device spans, as its `pack`, `unpack` or `finish` "
                  "needs the host: see docs/device-data.md");
  } else {
    static_assert(Form::has_key == HasKey,
                  "gbp: a device-span call starts with a key if, and only if, its Operation has a "
                  "DeviceKey");
    return Form::has_key == HasKey;
  }
  return false;
}

}  // namespace gbp::detail
