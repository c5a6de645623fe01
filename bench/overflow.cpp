// A Router in front of a back end that is throttled to about the speed of the calling core.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "gbp/router.hpp"
#include "harness.hpp"
#include "machine.hpp"
#include "support/x25519.hpp"

namespace gbp::bench {
namespace {

using Clock = std::chrono::steady_clock;

// Each item takes its turn, whichever channel it is on.
class Throttled {
 public:
  Throttled(Machine::Backend& inner, Clock::duration per_item)
      : inner_{inner}, per_item_{per_item} {}

  template <Kernel K>
  Result<std::unique_ptr<Channel>> open(const ChannelOptions& options) {
    auto opened = inner_.open<K>(options);
    if (!opened) return opened;
    return {std::make_unique<Slow>(*this, std::move(*opened))};
  }

 private:
  class Slow final : public Channel {
   public:
    Slow(Throttled& device, std::unique_ptr<Channel> inner)
        : device_{device}, inner_{std::move(inner)} {}

    [[nodiscard]] Staging staging() const noexcept override { return inner_->staging(); }
    void launch(Extent extent, Shape shape) noexcept override {
      const std::lock_guard lock{device_.mutex_};
      due_ = device_.free_at_ =
          std::max(device_.free_at_, Clock::now()) + extent.items * device_.per_item_;
      inner_->launch(extent, shape);
    }
    [[nodiscard]] Status poll() noexcept override {
      return Clock::now() < due_ ? Status::pending : inner_->poll();
    }

   private:
    Throttled& device_;
    std::unique_ptr<Channel> inner_;
    Clock::time_point due_;
  };

  Machine::Backend& inner_;
  const Clock::duration per_item_;
  std::mutex mutex_;
  Clock::time_point free_at_;
};

// How many `step` completes in a second, on a thread of its own.
double rate_of(const std::atomic<std::size_t>& done, const std::function<void()>& step) {
  const std::size_t before = done;
  const double seconds = seconds_of([&] {
    std::jthread{[&] {
      for (const auto end = Clock::now() + std::chrono::seconds{1}; Clock::now() < end;) step();
    }}.join();
  });
  return static_cast<double>(done - before) / seconds;
}

Counters compare(Machine& machine) {
  const support::Library stock;
  const auto pair = support::export_key(support::generate(support::key_generator(stock)));
  const x25519::Exchange keys{pair.private_key, pair.public_key};
  const auto expected = support::derive(stock, keys);
  const auto context = support::exchange(stock, support::import_key(stock, keys.mine),
                                         support::import_key(stock, keys.theirs));
  std::atomic<std::size_t> begun{0};
  std::atomic<std::size_t> done{0};
  std::atomic<bool> wrong{false};
  const auto finish = [&](const auto& secret) {
    if (!secret || *secret != expected) wrong = true;
    ++done;
  };
  const auto on_cpu = [&] { finish(support::derive(context)); };
  const double cpu_alone = rate_of(done, on_cpu);

  const auto cost =
      std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>{1 / cpu_alone});
  Throttled device{machine.backend, cost};
  Dispatcher<x25519::Derive, Throttled> dispatcher{device};
  Router router{dispatcher, cost};
  verify(static_cast<bool>(dispatcher.call(keys)), "the back end does not work");
  // As with a thousand jobs.
  const auto closed_loop = [&](auto begin) {
    begun = done.load();
    const double rate = rate_of(done, [&] {
      while (begun - done >= 1000) std::this_thread::yield();
      ++begun;
      begin();
    });
    while (done < begun) std::this_thread::yield();
    return rate;
  };
  const double device_alone = closed_loop([&] {
    if (!dispatcher.submit(keys, finish)) finish(decltype(expected){});
  });
  const double together = closed_loop([&] {
    if (router.choose() != Reason::none || !router.submit(keys, finish)) on_cpu();
  });
  verify(!wrong, "a result was wrong");
  return {{"cpu_alone", cpu_alone}, {"device_alone", device_alone}, {"together", together}};
}

}  // namespace

void add_overflow(Machine& machine) {
  add_counted("overflow/x25519_derive/" + machine.backend_name(),
              [&machine] { return compare(machine); });
}

}  // namespace gbp::bench
