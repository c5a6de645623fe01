#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "gbp/detail/manifest.hpp"
#include "gbp/detail/pacer.hpp"
#include "gbp/detail/prefetch.hpp"
#include "gbp/detail/strategy.hpp"
#include "gbp/detail/typed_channel.hpp"

namespace gbp::detail {

// One channel and the batch on it: packs requests into records, and results into responses.
//
// A request whose status is `pending` has a record, in manifest order. The others were turned away
// while packing, and only wait to be delivered. Records for the stock come last.
template <class Op>
struct Flight {
  std::unique_ptr<TypedChannel<typename Op::Kernel>> channel;
  Manifest<Op> manifest;
  std::size_t claimed = 0;    // entries that the stock expects
  std::size_t for_stock = 0;  // as many, unless there was no randomness
  bool airborne = false;
  Pacer pacer;

  // Launches as much of the manifest as fits and moves the rest to `backlog`. Adds `refill`
  // entries for the stock.
  void launch(Manifest<Op>& backlog, std::size_t refill, Shape shape) noexcept {
    Packer packer = channel->packer();
    const auto add = [&](const typename Op::Request& request) {
      return channel->add_item(
          packer, [&](InOf<Op>& in) { return Strategy<Op>::pack(request, in, packer); });
    };

    const std::size_t packed = manifest.template for_each<false>(
        [&](const auto& request, auto& response, Status& status, bool abandoned) {
          const Status added = abandoned ? Status::shut_down : add(request);
          if (added == Status::too_large && packer.used().items != 0) return false;
          status = added == Status::ok ? Status::pending : added;
          if (added != Status::ok) ct::wipe(response);
          return true;
        });
    manifest.keep_first(packed, backlog);

    claimed = refill;
    for_stock = 0;
    while (for_stock < refill && add({}) == Status::ok) ++for_stock;

    pacer.launched(packer.used().items, Clock::now());
    channel->launch(packer.used(), shape);
    airborne = true;
  }

  // Gives each request its response or its failure, now that the batch has ended with `outcome`.
  void unpack(Status outcome) noexcept {
    const Unpacker unpacker = channel->unpacker();
    const auto outs = channel->outs();
    std::size_t record = 0;
    manifest.template for_each<true>(
        [&](const auto& request, auto& response, Status& status, bool) {
          if (status != Status::pending) return true;
          if (const std::size_t soon = record + prefetch_distance; soon < outs.size()) {
            prefetch_for_reading(outs[soon]);
          }
          status = outcome == Status::ok ? channel->status(record) : outcome;
          if (status == Status::ok) {
            status = Strategy<Op>::unpack(outs[record], unpacker, request, response);
          }
          if (status != Status::ok) ct::wipe(response);
          ++record;
          return true;
        });
  }

  // The stock's entries that came out well, moved together in staging.
  [[nodiscard]] std::span<OutOf<Op>> good_stock(Status outcome) noexcept {
    if (outcome != Status::ok) return {};
    const auto outs = channel->outs();
    const std::size_t first = outs.size() - for_stock;
    std::size_t good = 0;
    for (std::size_t record = first; record < outs.size(); ++record) {
      if (channel->status(record) != Status::ok) continue;
      if (first + good != record) outs[first + good] = outs[record];
      ++good;
    }
    return outs.subspan(first, good);
  }
};

}  // namespace gbp::detail
