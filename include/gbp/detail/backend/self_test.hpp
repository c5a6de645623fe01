#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <thread>

#include "gbp/concepts.hpp"
#include "gbp/detail/batch/staged_channel.hpp"

namespace gbp::detail {

// Begins an empty batch with the State that the operation's known answers are for, if it has one.
template <class Op>
void pack_test_state([[maybe_unused]] BatchPacker& packer) {
  if constexpr (HasState<KernelOf<Op>>) {
    const auto state = std::make_unique<const StateOf<Op>>(Op::SelfTest::state());
    packer.input({reinterpret_cast<const std::uint8_t*>(state.get()), sizeof *state});
  }
}

// Runs an operation's SelfTest on a channel: a few items whose answers are known. Without a
// SelfTest, every channel passes.
class SelfTestRunner {
 public:
  template <class Op>
  static constexpr SelfTestRunner of() {
    SelfTestRunner runner;
    if constexpr (HasSelfTest<Op>) {
      using Test = typename Op::SelfTest;
      runner.good_ = must_pass<Op, Test>();
      if constexpr (requires { typename Test::Also; }) {
        runner.also_ = must_pass<Op, typename Test::Also>();
      }
      if constexpr (HasBadItem<Op>) {
        runner.bad_ = {&add<Op, &Test::pack_bad>, &has_failed};
      }
    }
    return runner;
  }

  // Runs each item in both shapes and waits for it, for as long as the channel is usable. Throws
  // what the test throws.
  [[nodiscard]] Status run(StagedChannel& channel) const {
    for (const Shape shape : {Shape::throughput, Shape::latency}) {
      for (const Case& one : {good_, also_, bad_}) {
        const Status tested = one.add == nullptr ? Status::ok : run(one, channel, shape);
        if (tested != Status::ok) return tested;
      }
    }
    return Status::ok;
  }

 private:
  static constexpr std::chrono::microseconds longest_sleep{20'000};
  static constexpr std::chrono::seconds suspect_after{1};

  struct Case {
    Status (*add)(const StagedChannel&, BatchPacker&);
    bool (*is_right)(const StagedChannel&);
  };

  template <class Op, auto Pack>
  static Status add(const StagedChannel& channel, BatchPacker& packer) {
    pack_test_state<Op>(packer);
    return channel.add_item<InOf<Op>>(packer, [&](InOf<Op>& in) {
      Pack(in, packer);
      return Status::ok;
    });
  }

  template <class Op, class Test>
  static constexpr Case must_pass() {
    constexpr void (*pack)(InOf<Op>&, Packer&) = &Test::pack;
    return {&add<Op, pack>, [](const StagedChannel& channel) {
              return channel.status(0) == Status::ok &&
                     Test::check(channel.outs<OutOf<Op>>()[0], channel.unpacker());
            }};
  }

  static bool has_failed(const StagedChannel& channel) { return channel.status(0) != Status::ok; }

  static Status run(Case one, StagedChannel& channel, Shape shape) {
    BatchPacker packer = channel.packer();
    Status status = one.add(channel, packer);
    if (status != Status::ok) return status;

    channel.launch(packer.used(), shape);
    auto suspect_at = std::chrono::steady_clock::now() + suspect_after;
    // The sleeps grow longer, because a hung device keeps this loop going if there is no other
    // device.
    for (std::chrono::microseconds sleep{100}; (status = channel.poll()) == Status::pending;
         sleep = std::min(sleep + sleep / 16, longest_sleep)) {
      if (std::chrono::steady_clock::now() > suspect_at) {
        channel.blame();
        suspect_at += suspect_after;
      }
      if (!channel.is_usable()) return Status::timed_out;
      std::this_thread::sleep_for(sleep);
    }
    if (status == Status::ok && !one.is_right(channel)) status = Status::self_test_failed;
    channel.wipe();
    return status;
  }

  Case good_{};
  Case also_{};
  Case bad_{};  // a verifier that accepts everything would pass on a good item alone
};

}  // namespace gbp::detail
