// Routers in front of a back end that is throttled to about the speed of what takes its overflow.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "gbp/router.hpp"
#include "harness.hpp"
#include "machine.hpp"
#include "support/x25519.hpp"

#ifdef GBP_WITH_MULTIBUFFER
#include "gbp/multibuffer.hpp"
#endif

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

// One derivation, over and over, as by a thread with a thousand jobs.
class Derivations {
  const support::Library stock_;

 public:
  const x25519::Exchange keys = [this] {
    const auto pair = support::export_key(support::generate(support::key_generator(stock_)));
    return x25519::Exchange{pair.private_key, pair.public_key};
  }();

  [[nodiscard]] auto on_done() {
    return [this](const auto& secret) { finish(secret && *secret == expected_); };
  }

  void compute() {
    finish(support::derive(context_) == expected_);
    ++computed_;
  }

  template <class Target>
  void submit_to(Target& target) {
    if (!target.submit(keys, on_done())) finish(false);
  }

  struct Rates {
    double all = 0;
    double offloaded = 0;
  };

  // Of `begin`, on a thread of its own.
  Rates rates(const std::function<void()>& begin) {
    std::size_t begun = done_ = computed_ = 0;
    const double seconds = seconds_of([&] {
      std::jthread{[&] {
        for (const auto end = Clock::now() + std::chrono::seconds{1}; Clock::now() < end; ++begun) {
          while (begun - done_ >= 1000) std::this_thread::yield();
          begin();
        }
      }}.join();
      while (done_ < begun) std::this_thread::yield();
    });
    verify(!wrong_, "a result was wrong");
    return {static_cast<double>(begun) / seconds, static_cast<double>(begun - computed_) / seconds};
  }

 private:
  void finish(bool is_right) {
    if (!is_right) wrong_ = true;
    ++done_;
  }

  const std::optional<x25519::SharedSecret> expected_ = support::derive(stock_, keys);
  const support::KeyContext context_ = support::exchange(
      stock_, support::import_key(stock_, keys.mine), support::import_key(stock_, keys.theirs));
  std::size_t computed_ = 0;
  std::atomic<std::size_t> done_{0};
  std::atomic<bool> wrong_{false};
};

Clock::duration time_for_each(double rate) {
  return std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>{1 / rate});
}

Counters onto_the_core(Machine& machine) {
  Derivations crowd;
  const double cpu_alone = crowd.rates([&] { crowd.compute(); }).all;
  Throttled device{machine.backend, time_for_each(cpu_alone)};
  Dispatcher<x25519::Derive, Throttled> dispatcher{device};
  Router router{dispatcher, time_for_each(cpu_alone)};
  verify(static_cast<bool>(dispatcher.call(crowd.keys)), "the back end does not work");
  const double device_alone = crowd.rates([&] { crowd.submit_to(dispatcher); }).all;
  const auto route = [&] {
    router.choose() == Reason::none ? crowd.submit_to(router) : crowd.compute();
  };
  return {{"cpu_alone", cpu_alone},
          {"device_alone", device_alone},
          {"together", crowd.rates(route).all}};
}

#ifdef GBP_WITH_MULTIBUFFER
// What the calling core takes besides is not counted.
Counters onto_multibuffer(Machine& machine) {
  Derivations crowd;
  Multibuffer core{{.threads = 1}};
  Dispatcher<x25519::Derive, Multibuffer> second{core, {.streams = 2}};
  verify(static_cast<bool>(second.call(crowd.keys)), "crypto_mb does not work");
  const double second_alone = crowd.rates([&] { crowd.submit_to(second); }).all;
  Throttled device{machine.backend, time_for_each(second_alone)};
  Dispatcher<x25519::Derive, Throttled> first{device};
  verify(static_cast<bool>(first.call(crowd.keys)), "the back end does not work");
  const double first_alone = crowd.rates([&] { crowd.submit_to(first); }).all;

  constexpr std::chrono::microseconds cost{35};
  Router to_first{first, cost};
  Router to_second{second, cost};
  const auto route = [&] {
    if (to_first.choose() == Reason::none) {
      crowd.submit_to(to_first);
    } else if (to_second.choose_instead() == Reason::none) {
      crowd.submit_to(to_second);
    } else {
      crowd.compute();
    }
  };
  return {{"multibuffer_alone", second_alone},
          {"device_alone", first_alone},
          {"together", crowd.rates(route).offloaded}};
}
#endif

}  // namespace

void add_overflow(Machine& machine) {
  const std::string row = "overflow/x25519_derive/" + machine.backend_name();
  add_counted(row, [&machine] { return onto_the_core(machine); });
#ifdef GBP_WITH_MULTIBUFFER
  if (machine.has_multibuffer) {
    add_counted(row + "/multibuffer", [&machine] { return onto_multibuffer(machine); });
  }
#endif
}

}  // namespace gbp::bench
