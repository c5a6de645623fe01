#pragma once

#include <algorithm>
#include <cstddef>

#include "gbp/channel.hpp"
#include "gbp/detail/batch/layout.hpp"

namespace gbp::detail {

// How waiting requests are shared among workers. With small records, one worker keeps up until
// hundreds wait, and takes them all. Records of a kilobyte cost a worker more time than they cost
// the device, so several workers share a burst of them, and under load the driver's calls are what
// must be saved.
class WorkSplitPolicy {
 public:
  // The lead's many streams keep small batches from waiting. A helper's batches are large.
  static constexpr unsigned helper_streams = 2;

  WorkSplitPolicy(RecordSizes sizes, Priority priority, std::size_t max_batch,
                  std::size_t workers) noexcept
      : max_batch_{max_batch},
        workers_{workers},
        is_large_{priority == Priority::foreground && sizes.in + sizes.out >= large_record},
        crowd_{std::min(max_batch, small_crowd)},
        share_{max_batch} {
    if (is_large_) {
      crowd_ = std::clamp(crowd_bytes / (sizes.in + sizes.out), std::size_t{1}, crowd_);
      share_ = std::min(2 * crowd_, max_batch);
    }
  }

  // This many waiting requests are worth another worker.
  [[nodiscard]] std::size_t crowd() const noexcept { return crowd_; }

  // The most that a worker takes for its next batch. Single requests arrive over time, and cutting
  // up a backlog of them would add launches just when the workers are behind.
  [[nodiscard]] std::size_t take(std::size_t singles, std::size_t in_spans) const noexcept {
    const std::size_t least = in_spans == 0 ? std::max(share_, small_crowd) : share_;
    return std::min(std::max((singles + in_spans) / workers_, least), max_batch_);
  }

  // Whether a worker that finds this much waiting wakes the next. A whole-span call of large
  // records has woken all that it needs, and one more would take milliseconds to open a channel.
  [[nodiscard]] bool calls_for_help(std::size_t singles, std::size_t in_spans) const noexcept {
    return singles + (is_large_ ? 0 : in_spans) >= crowd_;
  }

  // Whether the lead should keep to a helper's streams, while its helpers have `batches` in flight.
  [[nodiscard]] bool is_saturated(std::size_t batches) const noexcept {
    return is_large_ && batches >= workers_;
  }

  // How many workers the whole-span calls have work for.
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
  bool is_large_;
  std::size_t crowd_;
  std::size_t share_;
};

}  // namespace gbp::detail
