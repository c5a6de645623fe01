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
#include "gbp/detail/os/backoff.hpp"
#include "gbp/detail/os/process.hpp"

namespace gbp::detail {

// The state of each card of a Cards back end in one process: whether it is in service, how busy it
// is, and which of its channels wait to be closed. Any thread may use it.
class DeviceTable {
 public:
  // Channels are held in lists, because splicing one into another cannot fail in a destructor.
  using ChannelList = std::list<StagedChannel>;

  struct alignas(cache_line) Activity {
    std::atomic<std::uint64_t> items{0};  // in flight
    std::atomic<unsigned> channels{0};
    std::atomic<Clock::time_point> last_progress{at_once};  // a completion, or a launch when idle
  };

  explicit DeviceTable(std::size_t count) : cards_(count) {}

  [[nodiscard]] Activity& activity(std::size_t card) noexcept { return cards_[card].activity; }

  // The cards to try for a new channel, best first.
  [[nodiscard]] std::vector<std::size_t> candidates() {
    std::vector<std::tuple<bool, std::uint64_t, unsigned, std::size_t>> ranks;
    for (std::size_t i = 0; i < cards_.size(); ++i) {
      if (is_stuck(i)) continue;
      ranks.emplace_back(is_backing_off(cards_[i]) || seems_stalled(cards_[i]),
                         activity(i).items.load(), activity(i).channels.load(), i);
    }
    std::ranges::sort(ranks);
    std::vector<std::size_t> order(ranks.size());
    std::ranges::transform(ranks, order.begin(),
                           [](const auto& rank) { return std::get<3>(rank); });
    return order;
  }

  // Counts the card's faults, so that a channel can tell whether one has come since it opened.
  [[nodiscard]] unsigned faults(std::size_t card) const noexcept { return cards_[card].faults; }

  // Whether another card could take over from this one.
  [[nodiscard]] bool has_healthy_other(std::size_t card) const noexcept {
    return std::ranges::any_of(cards_, [&](const Card& other) {
      return &other != &cards_[card] && !is_backing_off(other) && !other.is_stuck;
    });
  }

  // Records a fault, which takes the card out of service until its back-off ends.
  void blame(std::size_t position) noexcept {
    Card& card = cards_[position];
    const std::lock_guard lock{card.mutex};
    ++card.faults;
    card.backoff.record_failure(Clock::now());
    card.retry_at = card.backoff.retry_at();
  }

  // Takes over a channel that is being destroyed, if its card has had a fault. Closing a channel
  // waits for all that runs on the card, which may hang, so it is put off until the card is idle.
  void retire(std::size_t position, ChannelList& channel, bool after_fault) noexcept {
    Card& card = cards_[position];
    if (!after_fault && !card.is_stuck) return;
    {
      const std::lock_guard lock{card.mutex};
      card.retired.splice(card.retired.end(), channel);
    }
    static_cast<void>(is_stuck(position));
  }

  // Whether a batch that missed its deadline still runs on the card. Also wipes the retired
  // channels whose batches have ended, and closes them if that cannot block.
  [[nodiscard]] bool is_stuck(std::size_t position) noexcept {
    Card& card = cards_[position];
    ChannelList closing;  // declared first, so that they close after the lock is released
    const std::lock_guard lock{card.mutex};
    bool stuck = false;
    for (StagedChannel& channel : card.retired) {
      if (channel.poll() == Status::pending) {
        stuck = true;
      } else {
        channel.wipe();
      }
    }
    if (!stuck && (card.activity.items == 0 || !is_backing_off(card))) closing.swap(card.retired);
    card.is_stuck = stuck;
    return stuck;
  }

  // Calls is_stuck() for every card, at most once in `stall_time`. Without this, a retired channel
  // might keep its secrets until the next one was opened.
  void poll_retired_if_due(Clock::time_point now) noexcept {
    Clock::time_point due = next_poll_.load(std::memory_order_relaxed);
    if (now < due || !next_poll_.compare_exchange_strong(due, now + stall_time)) return;
    for (std::size_t i = 0; i < cards_.size(); ++i) static_cast<void>(is_stuck(i));
  }

  // Keeps a stuck card and its retired channels for the rest of the process, because destroying
  // them would wait for the card.
  void leak(std::size_t position, std::shared_ptr<void> gpu) noexcept {
    Card& card = cards_[position];
    card.gpu.front() = std::move(gpu);
    const std::lock_guard lock{leaked_.mutex};
    leaked_.channels.splice(leaked_.channels.end(), card.retired);
    leaked_.gpus.splice(leaked_.gpus.end(), card.gpu);
  }

 private:
  using Gpus = std::list<std::shared_ptr<void>>;
  struct Leaked {
    std::mutex mutex{};
    ChannelList channels{};
    Gpus gpus{};
  };

  static constexpr Clock::duration stall_time = std::chrono::milliseconds{250};

  struct Card {
    Activity activity;
    std::atomic<unsigned> faults{0};
    std::atomic<bool> is_stuck{false};
    std::atomic<Clock::time_point> retry_at{at_once};  // the back-off's, to read without the lock
    std::mutex mutex;                                  // guards the rest
    Backoff backoff{std::chrono::seconds{2}, std::chrono::seconds{64}};
    ChannelList retired;
    Gpus gpu{nullptr};  // allocated early, because leak() runs in a destructor
  };

  static bool is_backing_off(const Card& card) noexcept {
    return Clock::now() < card.retry_at.load();
  }

  // Whether the card has batches in flight but has completed none lately. New channels avoid it, as
  // opening one on a card that hangs may block in the driver long before any deadline passes.
  static bool seems_stalled(const Card& card) noexcept {
    return card.activity.items != 0 &&
           Clock::now() > card.activity.last_progress.load() + stall_time;
  }

  std::vector<Card> cards_;
  Leaked& leaked_ = process_wide<Leaked>().get();
  std::atomic<Clock::time_point> next_poll_{at_once};
};

}  // namespace gbp::detail
