// What an operation takes and gives in a device-span call, and whether it can make one.
#pragma once

#include <concepts>
#include <type_traits>

#include "gbp/concepts.hpp"
#include "gbp/detail/batch/strategy.hpp"
#include "gbp/detail/device_span/record_layout.hpp"
#include "gbp/detail/os/clock.hpp"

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
  static constexpr bool builds_records =
      Op::dependency == Dependency::zero || requires { Op::gbp_record_layout; };
  // Whether the caller's arrays can go straight to the kernel. An operation with `pack` or `unpack`
  // has to opt in, by naming a DeviceRequest.
  static constexpr bool is_direct =
      Op::dependency == Dependency::full && std::same_as<Request, InOf<Op>> &&
      std::same_as<Response, OutOf<Op>> &&
      (requires { typename Op::DeviceRequest; } || !(HasPack<Op> || HasUnpack<Op>));

  static constexpr RecordLayout layout = [] {
    if constexpr (requires { Op::gbp_record_layout; }) {
      return Op::gbp_record_layout;
    } else {
      return RecordLayout{.draw = 0};
    }
  }();

  // Packs a request that has only the key, if there is one.
  static Status pack_prototype([[maybe_unused]] const void* key, void* record,
                               BatchPacker& packer) {
    static_assert(sizeof(Response) == sizeof(OutOf<Op>) && alignof(Response) >= alignof(OutOf<Op>));
    static_assert((std::is_empty_v<Request> || alignof(Request) >= 4) && alignof(InOf<Op>) >= 4);
    static_assert(layout.key_bytes % Slice::alignment == 0);
    typename Op::Request blank{};
    if constexpr (has_key) blank.key = *static_cast<const Key*>(key);
    return packer.add_item(
        [&] { return Strategy<Op>::pack({}, blank, *static_cast<InOf<Op>*>(record), packer); });
  }
};

// An operation may name another, OnDevice, that serves its device-span calls.
template <class Op>
  requires requires { typename Op::OnDevice; }
struct DeviceForm<Op> : DeviceForm<typename Op::OnDevice> {};

// Serves a dispatcher's device-span calls. A back end that can do so specialises it.
template <class B>
class DeviceSpanRunner {
 public:
  static constexpr bool exists = false;
  static bool shut_down(Clock::time_point /*limit*/) noexcept { return true; }
  static void close() noexcept {}
};

// Has the compiler report the first unmet requirement in a sentence.
template <class Op, class B, bool HasKey>
consteval bool can_run_on_device() {
  using Form = DeviceForm<Op>;
  if constexpr (!DeviceSpanRunner<B>::exists) {
    static_assert(DeviceSpanRunner<B>::exists,
                  "gbp: device spans need a dispatcher on one card: gbp::Cuda or gbp::Hip");
  } else if constexpr (HasState<KernelOf<Op>>) {
    static_assert(!HasState<KernelOf<Op>>, "gbp: a Kernel with a State takes no device spans");
  } else if constexpr (!Form::is_direct && !Form::builds_records) {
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
