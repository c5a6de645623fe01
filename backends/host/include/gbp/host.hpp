#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "gbp/concepts.hpp"
#include "gbp/detail/cpu_kernel.hpp"
#include "gbp/detail/process.hpp"
#include "gbp/detail/thread.hpp"

namespace gbp {

struct HostOptions {
  // Zero means one for each core.
  unsigned threads = 0;
  // For testing lane groups: a correct kernel gives the same bytes with any of these.
  bool wide_wave = false;  // `whole_wave` is 64 lanes, not 32
  bool lanes_backwards = false;
  bool fp64 = true;  // runs a kernel's FP64 form, if it has one
};

namespace detail {

// Threads that share out each batch in short runs, in order of priority.
class HostThreads {
 public:
  struct Job {
    const CpuBatch* batch = nullptr;
    Priority priority = Priority::foreground;
    Shape shape = Shape::automatic;
    std::uint32_t count = 0;
    std::uint32_t claimed = 0;
    std::atomic<std::uint32_t> unfinished{0};
  };

  explicit HostThreads(const HostOptions& options)
      : count_{options.threads != 0 ? options.threads : usable_cores()},
        lanes_{options.wide_wave, options.lanes_backwards, options.fp64} {}
  HostThreads(const HostThreads&) = delete;
  HostThreads& operator=(const HostThreads&) = delete;
  ~HostThreads() {
    {
      const std::lock_guard lock{mutex_};
      stopping_ = true;
    }
    work_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  // Makes sure that one more channel can add() without failing. Throws if it cannot.
  void prepare() {
    const std::lock_guard lock{mutex_};
    threads_.reserve(count_);
    while (threads_.size() < count_)
      threads_.push_back(start_thread("gbp-host", [this] { work(); }));
    jobs_.reserve(++channels_);
  }

  void add(Job& job) noexcept {
    {
      const std::lock_guard lock{mutex_};
      jobs_.push_back(&job);
    }
    work_.notify_all();
  }

 private:
  static constexpr std::uint32_t longest_run = 64;

  void work() {
    std::unique_lock lock{mutex_};
    for (;;) {
      work_.wait(lock, [&] { return stopping_ || !jobs_.empty(); });
      if (jobs_.empty()) return;
      const auto next = std::ranges::min_element(jobs_, {}, &Job::priority);
      Job& job = **next;
      const std::uint32_t first = job.claimed;
      const std::uint32_t run = std::clamp((job.count - first) / count_, 1U, longest_run);
      job.claimed += run;
      if (job.claimed == job.count) jobs_.erase(next);

      lock.unlock();
      job.batch->run(first, first + run, job.shape, lanes_);
      job.unfinished.fetch_sub(run, std::memory_order_release);  // the job may be gone after this
      lock.lock();
    }
  }

  const unsigned count_;
  const LaneEmulation lanes_;
  std::mutex mutex_;
  std::condition_variable work_;
  std::vector<Job*> jobs_;  // those with unclaimed items, oldest first
  std::vector<std::thread> threads_;
  std::size_t channels_ = 0;
  bool stopping_ = false;
};

class HostChannel final : public Channel {
 public:
  HostChannel(HostThreads& threads, CpuBatch batch, Priority priority)
      : threads_{threads}, batch_{std::move(batch)}, job_{&batch_, priority} {
    threads.prepare();
  }
  HostChannel(const HostChannel&) = delete;
  HostChannel& operator=(const HostChannel&) = delete;
  ~HostChannel() override {
    while (poll() == Status::pending) std::this_thread::yield();
  }

  [[nodiscard]] Staging staging() const noexcept override { return batch_.staging(); }

  void launch(Extent extent, Shape shape) noexcept override {
    job_.shape = shape;
    job_.count = extent.items;
    job_.claimed = 0;
    job_.unfinished.store(extent.items, std::memory_order_relaxed);
    threads_.add(job_);
  }

  [[nodiscard]] Status poll() noexcept override {
    return job_.unfinished.load(std::memory_order_acquire) == 0 ? Status::ok : Status::pending;
  }

 private:
  HostThreads& threads_;
  CpuBatch batch_;
  HostThreads::Job job_;
};

}  // namespace detail

// Runs any kernel on CPU threads, which start with the first channel. It runs the GPU's source as
// it is, so it is for tests and for machines without a card, not for speed.
class Host {
 public:
  static constexpr std::string_view name = "host";

  explicit Host(const HostOptions& options = {}) noexcept : options_{options} {}

  template <Kernel K>
  Result<std::unique_ptr<Channel>> open(const ChannelOptions& wanted) {
    return {std::make_unique<detail::HostChannel>(
        threads_.get(options_), detail::CpuBatch::of<K>(wanted.capacity), wanted.priority)};
  }

 private:
  HostOptions options_;
  detail::PerProcess<detail::HostThreads> threads_;
};

}  // namespace gbp
