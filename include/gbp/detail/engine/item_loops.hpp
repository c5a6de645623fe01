// The loops over a batch's items. A worker makes one indirect call for each, and none for an item.
#pragma once

#include <cstddef>

#include "gbp/detail/batch/staged_channel.hpp"
#include "gbp/detail/batch/strategy.hpp"
#include "gbp/detail/engine/request_list.hpp"
#include "gbp/detail/os/prefetch.hpp"

namespace gbp::detail {

// Packs requests until one does not fit, and returns how many it dealt with. A request whose status
// is then `pending` has a record, in manifest order. The others were turned away, and only wait to
// be delivered.
template <class Op>
std::size_t pack_all(const RequestList& manifest, const StagedChannel& channel,
                     BatchPacker& packer) noexcept {
  return manifest.for_each<Op, false>([&](const auto& request, auto& response, Status& status,
                                          bool abandoned) {
    const auto pack = [&](InOf<Op>& in) { return Strategy<Op>::pack(request, in, packer); };
    const Status added = abandoned ? Status::shut_down : channel.add_item<InOf<Op>>(packer, pack);
    if (added == Status::too_large && packer.used().items != 0) return false;
    status = added == Status::ok ? Status::pending : added;
    if (added != Status::ok) ct::wipe(response);
    return true;
  });
}

// Gives each request its response or its failure, now that the batch has ended with `outcome`.
// Returns that, or else a request's failure that is the device's fault.
template <class Op>
Status unpack_all(const RequestList& manifest, const StagedChannel& channel,
                  Status outcome) noexcept {
  const Unpacker unpacker = channel.unpacker();
  const auto outs = channel.outs<OutOf<Op>>();
  std::size_t record = 0;
  Status verdict = outcome;
  manifest.for_each<Op, true>([&](const auto& request, auto& response, Status& status, bool) {
    if (status != Status::pending) return true;
    if (const std::size_t soon = record + prefetch_distance<OutOf<Op>>; soon < outs.size()) {
      prefetch_for_reading(outs[soon]);
    }
    status = outcome == Status::ok ? channel.status(record) : outcome;
    if (status == Status::ok) {
      status = Strategy<Op>::unpack(outs[record], unpacker, request, response);
    }
    if (status != Status::ok) ct::wipe(response);
    if (status == Status::device_error ||
        (status == Status::wrong_result && verdict == Status::ok)) {
      verdict = status;
    }
    ++record;
    return true;
  });
  return verdict;
}

template <class Op>
void fail_all(const RequestList& manifest, Status why) noexcept {
  manifest.for_each<Op, true>([&](const auto&, auto& response, Status& status, bool) {
    ct::wipe(response);
    status = why;
    return true;
  });
}

struct ItemLoops {
  std::size_t (*pack)(const RequestList&, const StagedChannel&, BatchPacker&) noexcept;
  Status (*unpack)(const RequestList&, const StagedChannel&, Status outcome) noexcept;
  void (*fail)(const RequestList&, Status why) noexcept;

  template <class Op>
  static constexpr ItemLoops of() {
    return {&pack_all<Op>, &unpack_all<Op>, &fail_all<Op>};
  }
};

}  // namespace gbp::detail
