#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "gbp/channel.hpp"
#include "gbp/detail/device_table.hpp"

namespace gbp::detail {

// Wraps a channel on one of several cards. It reports its load and its faults to their DeviceTable,
// and hands the inner channel to that table if a late batch may still be running when it is
// destroyed.
class CardChannel final : public Channel {
 public:
  CardChannel(DeviceTable& devices, std::size_t card, std::unique_ptr<Channel> inner,
              RecordSizes sizes)
      : devices_{devices},
        card_{card},
        faults_at_open_{devices.faults(card)},
        staging_{inner->staging()} {
    inner_.emplace_back(std::move(inner), sizes, Extent{});
    ++devices.activity(card).channels;
  }
  CardChannel(const CardChannel&) = delete;
  CardChannel& operator=(const CardChannel&) = delete;
  ~CardChannel() override {
    set_in_flight(0);
    --devices_.activity(card_).channels;
    devices_.retire(card_, inner_, has_had_fault());
  }

  [[nodiscard]] Staging staging() const noexcept override { return staging_; }

  void launch(Extent extent, Shape shape) noexcept override {
    const Clock::time_point now = Clock::now();
    if (load() == 0) devices_.activity(card_).last_progress = now;
    set_in_flight(extent.items);
    inner_.front().launch(extent, shape);
    devices_.poll_retired_if_due(now);
  }

  [[nodiscard]] Status poll() noexcept override {
    const Status outcome = inner_.front().poll();
    if (outcome == Status::pending) return outcome;
    devices_.activity(card_).last_progress = Clock::now();
    set_in_flight(0);
    // Forget the batch, so that the table never wipes staging that our user is still reading.
    inner_.front().launch({}, Shape::automatic);
    return outcome;
  }

  [[nodiscard]] bool is_slow_to_close() const noexcept override {
    return inner_.front().is_slow_to_close();
  }
  [[nodiscard]] std::uint64_t load() const noexcept override {
    return devices_.activity(card_).items;
  }
  [[nodiscard]] std::uint64_t gbp_progress() const noexcept override {
    return inner_.front().progress();
  }
  void blame() noexcept override { devices_.blame(card_); }
  [[nodiscard]] bool is_usable() const noexcept override {
    return !has_had_fault() || !devices_.has_healthy_other(card_);
  }

 private:
  [[nodiscard]] bool has_had_fault() const noexcept {
    return devices_.faults(card_) != faults_at_open_;
  }

  void set_in_flight(std::uint64_t items) noexcept {
    devices_.activity(card_).items += items - std::exchange(items_, items);
  }

  DeviceTable& devices_;
  const std::size_t card_;
  const unsigned faults_at_open_;
  const Staging staging_;
  DeviceTable::ChannelList inner_;  // holds exactly one channel
  std::uint64_t items_ = 0;
};

}  // namespace gbp::detail
