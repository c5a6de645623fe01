#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "gbp/detail/batch/staged_channel.hpp"
#include "gbp/detail/engine/item_loops.hpp"
#include "gbp/detail/engine/poll_scheduler.hpp"
#include "gbp/detail/engine/request_list.hpp"
#include "gbp/detail/os/timestamp.hpp"

namespace gbp::detail {

// One channel and the batch on it: the manifest's records, and then those for the stock.
struct BatchSlot {
  std::unique_ptr<StagedChannel> channel;
  RequestList manifest;
  std::size_t claimed = 0;    // entries that the stock expects
  std::size_t for_stock = 0;  // as many, unless there was no randomness
  Timestamp seeded;           // from just before the seed of those entries was drawn
  unsigned tested_at = 0;     // Health::faults(), when the channel was opened
  bool airborne = false;
  bool overdue = false;  // its requests have failed, but the back end may still use the staging
  bool blamed = false;   // for this batch
  std::uint64_t progress = 0;  // the channel's, when it last changed
  Clock::time_point progressed;
  PollScheduler pacer;

  // Launches as much of the manifest as fits and moves the rest to `backlog`. Adds `refill`
  // entries for the stock, which only a kernel whose input is a Draw has.
  void launch(const ItemLoops& loops, RequestList& backlog, std::size_t refill, Shape shape,
              bool spin) noexcept {
    if (refill != 0) seeded = Timestamp::now();
    BatchPacker packer = channel->packer();
    manifest.keep_first(loops.pack(manifest, *channel, packer), backlog);

    const auto draw = [&](Draw& in) {
      packer.draw(in);
      return Status::ok;
    };
    claimed = refill;
    for_stock = 0;
    while (for_stock < refill && channel->add_item<Draw>(packer, draw) == Status::ok) ++for_stock;

    progress = channel->progress();
    progressed = Clock::now();
    blamed = false;
    pacer.launched(packer.used().items, progressed, spin);
    channel->launch(packer.used(), shape);
    airborne = true;
  }

  // Whether the back end has got on since this was last asked.
  bool has_progressed(Clock::time_point now) noexcept {
    const std::uint64_t latest = channel->progress();
    if (std::exchange(progress, latest) == latest) return false;
    progressed = now;
    return true;
  }

  // The stock's entries that came out well, in staging.
  [[nodiscard]] std::span<std::byte> good_stock(Status outcome) const noexcept {
    return outcome == Status::ok ? channel->good_of_last(for_stock) : std::span<std::byte>{};
  }
};

}  // namespace gbp::detail
