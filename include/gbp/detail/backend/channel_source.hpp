#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <mutex>
#include <utility>

#include "gbp/detail/backend/kernel_vtable.hpp"
#include "gbp/detail/batch/staged_channel.hpp"
#include "gbp/detail/os/backoff.hpp"
#include "gbp/detail/os/log.hpp"
#include "gbp/options.hpp"

namespace gbp::detail {

// Opens an operation's channels, from any thread. Every channel must pass the self-test, because
// one back end may put its channels on different devices.
class ChannelSource {
 public:
  ChannelSource(const KernelVTable& kernel, void* backend, const Options& options) noexcept
      : kernel_{kernel},
        backend_{backend},
        wanted_{{options.max_batch,
                 kernel.state_room + (kernel.arenas != Arenas::none ? options.arena_bytes : 0),
                 kernel.arenas == Arenas::both ? options.arena_bytes : 0},
                kernel.priority,
                kernel.is_for_long_requests},
        cpu_after_fork_{options.cpu_after_fork} {}

  // `pending` means that the back end is still starting: ask again soon. A failure is remembered
  // for a second, so that asking for a missing device is cheap.
  Status open(std::unique_ptr<StagedChannel>& channel) noexcept {
    const std::lock_guard lock{mutex_};
    return open_locked(channel);
  }

  // The same, but also `pending` if another thread is opening a channel, which takes milliseconds.
  Status open_unless_busy(std::unique_ptr<StagedChannel>& channel) noexcept {
    const std::unique_lock lock{mutex_, std::try_to_lock};
    return lock ? open_locked(channel) : Status::pending;
  }

  // Tests an idle channel again, and closes it if it fails. A client with a bad key can cause this
  // at will, so it is done at most once a second.
  Status retest(std::unique_ptr<StagedChannel>& channel) noexcept {
    const std::unique_lock lock{mutex_, std::try_to_lock};
    if (!lock || retest_backoff_.is_waiting(Clock::now())) return Status::ok;
    const Status tested = test(*channel);
    if (tested != Status::ok) channel.reset();
    retest_backoff_.record_failure(Clock::now());
    return tested;
  }

  // See Channel::gbp_can_restart. False until a channel has opened.
  [[nodiscard]] bool can_restart() const noexcept {
    return can_restart_.load(std::memory_order_relaxed);
  }

 private:
  // A channel that fails its test may ask to be replaced by one on another device, this many times.
  static constexpr unsigned most_devices = 16;

  Status open_locked(std::unique_ptr<StagedChannel>& channel) noexcept {
    if (open_backoff_.is_waiting(Clock::now())) return last_outcome_;
    for (unsigned tries = 0; tries < most_devices; ++tries) {
      last_outcome_ = open_untested(channel);
      if (last_outcome_ == Status::ok) last_outcome_ = test(*channel);
      if (last_outcome_ == Status::ok) return Status::ok;
      if (!channel || channel->is_usable()) break;
    }
    channel.reset();
    if (last_outcome_ != Status::pending) open_backoff_.record_failure(Clock::now());
    return last_outcome_;
  }

  Status open_untested(std::unique_ptr<StagedChannel>& channel) noexcept try {
    channel.reset();
    auto opened = kernel_.open(backend_, wanted_);
    if (opened.status() == Status::forked && cpu_after_fork_) {
      if (!std::exchange(has_logged_fork_, true)) {
        log_line(describe(Status::forked), "; serving from the CPU");
      }
      opened = {std::make_unique<InlineChannel>(kernel_.make_cpu_batch(wanted_.capacity))};
    }
    if (!opened) return opened.status();
    channel = std::make_unique<StagedChannel>(std::move(*opened), kernel_.sizes, wanted_.capacity);
    can_restart_ = channel->can_restart();
    return Status::ok;
  } catch (const std::exception&) {
    return Status::no_resources;
  }

  Status test(StagedChannel& channel) const noexcept try {
    const Status tested = channel.is_tested() ? Status::ok : kernel_.self_test.run(channel);
    if (tested != Status::ok) channel.blame();
    return tested;
  } catch (const std::exception&) {
    return Status::no_resources;
  }

  const KernelVTable kernel_;
  void* const backend_;
  const ChannelOptions wanted_;
  const bool cpu_after_fork_;
  std::atomic<bool> can_restart_{false};

  std::mutex mutex_;  // guards the rest
  bool has_logged_fork_ = false;
  Status last_outcome_ = Status::ok;
  Backoff open_backoff_{first_retry_delay};
  Backoff retest_backoff_{first_retry_delay};
};

}  // namespace gbp::detail
