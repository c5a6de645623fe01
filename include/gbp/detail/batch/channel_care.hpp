#pragma once

#include <cstdint>

namespace gbp::detail {

// What a dispatcher and gbp's own channels tell each other, besides running batches.
class ChannelCare {
 public:
  ChannelCare() = default;
  ChannelCare(const ChannelCare&) = delete;
  ChannelCare& operator=(const ChannelCare&) = delete;
  virtual ~ChannelCare() = default;

  // True if destroying it now would wait for another channel's long batch.
  [[nodiscard]] virtual bool is_slow_to_close() const noexcept { return false; }

  // A number that changes while the back end works through batches, this one's or others'. A batch
  // that is late while it changes is only waiting its turn.
  [[nodiscard]] virtual std::uint64_t progress() const noexcept { return 0; }

  // The rest is for a back end that has several devices, or one in another process.

  // True if whoever owns the device has given it the known-answer test.
  [[nodiscard]] virtual bool is_tested() const noexcept { return false; }

  // The items in flight on its device. A batch takes the idle channel that has the fewest.
  [[nodiscard]] virtual std::uint64_t load() const noexcept { return 0; }

  // A batch here has failed, come out wrong, or missed its deadline.
  virtual void blame() noexcept {}

  // False asks for the channel to be replaced. It may then be destroyed while a late batch runs:
  // it must not wait for that, and must see to the wiping of its staging.
  [[nodiscard]] virtual bool is_usable() const noexcept { return true; }
};

}  // namespace gbp::detail
