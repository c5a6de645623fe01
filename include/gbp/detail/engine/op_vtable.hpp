// An operation without its type, so that the engine is compiled once for all operations. The loops
// over a batch's items are compiled for each: a worker makes one indirect call for a whole loop.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "gbp/detail/backend/kernel_vtable.hpp"
#include "gbp/detail/batch/strategy.hpp"
#include "gbp/detail/engine/request_list.hpp"
#include "gbp/detail/engine/stock.hpp"

namespace gbp::detail {

// `ok` for a request that the main engine should run. See SpanCall::needs_screening.
template <class Op>
Status screen_for_main_engine(const typename Op::Request& request) noexcept {
  const Status screened = screen<Op>(request);
  return screened == Status::ok && is_long<Op>(request) ? left_as_long : screened;
}

// Packs requests into the channel's staging until one does not fit, and returns how many it dealt
// with. Those whose status is then `pending` have a record, in the order of the list. The others
// have failed already, and only wait to be delivered.
template <class Op>
std::size_t pack_all(StateBytes state, const RequestList& requests, const StagedChannel& channel,
                     BatchPacker& packer) noexcept {
  constexpr bool can_stream = Streamable<InOf<Op>> && requires { KernelOf<Op>::gbp_public_in; };
  const bool streams = can_stream && requests.is_bulk();
  const bool screens = requests.needs_screening();
  if (requests.is_bulk()) packer.stream_inputs();
  const auto add = [&](const auto& request) {
    const auto pack = [&](InOf<Op>& in) { return Strategy<Op>::pack(state, request, in, packer); };
    if constexpr (can_stream) {
      if (streams) return channel.stream_item<InOf<Op>>(packer, pack, requests.soon_after(request));
    }
    return channel.add_item<InOf<Op>>(packer, pack);
  };
  const std::size_t count = requests.for_each<Op>(
      {.requests = !streams},
      [&](const auto& request, auto& response, Status& status, bool abandoned) {
        Status added = abandoned ? Status::shut_down : Status::ok;
        if (added == Status::ok && screens) added = screen_for_main_engine<Op>(request);
        if (added == Status::ok) {
          added = add(request);
          if (added == Status::too_large && packer.used().items != 0) return false;
        }
        status = added == Status::ok ? Status::pending : added;
        if (added != Status::ok && added != left_as_long) ct::wipe(response);
        return true;
      });
  if (requests.is_bulk()) end_streaming();
  return count;
}

// Gives each request its response or its failure, once the batch has ended with `outcome`. Returns
// that outcome, or else the failure of an item if it points to a fault of the device.
template <class Op>
Status unpack_all(StateBytes state, const RequestList& requests, const StagedChannel& channel,
                  Status outcome) noexcept {
  const Unpacker unpacker = channel.unpacker();
  const auto outs = channel.outs<OutOf<Op>>();
  std::size_t record = 0;
  Status verdict = outcome;
  constexpr bool can_stream = !HasUnpack<Op> && !Precomputes<Op> && Streamable<OutOf<Op>>;
  const bool streams = can_stream && requests.is_bulk();
  const RequestList::Prefetch prefetch{.requests = HasUnpack<Op> || HasFinish<Op>,
                                       .responses = !streams};
  requests.for_each<Op>(prefetch, [&](const auto& request, auto& response, Status& status, bool) {
    if (status != Status::pending) return true;
    if (const std::size_t soon = record + prefetch_distance<OutOf<Op>>; soon < outs.size()) {
      prefetch_for_reading(outs[soon]);
    }
    status = outcome == Status::ok ? channel.status(record) : outcome;
    if (status == Status::ok && !streams) {
      status = Strategy<Op>::unpack(state, outs[record], unpacker, request, response);
    } else if (status == Status::ok) {
      if constexpr (can_stream) stream_copy(response, outs[record]);
    }
    if (status != Status::ok) ct::wipe(response);
    if (status == Status::device_error ||
        (status == Status::wrong_result && verdict == Status::ok)) {
      verdict = status;
    }
    ++record;
    return true;
  });
  if (streams) end_streaming();
  return verdict;
}

template <class Op>
void fail_all(const RequestList& requests, Status why) noexcept {
  const bool screens = requests.needs_screening();
  requests.for_each<Op>({.responses = true},
                        [&](const auto& request, auto& response, Status& status, bool) {
                          status = screens ? screen_for_main_engine<Op>(request) : Status::ok;
                          if (status == Status::ok) status = why;
                          if (status != left_as_long) ct::wipe(response);
                          return true;
                        });
}

template <class Op>
concept HasUncheckedKeys = requires { typename Op::UncheckedKeys; };

struct OpVTable {  // NOLINT(cppcoreguidelines-pro-type-member-init): of() names every member
  KernelVTable kernel;
  // If nobody has checked the keys, a wrong result may come from a bad key and not from the device.
  bool has_unchecked_keys;
  bool has_stock;
  std::uint32_t long_arena_bytes;  // zero if the operation has no long requests
  PooledType slot;
  std::size_t (*pack)(StateBytes, const RequestList&, const StagedChannel&, BatchPacker&) noexcept;
  Status (*unpack)(StateBytes, const RequestList&, const StagedChannel&, Status outcome) noexcept;
  void (*fail)(const RequestList&, Status why) noexcept;
  std::unique_ptr<Stock> (*make_stock)(const Options&);
  StateBytes state;  // of one dispatcher, which sets it in its own copy of the table

  template <class Op, class B>
  static constexpr OpVTable of() {
    OpVTable op{.kernel = KernelVTable::of<Op, B>(),
                .has_unchecked_keys = HasUncheckedKeys<Op>,
                .has_stock = Precomputes<Op>,
                .long_arena_bytes = 0,
                .slot = pooled_type<SlotFor<Op>>,
                .pack = &pack_all<Op>,
                .unpack = &unpack_all<Op>,
                .fail = &fail_all<Op>,
                .make_stock = &Stock::make,
                .state = {}};
    if constexpr (HasLongRequests<Op>) op.long_arena_bytes = Op::long_arena_bytes;
    if constexpr (Precomputes<Op>) op.make_stock = &StockOf<OutOf<Op>>::make;
    return op;
  }
};

}  // namespace gbp::detail
