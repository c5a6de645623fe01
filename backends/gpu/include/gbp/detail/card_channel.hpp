#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "gbp/channel.hpp"
#include "gbp/detail/device_table.hpp"

namespace gbp::detail {

// A channel on one of several cards, which keeps their roster up to date.
class CardChannel final : public Channel {
 public:
  CardChannel(DeviceTable& roster, std::size_t card, std::unique_ptr<Channel> inner,
              RecordSizes sizes)
      : roster_{roster}, card_{card}, opened_at_{roster.faults(card)}, staging_{inner->staging()} {
    inner_.emplace_back(std::move(inner), sizes, Extent{});
    ++roster.tally(card).channels;
  }
  CardChannel(const CardChannel&) = delete;
  CardChannel& operator=(const CardChannel&) = delete;
  ~CardChannel() override {
    occupy(0);
    --roster_.tally(card_).channels;
    roster_.retire(card_, inner_, is_suspect());
  }

  [[nodiscard]] Staging staging() const noexcept override { return staging_; }

  void launch(Extent extent, Shape shape) noexcept override {
    const Clock::time_point now = Clock::now();
    if (load() == 0) roster_.tally(card_).last_progress = now;
    occupy(extent.items);
    inner_.front().launch(extent, shape);
    roster_.tidy(now);
  }

  [[nodiscard]] Status poll() noexcept override {
    const Status outcome = inner_.front().poll();
    if (outcome == Status::pending) return outcome;
    roster_.tally(card_).last_progress = Clock::now();
    occupy(0);
    inner_.front().launch({}, Shape::automatic);  // the wiping is our user's again
    return outcome;
  }

  [[nodiscard]] bool is_slow_to_close() const noexcept override {
    return inner_.front().is_slow_to_close();
  }
  [[nodiscard]] std::uint64_t load() const noexcept override { return roster_.tally(card_).items; }
  [[nodiscard]] std::uint64_t progress() const noexcept override {
    return inner_.front().progress();
  }
  void blame() noexcept override { roster_.blame(card_); }
  [[nodiscard]] bool is_usable() const noexcept override {
    return !is_suspect() || !roster_.has_one_besides(card_);
  }

 private:
  [[nodiscard]] bool is_suspect() const noexcept { return roster_.faults(card_) != opened_at_; }

  void occupy(std::uint64_t items) noexcept {
    roster_.tally(card_).items += items - std::exchange(items_, items);
  }

  DeviceTable& roster_;
  const std::size_t card_;
  const unsigned opened_at_;
  const Staging staging_;
  DeviceTable::Retired inner_;  // of one
  std::uint64_t items_ = 0;
};

}  // namespace gbp::detail
