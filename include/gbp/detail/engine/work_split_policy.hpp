#pragma once

#include <algorithm>
#include <cstddef>

#include "gbp/channel.hpp"
#include "gbp/detail/batch/layout.hpp"
#include "gbp/detail/queue/span_queue.hpp"
#include "gbp/options.hpp"

namespace gbp::detail {

// Decides how waiting requests are split among workers.
//
// With small records, one worker keeps up until hundreds of requests wait, so it takes them all.
// Records of a kilobyte or more take a worker longer to pack than they take the device to compute,
// so several workers split a burst of them. Under steady load such batches are kept large, because
// the calls into the driver are then the limit. With Options::spin, which trades CPU time for
// latency, a burst is split sooner and among more workers.
class WorkSplitPolicy {
 public:
  // The batches that a secondary worker may have in flight. The primary worker has more, so that
  // its small batches need not wait, but a secondary worker only runs large ones.
  static constexpr unsigned secondary_streams = 2;

  WorkSplitPolicy(RecordSizes sizes, Priority priority, const Options& options,
                  std::size_t workers) noexcept
      : max_batch_{options.max_batch},
        workers_{workers},
        is_large_{priority == Priority::foreground && sizes.in + sizes.out >= large_record},
        wake_threshold_{std::min(max_batch_, small_threshold)},
        share_{max_batch_} {
    if (!is_large_) return;
    const Splitting splitting = options.spin ? for_latency : for_cpu_time;
    wake_threshold_ = std::clamp(splitting.threshold_bytes / (sizes.in + sizes.out), std::size_t{1},
                                 wake_threshold_);
    share_ = std::min(splitting.thresholds_in_share * wake_threshold_, max_batch_);
    woken_together_ = splitting.woken_together;
    thresholds_in_backlog_ = splitting.thresholds_in_backlog;
  }

  [[nodiscard]] std::size_t workers() const noexcept { return workers_; }

  // This many waiting requests are worth another worker.
  [[nodiscard]] std::size_t wake_threshold() const noexcept { return wake_threshold_; }

  // The most requests that a worker takes for its next batch. A burst of single requests is shared
  // out, but a backlog of them is not cut finely, as that would add launches just when the workers
  // are behind. `span` is the whole-span call that the batch would take from.
  [[nodiscard]] std::size_t batch_limit(std::size_t singles, std::size_t in_spans,
                                        SpanProgress span) const noexcept {
    const std::size_t for_singles = singles > small_threshold ? small_threshold : 0;
    const std::size_t least = std::max(share_, in_spans == 0 ? for_singles : last_batch_of(span));
    const std::size_t limit =
        std::min(std::max((singles + in_spans) / workers_, least), max_batch_);
    return is_large_ && span.size > workers_ * max_batch_ ? std::min(limit, ramp_of(span)) : limit;
  }

  // Whether a worker that finds this much waiting should wake more workers. A whole-span call of
  // large records does not count: it has already woken all the workers that it needs, and one more
  // would take milliseconds to open a channel.
  [[nodiscard]] bool needs_another_worker(unsigned worker, std::size_t singles,
                                          std::size_t in_spans) const noexcept {
    const std::size_t thresholds = worker == 0 ? 1 : thresholds_in_backlog_;
    return singles + (is_large_ ? 0 : in_spans) >= thresholds * wake_threshold_;
  }

  // The last of the workers that this one then wakes. A burst is over before a chain of workers,
  // each waking the next, could reach them all.
  [[nodiscard]] unsigned last_to_wake(unsigned worker) const noexcept {
    return worker == 0 ? woken_together_ : worker + 1;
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

  struct Splitting {
    std::size_t threshold_bytes;  // of waiting records, that are worth another worker
    std::size_t thresholds_in_share;
    unsigned woken_together;            // by the primary worker
    std::size_t thresholds_in_backlog;  // for which a secondary worker wakes the next
  };
  // On a Xeon, packing 80 KiB takes about half as long as a launch.
  static constexpr Splitting for_cpu_time{80U << 10, 2, 1, 1};
  // A burst keeps to four workers. With more, its batches would share the card's hardware queues,
  // and wait for one another.
  static constexpr Splitting for_latency{40U << 10, 4, 3, 8};

  // Halving a call's last batches evens out the workers' ends. Batches of large records are short
  // already, and would lose more by the added launches.
  [[nodiscard]] std::size_t last_batch_of(SpanProgress span) const noexcept {
    return std::min(span.size / workers_, max_batch_) / (is_large_ ? 1 : 2);
  }

  // A long call's first batches are small, and each is larger than the last. So the bus does not
  // stand idle while the first are packed, and the workers do not all launch at the same moments.
  [[nodiscard]] std::size_t ramp_of(SpanProgress span) const noexcept {
    return std::max({share_, max_batch_ / 8, 2 * span.claimed / workers_});
  }

  std::size_t max_batch_;
  std::size_t workers_;
  bool is_large_;
  std::size_t wake_threshold_;
  std::size_t share_;
  unsigned woken_together_ = 1;
  std::size_t thresholds_in_backlog_ = 1;
};

}  // namespace gbp::detail
