#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <new>
#include <thread>

#include "gbp/detail/backend/channel_source.hpp"
#include "gbp/detail/device_run.hpp"

namespace gbp {
template <detail::Runtime R>
class Gpu;
}

namespace gbp::detail {

// Serves one dispatcher's device-span calls in one process, on its callers' threads. It keeps its
// workspaces until close() where it can, because a driver waits for all work on the card before it
// frees memory.
template <Runtime R>
class DeviceSpanRunner<Gpu<R>> {
 public:
  static constexpr bool exists = true;

  template <class Form>
  static constexpr DeviceKernels<R> kernels_for = [] {
    const GpuKernel<R>* const main = &gpu_kernel<R, KernelOf<typename Form::Operation>>;
    if constexpr (Form::builds_records) {
      return DeviceKernels<R>{main, &gpu_kernel<R, BuildRecordsKernel>,
                              &gpu_kernel<R, FinalizeKernel>};
    } else {
      return DeviceKernels<R>{main};
    }
  }();

  // `closed` is set before shut_down() or close() is called.
  DeviceSpanRunner(Gpu<R>& gpu, const KernelVTable& kernel, const DeviceKernels<R>& kernels,
                   const Options& options, const std::atomic<bool>& closed)
      : device_{gpu.device()},
        kernels_{kernels},
        shape_{options.shape},
        budget_{gpu.options_.workspace_bytes},
        most_workspaces_{options.streams},
        closed_{closed},
        source_{kernel,
                &gpu,
                {.max_batch = 1, .arena_bytes = options.arena_bytes, .cpu_after_fork = false}} {}
  DeviceSpanRunner(const DeviceSpanRunner&) = delete;
  DeviceSpanRunner& operator=(const DeviceSpanRunner&) = delete;
  ~DeviceSpanRunner() { close(); }

  // Any thread. Requires a job that has passed its check and has items.
  Status run(const DeviceJob& job) noexcept {
    Status why = admit();
    if (why != Status::ok || !device_.check(device_.select(), why)) return why;
    DeviceRun<R> call{device_, kernels_, job, shape_, budget_};
    if (call.workspace_size() == 0) return call.queue(nullptr);

    WorkspaceLease* const lease = acquire(call, why);
    if (lease == nullptr) return why;
    why = call.stage(lease->workspace);
    bool failed_midway = false;
    if (why == Status::ok) {
      why = call.queue(&lease->workspace);
      failed_midway = why != Status::ok;
    }
    if (failed_midway) lease->workspace.wipe_after_failure(job.stream);

    const std::lock_guard lock{mutex_};
    lease->is_taken = false;
    if (failed_midway)
      leases_.remove_if([&](const WorkspaceLease& each) { return &each == lease; });
    return why;
  }

  // Whether the calls that have a workspace had all ended by `limit`.
  bool shut_down(Clock::time_point limit) noexcept {
    for (;; std::this_thread::sleep_for(poll_interval)) {
      if (const std::unique_lock lock{mutex_, std::try_to_lock}; lock) {
        if (!leases_.empty()) static_cast<void>(device_.select());
        if (std::ranges::all_of(leases_, &WorkspaceLease::is_free)) return true;
      }
      if (Clock::now() > limit) return false;
    }
  }

  void close() noexcept {
    shut_down(never);
    const std::lock_guard lock{mutex_};
    leases_.clear();
    tested_.reset();
  }

 private:
  static constexpr std::chrono::microseconds poll_interval{50};
  static constexpr std::size_t smallest_workspace = std::size_t{1} << 20;

  struct WorkspaceLease {
    WorkspaceLease(GpuDevice<R>& device, std::size_t size, std::size_t staging_size)
        : workspace{device, size, staging_size} {}
    [[nodiscard]] bool is_free() noexcept { return !is_taken && !workspace.is_in_use(); }

    Workspace<R> workspace;
    bool is_taken = false;  // by a thread that is queueing its call
  };

  // Opening a channel starts the card, puts the table on it, and runs the known-answer test.
  Status admit() noexcept {
    if (closed_) return Status::shut_down;
    if (has_passed_) return Status::ok;
    const std::lock_guard lock{mutex_};
    if (closed_) return Status::shut_down;
    const Status opened = tested_ ? Status::ok : source_.open(tested_);
    has_passed_ = opened == Status::ok;
    return opened;
  }

  // Waits while as many workspaces as are allowed are all in use.
  WorkspaceLease* acquire(const DeviceRun<R>& call, Status& why) noexcept try {
    const std::size_t wanted = call.workspace_size();
    for (;; std::this_thread::sleep_for(poll_interval)) {
      const std::lock_guard lock{mutex_};
      if (closed_) {
        why = Status::shut_down;
        return nullptr;
      }
      auto found = std::ranges::find_if(leases_, [&](WorkspaceLease& lease) {
        return lease.workspace.size() >= wanted && lease.is_free();
      });
      if (found == leases_.end()) {
        if (!make_room(wanted)) continue;
        const std::size_t rounded = std::bit_ceil(std::max(wanted, smallest_workspace));
        const std::size_t size = std::max(wanted, std::min(rounded, budget_));
        found = leases_.emplace(leases_.end(), device_, size, call.staging_size());
        if (!found->workspace.open(why)) {
          leases_.erase(found);
          return nullptr;
        }
      }
      found->is_taken = true;
      return &*found;
    }
  } catch (const std::bad_alloc&) {
    why = Status::no_resources;
    return nullptr;
  }

  // Whether another workspace may be made. At the limit, it frees an idle one that is too small.
  bool make_room(std::size_t wanted) noexcept {
    if (leases_.size() < most_workspaces_) return true;
    const auto small = std::ranges::find_if(leases_, [&](WorkspaceLease& lease) {
      return lease.workspace.size() < wanted && lease.is_free();
    });
    if (small == leases_.end()) return false;
    leases_.erase(small);
    return true;
  }

  GpuDevice<R>& device_;
  const DeviceKernels<R>& kernels_;
  const Shape shape_;
  const std::size_t budget_;
  const std::size_t most_workspaces_;
  const std::atomic<bool>& closed_;
  std::atomic<bool> has_passed_{false};

  std::mutex mutex_;  // guards the rest
  ChannelSource source_;
  std::unique_ptr<StagedChannel> tested_;
  std::list<WorkspaceLease> leases_;
};

}  // namespace gbp::detail
