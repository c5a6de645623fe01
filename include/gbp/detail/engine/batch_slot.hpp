#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "gbp/detail/batch/staged_channel.hpp"
#include "gbp/detail/engine/op_vtable.hpp"
#include "gbp/detail/engine/poll_scheduler.hpp"
#include "gbp/detail/os/timestamp.hpp"

namespace gbp::detail {

// A worker's place for one batch: a channel, and what was launched on it. The batch holds a record
// for each of `requests`, followed by any records that refill the stock.
struct BatchSlot {
  enum class State : std::uint8_t {
    idle,
    running,
    overdue,  // its requests have failed with `timed_out`, but the back end still has the staging
  };

  State state = State::idle;
  std::unique_ptr<StagedChannel> channel;  // opened when it is first needed
  unsigned faults_when_tested = 0;         // Health::faults(), when the channel was opened
  RequestList requests;
  PollScheduler polls;

  std::size_t stock_claimed = 0;  // entries that the stock expects from this batch
  std::size_t stock_packed = 0;   // as many, unless the system gave no randomness
  Timestamp stock_seeded;         // from just before the seed of those entries was drawn

  std::uint64_t progress = 0;  // the channel's counter of progress, and when it last changed
  Clock::time_point last_progress;
  bool has_reported_fault = false;

  [[nodiscard]] bool is_in_flight() const noexcept { return state != State::idle; }
  [[nodiscard]] bool has_idle_channel() const noexcept { return channel && !is_in_flight(); }
  [[nodiscard]] bool can_launch() const noexcept {
    return has_idle_channel() && channel->is_usable();
  }

  // Launches as many of `requests` as fit, and moves the rest to `backlog`. Adds `refill` entries
  // for the stock. Only a kernel whose input is a Draw has a stock.
  void launch(const OpVTable& op, RequestList& backlog, std::size_t refill, Shape shape,
              bool spin) noexcept {
    if (refill != 0) stock_seeded = Timestamp::now();
    BatchPacker packer = channel->packer();
    requests.keep_first(op.pack(requests, *channel, packer), backlog);

    const auto draw = [&](Draw& in) {
      packer.draw(in);
      return Status::ok;
    };
    stock_claimed = refill;
    stock_packed = 0;
    while (stock_packed < refill && channel->add_item<Draw>(packer, draw) == Status::ok) {
      ++stock_packed;
    }

    progress = channel->progress();
    last_progress = Clock::now();
    has_reported_fault = false;
    polls.launched(packer.used().items, last_progress, spin);
    channel->launch(packer.used(), shape);
    state = State::running;
  }

  // Whether the back end has finished any work, of any batch, since the previous call.
  bool has_progressed(Clock::time_point now) noexcept {
    const std::uint64_t latest = channel->progress();
    if (std::exchange(progress, latest) == latest) return false;
    last_progress = now;
    return true;
  }
};

}  // namespace gbp::detail
