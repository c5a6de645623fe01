#pragma once

#include <algorithm>
#include <cstddef>

#include "gbp/channel.hpp"
#include "gbp/detail/layout.hpp"

namespace gbp::detail {

// How waiting requests are shared among workers. With small records, one worker keeps up until
// hundreds wait, and takes them all. Records of a kilobyte cost a worker more time than they cost
// the device, so a burst of them is cut up for several.
class Sharing {
 public:
  Sharing(RecordSizes sizes, Priority priority, std::size_t max_batch, std::size_t workers) noexcept
      : max_batch_{max_batch},
        workers_{workers},
        crowd_{std::min(max_batch, small_crowd)},
        share_{max_batch} {
    const std::size_t record = sizes.in + sizes.out;
    if (priority == Priority::foreground && record >= large_record) {
      crowd_ = std::clamp(crowd_bytes / record, std::size_t{1}, crowd_);
      share_ = std::min(2 * crowd_, max_batch);
    }
  }

  // This many waiting requests are worth another worker.
  [[nodiscard]] std::size_t crowd() const noexcept { return crowd_; }

  // The most that a worker takes for its next batch.
  [[nodiscard]] std::size_t take(std::size_t waiting) const noexcept {
    return std::clamp(waiting / workers_, share_, max_batch_);
  }

  // How many workers a whole-span call has work for.
  [[nodiscard]] std::size_t workers_for(std::size_t requests) const noexcept {
    return std::min((requests + share_ - crowd_) / share_, workers_);
  }

 private:
  static constexpr std::size_t small_crowd = 256;
  static constexpr std::size_t large_record = 1024;
  // On a Xeon, packing this much takes about half as long as a launch.
  static constexpr std::size_t crowd_bytes = 80U << 10;

  std::size_t max_batch_;
  std::size_t workers_;
  std::size_t crowd_;
  std::size_t share_;
};

}  // namespace gbp::detail
