#pragma once

#include <algorithm>
#include <cstddef>

#include "gbp/channel.hpp"
#include "gbp/detail/batch/layout.hpp"

namespace gbp::detail {

// Decides how waiting requests are split among workers.
//
// With small records, one worker keeps up until hundreds of requests wait, so it takes them all.
// Records of a kilobyte or more take a worker longer to pack than they take the device to compute,
// so several workers split a burst of them. Under steady load such batches are kept large, because
// the calls into the driver are then the limit.
class WorkSplitPolicy {
 public:
  // The batches that a secondary worker may have in flight. The primary worker has more, so that
  // its small batches need not wait, but a secondary worker only runs large ones.
  static constexpr unsigned secondary_streams = 2;

  WorkSplitPolicy(RecordSizes sizes, Priority priority, std::size_t max_batch,
                  std::size_t workers) noexcept
      : max_batch_{max_batch},
        workers_{workers},
        is_large_{priority == Priority::foreground && sizes.in + sizes.out >= large_record},
        wake_threshold_{std::min(max_batch, small_threshold)},
        share_{max_batch} {
    if (is_large_) {
      wake_threshold_ =
          std::clamp(threshold_bytes / (sizes.in + sizes.out), std::size_t{1}, wake_threshold_);
      share_ = std::min(2 * wake_threshold_, max_batch);
    }
  }

  [[nodiscard]] std::size_t workers() const noexcept { return workers_; }

  // This many waiting requests are worth another worker.
  [[nodiscard]] std::size_t wake_threshold() const noexcept { return wake_threshold_; }

  // The most requests that a worker takes for its next batch. A burst of single requests is shared
  // out, but a backlog of them is not cut finely, as that would add launches just when the workers
  // are behind. Nor is the end of a whole-span call of `span_size`, whose last batches are at least
  // half as large as its first.
  [[nodiscard]] std::size_t batch_limit(std::size_t singles, std::size_t in_spans,
                                        std::size_t span_size) const noexcept {
    const std::size_t for_singles = singles > small_threshold ? small_threshold : 0;
    const std::size_t least = std::max(
        share_, in_spans == 0 ? for_singles : std::min(span_size / workers_, max_batch_) / 2);
    return std::min(std::max((singles + in_spans) / workers_, least), max_batch_);
  }

  // Whether a worker that finds this much waiting should wake the next worker. A whole-span call of
  // large records does not count: it has already woken all the workers that it needs, and one more
  // would take milliseconds to open a channel.
  [[nodiscard]] bool needs_another_worker(std::size_t singles,
                                          std::size_t in_spans) const noexcept {
    return singles + (is_large_ ? 0 : in_spans) >= wake_threshold_;
  }

  // Whether the secondary workers, with this many `batches` in flight, keep the device so busy that
  // the primary worker too should use only `secondary_streams`.
  [[nodiscard]] bool is_saturated(std::size_t batches) const noexcept {
    return is_large_ && batches >= workers_;
  }

  // How many workers the whole-span calls have work for.
  [[nodiscard]] std::size_t workers_for(std::size_t requests) const noexcept {
    return std::min((requests + share_ - wake_threshold_) / share_, workers_);
  }

 private:
  static constexpr std::size_t small_threshold = 256;
  static constexpr std::size_t large_record = 1024;
  // On a Xeon, packing this much takes about half as long as a launch.
  static constexpr std::size_t threshold_bytes = 80U << 10;

  std::size_t max_batch_;
  std::size_t workers_;
  bool is_large_;
  std::size_t wake_threshold_;
  std::size_t share_;
};

}  // namespace gbp::detail
