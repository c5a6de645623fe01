#include "support/load.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <deque>
#include <future>
#include <latch>
#include <memory>
#include <thread>
#include <vector>

#include "gbp/detail/os/thread.hpp"
#include "support/job.hpp"
#include "support/poller.hpp"

namespace gbp::support {
namespace {

using Clock = std::chrono::steady_clock;

// One thread's part of a load.
class LoadThread {
 public:
  LoadThread(const Load& load, const MakeStep& make_step, const std::atomic<bool>& stop)
      : stop_{stop}, in_jobs_{load.jobs != 0}, by_descriptor_{load.by_descriptor} {
    const unsigned jobs = load.jobs;
    if (in_jobs_) require(ASYNC_init_thread(jobs, jobs) == 1, "cannot create asynchronous jobs");
    for (unsigned i = 0; i < std::max(jobs, 1U); ++i) steps_.push_back(make_step());
  }

  // Returns how many steps it took.
  std::uint64_t run() {
    if (in_jobs_ && by_descriptor_) {
      run_jobs_by_descriptor();
    } else if (in_jobs_) {
      run_jobs();
    } else {
      loop(steps_.front());
    }
    require(!failed_, "an operation failed or gave a wrong result");
    return count_;
  }

 private:
  // A job whose operations never pause keeps the thread to itself. That is allowed, because the
  // thread is then busy at just the rate that we want to measure.
  void loop(const Step& step) {
    while (!failed_ && !stop_.load(std::memory_order_relaxed)) {
      if (!step()) failed_ = true;
      ++count_;
    }
  }

  void run_jobs() {
    std::vector<std::atomic<bool>> woken(steps_.size());
    std::deque<Job> jobs;
    std::size_t paused = 0;
    for (const Step& step : steps_) {
      std::atomic<bool>* flag = &woken[jobs.size()];
      if (jobs.emplace_back([this, &step] { loop(step); }, flag).run()) ++paused;
    }
    while (paused != 0) {
      const std::uint64_t before = count_;
      for (std::size_t i = 0; i < jobs.size(); ++i) {
        if (!woken[i].load(std::memory_order_acquire)) continue;
        if (i + 1 < jobs.size()) jobs[i + 1].prefetch();
        woken[i].store(false, std::memory_order_relaxed);  // before the request that will set it
        if (!jobs[i].run()) --paused;
      }
      if (count_ == before) std::this_thread::yield();
    }
  }

  void run_jobs_by_descriptor() {
    const Poller poller;
    std::deque<Job> jobs;
    std::size_t paused = 0;
    for (const Step& step : steps_) {
      Job& job = jobs.emplace_back([this, &step] { loop(step); });
      if (!job.run()) continue;
      poller.watch(job.descriptor(), &job);
      ++paused;
    }
    while (paused != 0) poller.dispatch<Job>(-1, [&](Job& job) { paused -= job.run() ? 0U : 1U; });
  }

  const std::atomic<bool>& stop_;
  const bool in_jobs_;
  const bool by_descriptor_;
  std::vector<Step> steps_;
  std::uint64_t count_ = 0;
  bool failed_ = false;
};

}  // namespace

unsigned all_cores() noexcept { return detail::usable_cores(); }

Measurement measure(const Load& load, const MakeStep& make_step) {
  struct ThreadResult {
    std::uint64_t count;
    Clock::time_point start, end;
  };
  std::atomic<bool> stop{false};
  std::latch ready{load.threads};
  const auto drive = [&]() -> ThreadResult {
    std::unique_ptr<LoadThread> load_thread;
    try {
      load_thread = std::make_unique<LoadThread>(load, make_step, stop);
    } catch (...) {
      ready.count_down();
      throw;
    }
    ready.arrive_and_wait();
    const auto start = Clock::now();
    const std::uint64_t count = load_thread->run();
    return {count, start, Clock::now()};
  };

  std::vector<std::future<ThreadResult>> threads;
  threads.reserve(load.threads);
  try {
    while (threads.size() < load.threads) threads.push_back(std::async(std::launch::async, drive));
  } catch (...) {
    stop = true;
    ready.count_down(static_cast<std::ptrdiff_t>(load.threads - threads.size()));
    throw;
  }
  ready.wait();
  std::this_thread::sleep_for(load.duration);
  stop = true;

  ThreadResult all{0, Clock::time_point::max(), Clock::time_point::min()};
  for (auto& thread : threads) {
    const ThreadResult one = thread.get();
    all = {all.count + one.count, std::min(all.start, one.start), std::max(all.end, one.end)};
  }
  return {static_cast<double>(all.count),
          std::chrono::duration<double>{all.end - all.start}.count()};
}

}  // namespace gbp::support
