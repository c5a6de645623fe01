// The conformance suite for one kernel on one back end, compiled once for all of them.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <future>
#include <iterator>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

#include "gbp/detail/backend/kernel_vtable.hpp"

namespace gbp::detail {

struct BrokenRule : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct KernelUnderTest {  // NOLINT(cppcoreguidelines-pro-type-member-init): of() names every member
  static constexpr unsigned samples = 7;

  std::string_view name;
  KernelVTable kernel;
  std::size_t alignment;
  bool has_output;
  void* backend;
  void (*add_state)(BatchPacker&);
  Status (*add_sample)(const StagedChannel&, BatchPacker&, unsigned sample);

  template <class Op, class B>
  static KernelUnderTest of(B& backend) {
    return {Op::name,
            KernelVTable::of<Op, B>(),
            std::max(alignof(InOf<Op>), alignof(OutOf<Op>)),
            !std::is_empty_v<OutOf<Op>>,
            &backend,
            &pack_test_state<Op>,
            &add<typename Op::SelfTest, InOf<Op>>};
  }

 private:
  template <class Test, class Input>
  static Status add(const StagedChannel& channel, BatchPacker& packer, unsigned sample) {
    return channel.add_item<Input>(packer, [&](Input& in) {
      pack<Test>(in, packer, sample);
      return Status::ok;
    });
  }

  template <class Test>
  static void pack(auto& in, Packer& packer, unsigned sample) {
    if constexpr (requires { Test::pack_bad(in, packer); }) {
      if (sample == 1) return Test::pack_bad(in, packer);
    }
    if constexpr (requires { typename Test::Also; }) {
      if (sample == 2) return Test::Also::pack(in, packer);
    }
    Test::pack(in, packer);
    if constexpr (requires { Test::vary(in, packer, sample); }) {
      if (sample != 0) Test::vary(in, packer, sample);
    }
  }
};

class ConformanceRunner {
 public:
  explicit ConformanceRunner(const KernelUnderTest& tested)
      : tested_{tested},
        // More than a wave of 64, unless each item takes long.
        capacity_{tested.kernel.priority == Priority::confined ? 11U : 67U,
                  tested.kernel.state_room + arena_bytes, arena_bytes} {}

  // False if the back end declines the kernel. Throws BrokenRule.
  bool run() {
    auto first = open();
    if (!first) return false;
    expected_ = run_on_host(KernelUnderTest::samples, 0);

    expect(first->run(1, Shape::automatic), "in a batch of one");
    expect(first->run(capacity_.items, Shape::throughput), "in a full batch");
    expect(first->run(9, Shape::latency), "in the latency shape");

    // Each is opened on one thread and used on another.
    const auto second = reopen();
    auto elsewhere =
        std::async(std::launch::async, [&] { return second->run(3, Shape::automatic, 4); });
    const auto here = first->run(2, Shape::automatic, 2);
    expect(elsewhere.get(), "beside another channel");
    expect(here, "beside another channel");

    first->launch(3, Shape::automatic, 0);
    first.reset();
    const auto third = reopen();
    expect(third->run(2, Shape::automatic, 5), "after a channel was destroyed in mid-batch");
    require(third->self_test() == Status::ok, "a known answer is wrong");
    return true;
  }

 private:
  static constexpr std::uint32_t arena_bytes = 1U << 20;
  static constexpr std::chrono::seconds timeout{60};

  static void require(bool holds, const std::string& otherwise) {
    if (!holds) throw BrokenRule{otherwise};
  }

  // What `ask` says once that is not `pending`, or `pending` if it takes too long.
  static Status wait_for(auto ask) {
    const auto limit = std::chrono::steady_clock::now() + timeout;
    Status status = ask();
    for (; status == Status::pending && std::chrono::steady_clock::now() < limit; status = ask()) {
      std::this_thread::sleep_for(std::chrono::microseconds{200});
    }
    return status;
  }

  struct Answer {
    unsigned sample = 0;
    Status status = Status::pending;
    std::vector<std::uint8_t> output;  // its record, and then its part of the output arena
  };

  // A channel, and what was put in it.
  class TestChannel {
   public:
    TestChannel(std::unique_ptr<Channel> opened, const KernelUnderTest& tested, Extent capacity)
        : staging_{opened->staging()},
          channel_{std::move(opened), tested.kernel.sizes, capacity},
          tested_{tested},
          capacity_{capacity} {
      const auto is_aligned = [&](const void* array, std::size_t alignment) {
        return array != nullptr && reinterpret_cast<std::uintptr_t>(array) % alignment == 0;
      };
      require(is_aligned(staging_.in, tested.alignment) &&
                  is_aligned(staging_.out, tested.alignment) && is_aligned(staging_.status, 1) &&
                  is_aligned(staging_.input_arena, Slice::alignment) &&
                  is_aligned(staging_.output_arena, Slice::alignment),
              "staging lacks an array, or one is misaligned");
      require(is_zero(), "staging is not zero at first");
    }

    // The samples take turns, from `first` on.
    void launch(std::uint32_t items, Shape shape, unsigned first) {
      BatchPacker packer = channel_.packer();
      tested_.add_state(packer);
      placed_.clear();
      for (unsigned i = 0; i < items; ++i) {
        const unsigned sample = (first + i) % KernelUnderTest::samples;
        const std::uint32_t start = packer.used().output_bytes;
        require(tested_.add_sample(channel_, packer, sample) == Status::ok, "an item does not fit");
        placed_.push_back({sample, {start, packer.used().output_bytes - start}});
      }
      channel_.launch(packer.used(), shape);
    }

    std::vector<Answer> run(std::uint32_t items, Shape shape, unsigned first = 0) {
      launch(items, shape, first);
      const Status ended = wait_for([&] { return channel_.poll(); });
      require(ended == Status::ok, "a batch ended as: " + std::string{describe(ended)});
      std::vector<Answer> answers;
      const std::size_t size = tested_.has_output ? tested_.kernel.sizes.out : 0;
      for (const auto& [sample, slice] : placed_) {
        const auto* const record =
            static_cast<const std::uint8_t*>(staging_.out) + answers.size() * size;
        Answer answer{sample, staging_.status[answers.size()], {record, record + size}};
        std::ranges::copy(channel_.unpacker().output(slice), std::back_inserter(answer.output));
        answers.push_back(std::move(answer));
      }
      channel_.wipe();
      require(is_zero(), "staging was written beyond the batch, where nobody would wipe it");
      return answers;
    }

    [[nodiscard]] Status self_test() { return tested_.kernel.self_test.run(channel_); }

   private:
    [[nodiscard]] bool is_zero() const {
      const auto zeros = [](const void* array, std::size_t size) {
        return std::ranges::all_of(std::span{static_cast<const std::uint8_t*>(array), size},
                                   [](std::uint8_t byte) { return byte == 0; });
      };
      return zeros(staging_.in, capacity_.items * tested_.kernel.sizes.in) &&
             zeros(staging_.out, capacity_.items * tested_.kernel.sizes.out) &&
             zeros(staging_.status, capacity_.items) &&
             zeros(staging_.input_arena, capacity_.input_bytes) &&
             zeros(staging_.output_arena, capacity_.output_bytes);
    }

    const Staging staging_;
    StagedChannel channel_;
    const KernelUnderTest& tested_;
    const Extent capacity_;
    std::vector<std::pair<unsigned, Slice>> placed_;
  };

  // Null if it is declined.
  [[nodiscard]] std::unique_ptr<TestChannel> open() const {
    Result<std::unique_ptr<Channel>> opened = Status::pending;
    const Status status = wait_for([&] {
      opened = tested_.kernel.open(tested_.backend, {capacity_, tested_.kernel.priority});
      return opened.status();
    });
    if (status == Status::unsupported) return nullptr;
    require(status == Status::ok, "opening ended as: " + std::string{describe(status)});
    require(*opened != nullptr, "opening gave no channel");
    return std::make_unique<TestChannel>(std::move(*opened), tested_, capacity_);
  }

  [[nodiscard]] std::unique_ptr<TestChannel> reopen() const {
    auto channel = open();
    require(channel != nullptr, "the kernel was served, and then declined");
    return channel;
  }

  [[nodiscard]] std::vector<Answer> run_on_host(std::size_t items, unsigned first) const {
    TestChannel cpu{std::make_unique<InlineChannel>(tested_.kernel.make_cpu_batch(capacity_)),
                    tested_, capacity_};
    return cpu.run(static_cast<std::uint32_t>(items), Shape::throughput, first);
  }

  // An output that holds a Slice anywhere depends on its item's place in the batch. So one that
  // differs from its sample's is judged by the very same batch on the CPU, which takes longer.
  void expect(const std::vector<Answer>& answers, const char* when) const {
    const bool are_like_samples = std::ranges::all_of(answers, [&](const Answer& answer) {
      return answer.output == expected_[answer.sample].output;
    });
    const auto same_batch = are_like_samples ? std::vector<Answer>{}
                                             : run_on_host(answers.size(), answers.front().sample);
    for (std::size_t i = 0; i < answers.size(); ++i) {
      const Answer& right = are_like_samples ? expected_[answers[i].sample] : same_batch[i];
      const std::string item = "item " + std::to_string(i) + " " + when;
      require(answers[i].status == right.status,
              item + " is \"" + std::string{describe(answers[i].status)} + "\", not \"" +
                  std::string{describe(right.status)} + '"');
      require(answers[i].output == right.output,
              item + (right.status == Status::ok ? " has a wrong output"
                                                 : " failed, but has an output"));
    }
  }

  const KernelUnderTest& tested_;
  const Extent capacity_;
  std::vector<Answer> expected_;  // by sample
};

}  // namespace gbp::detail
