#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "gbp/detail/batch/staged_channel.hpp"
#include "gbp/detail/engine/op_vtable.hpp"
#include "gbp/detail/os/clock.hpp"

namespace gbp::detail {

// Decides when to poll a running batch. Spinning through the whole batch would cost a core, and the
// driver's own sleeping wait adds 130 us or more. So the worker sleeps until shortly before a batch
// of this size usually ends, spins for a while, and after that polls between short sleeps.
class PollScheduler {
 public:
  void launched(std::uint32_t items, Clock::time_point now, bool may_spin) noexcept {
    may_spin_ = may_spin;
    size_class_ = static_cast<unsigned>(std::bit_width(items));
    start_ = now;
  }

  [[nodiscard]] Clock::time_point last_launch() const noexcept { return start_; }

  // The estimate drops at once but rises slowly, since waking late is worse than waking early.
  void completed(Clock::time_point now) noexcept {
    Clock::duration& usual = usual_[size_class_];
    const Clock::duration took = now - start_;
    usual = took < usual ? took : usual + (took - usual) / 4;
  }

  [[nodiscard]] Clock::time_point next_poll(Clock::time_point now) const noexcept {
    const Clock::duration usual = usual_[size_class_];
    const Clock::duration elapsed = now - start_;
    const Clock::duration early = usual - usual / 16 - wake_up_time;
    if (elapsed < early) return now + std::min(early - elapsed, longest_sleep);
    if (may_spin_ && elapsed < std::min(usual, longest_sleep) + spin_time) return now;
    return now + std::clamp<Clock::duration>(elapsed / 16, shortest_sleep, longest_sleep);
  }

 private:
  // Waking a thread took 40 to 70 us in a virtual machine.
  static constexpr Clock::duration wake_up_time = std::chrono::microseconds{80};
  static constexpr Clock::duration spin_time = std::chrono::microseconds{60};
  static constexpr Clock::duration shortest_sleep = std::chrono::microseconds{20};
  static constexpr Clock::duration longest_sleep = std::chrono::milliseconds{1};

  std::array<Clock::duration, 33> usual_{};  // how long a batch takes, by the bit width of its size
  unsigned size_class_ = 0;
  bool may_spin_ = true;
  Clock::time_point start_;
};

// A worker's place for one batch: a channel, and what was launched on it. The batch holds a record
// for each of `requests`, followed by any records that refill the stock.
struct WorkerBatch {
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
    packer.input(op.state);  // first, as that is where a kernel looks for it
    requests.keep_first(op.pack(op.state, requests, *channel, packer), backlog);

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
