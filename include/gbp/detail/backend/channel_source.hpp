#pragma once

#include <chrono>
#include <exception>
#include <memory>
#include <mutex>
#include <utility>

#include "gbp/concepts.hpp"
#include "gbp/detail/batch/staged_channel.hpp"
#include "gbp/detail/cpu/cpu_kernel.hpp"
#include "gbp/detail/engine/op_vtable.hpp"
#include "gbp/detail/os/clock.hpp"
#include "gbp/detail/os/log.hpp"
#include "gbp/options.hpp"

namespace gbp::detail {

// Opens an operation's channels. Each must pass the known-answer test, as behind one back end they
// may be on different devices.
class ChannelSource {
 public:
  ChannelSource(const OpVTable& recipe, void* backend, const Options& options) noexcept
      : recipe_{recipe},
        backend_{backend},
        wanted_{{options.max_batch, recipe.arenas != Arenas::none ? options.arena_bytes : 0,
                 recipe.arenas == Arenas::both ? options.arena_bytes : 0},
                recipe.priority,
                recipe.is_for_long_requests},
        cpu_after_fork_{options.cpu_after_fork} {}

  // Any worker. A failure stands for a second, so that a missing device is cheap to ask for.
  // `pending` is none: ask again soon.
  Status open(std::unique_ptr<StagedChannel>& channel) noexcept {
    const std::lock_guard lock{mutex_};
    return open_in_turn(channel);
  }

  // The same, but also `pending` if another worker is opening one, which takes milliseconds.
  Status open_unless_busy(std::unique_ptr<StagedChannel>& channel) noexcept {
    const std::unique_lock lock{mutex_, std::try_to_lock};
    return lock ? open_in_turn(channel) : Status::pending;
  }

  // Tests an idle channel again, and closes it if it fails. As a client may be able to cause this,
  // it is done at most once a second.
  Status retest(std::unique_ptr<StagedChannel>& channel) noexcept {
    const std::unique_lock lock{mutex_, std::try_to_lock};
    if (!lock || Clock::now() < retest_at_) return Status::ok;
    Status tested = Status::no_resources;
    try {
      tested = test(*channel);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the status says so
    }
    if (tested != Status::ok) channel.reset();
    retest_at_ = Clock::now() + std::chrono::seconds{1};
    return tested;
  }

 private:
  static constexpr unsigned most_devices = 16;  // to try, while each fails and names a better one

  Status open_in_turn(std::unique_ptr<StagedChannel>& channel) noexcept {
    if (Clock::now() < retry_at_) return failure_;
    try {
      unsigned tries = 0;
      do {
        failure_ = try_open(channel);
      } while (failure_ != Status::ok && channel && !channel->is_usable() &&
               ++tries < most_devices);
    } catch (const std::exception&) {
      failure_ = Status::no_resources;
    }
    if (failure_ != Status::ok) channel.reset();
    if (failure_ != Status::ok && failure_ != Status::pending) {
      retry_at_ = Clock::now() + std::chrono::seconds{1};
    }
    return failure_;
  }

  // Leaves a channel that failed its test.
  Status try_open(std::unique_ptr<StagedChannel>& channel) {
    channel.reset();
    auto opened = recipe_.open(backend_, wanted_);
    if (opened.status() == Status::forked && cpu_after_fork_) {
      if (!std::exchange(said_forked_, true))
        log_line(describe(Status::forked), "; serving from the CPU");
      opened = {std::make_unique<InlineChannel>(recipe_.make_cpu_batch(wanted_.capacity))};
    }
    if (!opened) return opened.status();
    channel = std::make_unique<StagedChannel>(std::move(*opened), recipe_.sizes, wanted_.capacity);
    return test(*channel);
  }

  Status test(StagedChannel& channel) const {
    const Status tested = channel.is_tested() ? Status::ok : recipe_.known_answers.test(channel);
    if (tested != Status::ok) channel.blame();
    return tested;
  }

  const OpVTable& recipe_;
  void* const backend_;
  const ChannelOptions wanted_;
  const bool cpu_after_fork_;

  std::mutex mutex_;
  bool said_forked_ = false;
  Status failure_ = Status::ok;
  Clock::time_point retry_at_ = at_once;
  Clock::time_point retest_at_ = at_once;
};

}  // namespace gbp::detail
