// Running batches on CPU threads, for the host and multi-buffer back ends.
#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "gbp/channel.hpp"
#include "gbp/detail/cpu/cpu_kernel.hpp"
#include "gbp/detail/os/thread.hpp"

namespace gbp::detail {

// Threads that each take a short run of items from a batch at a time. Batches take turns whatever
// their priority, as one busy operation could otherwise starve the rest.
class CpuThreads {
 public:
  struct Job {
    const CpuBatch* batch = nullptr;
    Priority priority = Priority::foreground;
    Shape shape = Shape::automatic;
    std::uint32_t count = 0;
    std::uint32_t claimed = 0;
    std::atomic<std::uint32_t> unfinished{0};
    std::atomic<Clock::rep> cpu_time{0};
  };

  // Zero means a thread for each core.
  CpuThreads(unsigned count, const char* name, std::size_t stack, LaneEmulation lanes = {})
      : count_{count != 0 ? count : usable_cores()}, name_{name}, stack_{stack}, lanes_{lanes} {}
  CpuThreads(const CpuThreads&) = delete;
  CpuThreads& operator=(const CpuThreads&) = delete;
  ~CpuThreads() {
    {
      const std::lock_guard lock{mutex_};
      stopping_ = true;
    }
    work_.notify_all();
    threads_.clear();
  }

  // Starts the threads and reserves room, so that add() cannot fail for one more channel. Throws if
  // it cannot.
  void add_channel() {
    const std::lock_guard lock{mutex_};
    threads_.reserve(count_);
    while (threads_.size() < count_) threads_.emplace_back(name_, [this] { work(); }, stack_);
    jobs_.reserve(channels_ + 1);
    ++channels_;
  }

  // The channel must have no batch running.
  void remove_channel() noexcept {
    const std::lock_guard lock{mutex_};
    --channels_;
  }

  void add(Job& job) noexcept {
    {
      const std::lock_guard lock{mutex_};
      jobs_.push_back(&job);
    }
    work_.notify_one();  // each thread wakes the next
  }

  // How many runs have ended, of any batch.
  [[nodiscard]] std::uint64_t runs() const noexcept {
    return runs_.load(std::memory_order_relaxed);
  }

 private:
  static constexpr std::uint32_t longest_run = 64;

  void work() {
    std::unique_lock lock{mutex_};
    for (;;) {
      work_.wait(lock, [&] { return stopping_ || !jobs_.empty(); });
      if (jobs_.empty()) return;
      Job& job = *jobs_.front();
      // NOLINTNEXTLINE(modernize-use-ranges): Clang 14 cannot compile the subrange that this returns
      std::rotate(jobs_.begin(), jobs_.begin() + 1, jobs_.end());
      const std::uint32_t first = job.claimed;
      const std::uint32_t left = job.count - first;
      const std::uint32_t group = job.batch->group();
      const std::uint32_t longest = job.priority == Priority::confined ? group : longest_run;
      const std::uint32_t run =
          std::min(std::clamp(left / count_ / group * group, group, longest), left);
      job.claimed += run;
      if (job.claimed == job.count) jobs_.pop_back();
      const bool leaves_work = !jobs_.empty();

      lock.unlock();
      if (leaves_work) work_.notify_one();
      job.cpu_time += job.batch->run(first, first + run, job.shape, lanes_).count();
      job.unfinished.fetch_sub(run, std::memory_order_release);  // the job may be gone after this
      lock.lock();
      runs_.fetch_add(1, std::memory_order_relaxed);
    }
  }

  const unsigned count_;
  const char* const name_;
  const std::size_t stack_;
  const LaneEmulation lanes_;
  std::atomic<std::uint64_t> runs_{0};
  std::mutex mutex_;
  std::condition_variable work_;
  std::vector<Job*> jobs_;  // those with unclaimed items, in turn
  std::vector<Thread> threads_;
  std::size_t channels_ = 0;
  bool stopping_ = false;
};

class CpuChannel final : public Channel {
 public:
  CpuChannel(CpuThreads& threads, CpuBatch batch, Priority priority)
      : threads_{threads}, batch_{std::move(batch)}, job_{&batch_, priority} {
    threads.add_channel();
  }
  CpuChannel(const CpuChannel&) = delete;
  CpuChannel& operator=(const CpuChannel&) = delete;
  ~CpuChannel() override {
    while (poll() == Status::pending) std::this_thread::yield();
    threads_.remove_channel();
  }

  [[nodiscard]] Staging staging() const noexcept override { return batch_.staging(); }

  void launch(Extent extent, Shape shape) noexcept override {
    job_.shape = shape;
    job_.count = extent.items;
    job_.claimed = 0;
    job_.cpu_time = 0;
    job_.unfinished.store(extent.items, std::memory_order_relaxed);
    threads_.add(job_);
  }

  [[nodiscard]] Status poll() noexcept override {
    return job_.unfinished.load(std::memory_order_acquire) == 0 ? Status::ok : Status::pending;
  }

  [[nodiscard]] std::uint64_t gbp_progress() const noexcept override { return threads_.runs(); }
  [[nodiscard]] Clock::duration gbp_cpu_time() const noexcept override {
    return Clock::duration{job_.cpu_time.load()};
  }

 private:
  CpuThreads& threads_;
  CpuBatch batch_;
  CpuThreads::Job job_;
};

}  // namespace gbp::detail
