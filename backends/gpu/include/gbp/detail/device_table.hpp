#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <tuple>
#include <utility>
#include <vector>

#include "gbp/detail/batch/staged_channel.hpp"
#include "gbp/detail/engine/worker_pool.hpp"
#include "gbp/detail/os/process.hpp"

namespace gbp::detail {

// Which of several cards are in service, and how busy they are.
class DeviceTable {
 public:
  // A channel that nobody uses any more. It is a list so that moving it here cannot fail.
  using Retired = std::list<StagedChannel>;

  struct alignas(cache_line) Tally {
    std::atomic<std::uint64_t> items{0};  // in flight
    std::atomic<unsigned> channels{0};
    std::atomic<Clock::time_point> last_progress{at_once};  // a landing, or a launch when idle
  };

  explicit DeviceTable(std::size_t count) : cards_(count) {}

  [[nodiscard]] Tally& tally(std::size_t card) noexcept { return cards_[card].tally; }

  // The cards to try for a new channel, best first.
  [[nodiscard]] std::vector<std::size_t> candidates() {
    std::vector<std::tuple<bool, std::uint64_t, unsigned, std::size_t>> ranks;
    for (std::size_t i = 0; i < cards_.size(); ++i) {
      if (is_stuck(i)) continue;
      ranks.emplace_back(is_out(cards_[i]) || seems_stalled(cards_[i]), tally(i).items.load(),
                         tally(i).channels.load(), i);
    }
    std::ranges::sort(ranks);
    std::vector<std::size_t> order(ranks.size());
    std::ranges::transform(ranks, order.begin(),
                           [](const auto& rank) { return std::get<3>(rank); });
    return order;
  }

  // Changes with each of the card's faults.
  [[nodiscard]] unsigned faults(std::size_t card) const noexcept { return cards_[card].faults; }

  [[nodiscard]] bool has_one_besides(std::size_t card) const noexcept {
    return std::ranges::any_of(cards_, [&](const Card& other) {
      return &other != &cards_[card] && !is_out(other) && !other.is_stuck;
    });
  }

  void blame(std::size_t position) noexcept {
    Card& card = cards_[position];
    const std::lock_guard lock{card.mutex};
    ++card.faults;
    if (is_out(card)) return;
    const Clock::time_point now = Clock::now();
    const bool recurs = now < card.back_at.load() + longest_absence;
    card.absence = recurs ? std::min(2 * card.absence, longest_absence) : shortest_absence;
    card.back_at = now + card.absence;
  }

  // Closing a channel waits for all that runs on its card. So after a fault it is put off until the
  // card is idle.
  void retire(std::size_t position, Retired& channel, bool suspect) noexcept {
    Card& card = cards_[position];
    if (!suspect && !card.is_stuck) return;
    {
      const std::lock_guard lock{card.mutex};
      card.retired.splice(card.retired.end(), channel);
    }
    static_cast<void>(is_stuck(position));
  }

  // Whether a batch that was given up on still runs. Also closes the channels that can be.
  [[nodiscard]] bool is_stuck(std::size_t position) noexcept {
    Card& card = cards_[position];
    Retired closing;  // after the lock
    const std::lock_guard lock{card.mutex};
    bool stuck = false;
    for (StagedChannel& channel : card.retired) {
      if (channel.poll() == Status::pending) {
        stuck = true;
      } else {
        channel.wipe();
      }
    }
    if (!stuck && (card.tally.items == 0 || !is_out(card))) closing.swap(card.retired);
    card.is_stuck = stuck;
    return stuck;
  }

  // Sees to the retired channels now and then, as nobody else may come by.
  void tidy(Clock::time_point now) noexcept {
    Clock::time_point due = next_tidying_.load(std::memory_order_relaxed);
    if (now < due || !next_tidying_.compare_exchange_strong(due, now + stall_time)) return;
    for (std::size_t i = 0; i < cards_.size(); ++i) static_cast<void>(is_stuck(i));
  }

  // For a card that is stuck at the end: it, and its channels, are never destroyed.
  void keep_for_good(std::size_t position, std::shared_ptr<void> gpu) noexcept {
    Card& card = cards_[position];
    card.gpu.front() = std::move(gpu);
    const std::lock_guard lock{kept_.mutex};
    kept_.channels.splice(kept_.channels.end(), card.retired);
    kept_.gpus.splice(kept_.gpus.end(), card.gpu);
  }

 private:
  using Gpus = std::list<std::shared_ptr<void>>;
  struct Kept {
    std::mutex mutex{};
    Retired channels{};
    Gpus gpus{};
  };

  static constexpr Clock::duration shortest_absence = std::chrono::seconds{2};
  static constexpr Clock::duration longest_absence = std::chrono::seconds{64};
  static constexpr Clock::duration stall_time = std::chrono::milliseconds{250};

  struct Card {
    Tally tally;
    std::atomic<unsigned> faults{0};
    std::atomic<bool> is_stuck{false};
    std::atomic<Clock::time_point> back_at{at_once};
    std::mutex mutex;  // guards the rest
    Clock::duration absence{};
    Retired retired;
    Gpus gpu{nullptr};  // made now, as keep_for_good() runs in a destructor and must not allocate
  };

  static bool is_out(const Card& card) noexcept { return Clock::now() < card.back_at.load(); }

  // Opening a channel on a card that hangs may block in the driver, long before a deadline tells.
  static bool seems_stalled(const Card& card) noexcept {
    return card.tally.items != 0 && Clock::now() > card.tally.last_progress.load() + stall_time;
  }

  std::vector<Card> cards_;
  Kept& kept_ = process_wide<Kept>().get();
  std::atomic<Clock::time_point> next_tidying_{at_once};
};

}  // namespace gbp::detail
