#pragma once

#include <chrono>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "gbp/concepts.hpp"
#include "gbp/detail/cpu_kernel.hpp"
#include "gbp/detail/log.hpp"
#include "gbp/detail/typed_channel.hpp"
#include "gbp/detail/workers.hpp"
#include "gbp/options.hpp"

namespace gbp::detail {

template <class Op>
concept HasSelfTest = requires(InOf<Op>& in, Packer& packer, const OutOf<Op>& out) {
  Op::SelfTest::pack(in, packer);
  { Op::SelfTest::check(out, std::declval<Unpacker>()) } -> std::same_as<bool>;
};

// Opens an operation's channels. Each must pass the known-answer test, as behind one back end they
// may be on different devices.
template <class Op>
class ChannelSource {
  using K = typename Op::Kernel;

 public:
  template <class B>
  ChannelSource(B& backend, const Options& options) noexcept
      : backend_{&backend},
        open_{[](void* erased, const ChannelOptions& wanted) {
          return static_cast<B*>(erased)->template open<K>(wanted);
        }},
        wanted_{{options.max_batch, arenas_of<Op>() != Arenas::none ? options.arena_bytes : 0,
                 arenas_of<Op>() == Arenas::both ? options.arena_bytes : 0},
                priority_of<Op>()},
        cpu_after_fork_{options.cpu_after_fork} {}

  // Any worker. A failure stands for a second, so that a missing device is cheap to ask for.
  Status open(std::unique_ptr<TypedChannel<K>>& channel) noexcept {
    const std::lock_guard lock{mutex_};
    if (Clock::now() < retry_at_) return failure_;
    try {
      failure_ = try_open(channel);
    } catch (const std::exception&) {
      failure_ = Status::no_resources;
    }
    if (failure_ != Status::ok) {
      if (failure_ == Status::self_test_failed && !std::exchange(said_wrong_, true)) {
        log_line("a channel failed its known-answer test, and is not used");
      }
      channel.reset();
      retry_at_ = Clock::now() + std::chrono::seconds{1};
    }
    return failure_;
  }

 private:
  Status try_open(std::unique_ptr<TypedChannel<K>>& channel) {
    auto opened = open_(backend_, wanted_);
    if (opened.status() == Status::forked && cpu_after_fork_) {
      if (!std::exchange(said_forked_, true))
        log_line(describe(Status::forked), "; serving from the CPU");
      opened = {std::make_unique<InlineChannel>(CpuBatch::of<K>(wanted_.capacity))};
    }
    if (!opened) return opened.status();
    channel = std::make_unique<TypedChannel<K>>(std::move(*opened), wanted_.capacity);

    if constexpr (HasSelfTest<Op>) {
      for (const Shape shape : {Shape::throughput, Shape::latency}) {
        const Status tested = self_test(*channel, shape);
        if (tested != Status::ok) return tested;
      }
    }
    return Status::ok;
  }

  // A verifier that accepts everything would pass on a good item alone.
  static Status self_test(TypedChannel<K>& channel, Shape shape) noexcept {
    using Test = typename Op::SelfTest;
    const Status tested = try_item(channel, shape, &Test::pack, [&] {
      return channel.status(0) == Status::ok && Test::check(channel.outs()[0], channel.unpacker());
    });
    if constexpr (requires { &Test::pack_bad; }) {
      if (tested == Status::ok) {
        return try_item(channel, shape, &Test::pack_bad,
                        [&] { return channel.status(0) != Status::ok; });
      }
    }
    return tested;
  }

  static Status try_item(TypedChannel<K>& channel, Shape shape, auto pack, auto is_right) noexcept {
    Packer packer = channel.packer();
    Status status = channel.add_item(packer, [&](InOf<Op>& in) {
      pack(in, packer);
      return Status::ok;
    });
    if (status != Status::ok) return status;

    channel.launch(packer.used(), shape);
    while ((status = channel.poll()) == Status::pending) {
      std::this_thread::sleep_for(std::chrono::microseconds{100});
    }
    if (status == Status::ok && !is_right()) status = Status::self_test_failed;
    channel.wipe();
    return status;
  }

  void* const backend_;
  Result<std::unique_ptr<Channel>> (*const open_)(void*, const ChannelOptions&);
  const ChannelOptions wanted_;
  const bool cpu_after_fork_;

  std::mutex mutex_;
  bool said_forked_ = false;
  bool said_wrong_ = false;
  Status failure_ = Status::ok;
  Clock::time_point retry_at_ = at_once;
};

}  // namespace gbp::detail
