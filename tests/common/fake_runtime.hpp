// A GPU that is not there, for testing the real gpu back end. Work is queued, and done later, a
// little at a time, on whichever stream chance picks. Calls can be made to fail.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <random>
#include <vector>

#include "gbp/detail/cpu/cpu_kernel.hpp"
#include "gbp/detail/driver_fork_guard.hpp"
#include "gbp/gpu.hpp"

namespace gbp::test {

using detail::Batch;
using detail::Outcome;
using detail::Stream;

class FakeCard {
 public:
  enum class Fault : std::uint8_t {
    none,
    absent,        // the runtime does not start
    batch_fails,   // reported when the batch is polled
    does_nothing,  // kernels are skipped without a word
    pins_stick,    // pinning and unpinning fail, and those addresses can never be pinned again
    wrong_output,  // a bit of the first output flips
  };
  struct Launch {
    std::uint32_t items;
    Shape shape;
    bool in_place;
    bool input_in_place;
  };

  // For tests, from any thread.
  void hold(bool held);           // while held, polling makes no progress
  void hold_confined(bool held);  // the same for confined streams alone
  void set_fault(Fault fault);
  void fail_call(std::size_t nth_from_now);  // once; 1 is the next call that can fail
  [[nodiscard]] bool failure_is_still_due();
  [[nodiscard]] std::vector<Launch> launches();
  [[nodiscard]] std::size_t queued_work();  // calls on all streams, marks included
  [[nodiscard]] std::size_t live_resources();
  void finish_queued_work();
  // On the card and in staging, once queued work is done. A kernel's table of constants is known by
  // its size, and left out.
  [[nodiscard]] bool memory_is_zero(std::size_t table_size = 0);

  // Memory that is misused, or released while work is queued, aborts the program.
  Outcome start(DeviceInfo& info);
  Outcome allocate(std::size_t size, void*& address);
  void release(void* address);
  Outcome pin(void* host, std::size_t size);
  Outcome unpin(void* host);
  Outcome create(Stream& stream, Priority priority = Priority::foreground);
  void destroy(Stream stream);
  Outcome copy(void* to, const void* from, std::size_t size, const void* on_card, Stream stream);
  Outcome zero(void* address, std::size_t size, Stream stream);
  Outcome launch(const Batch& batch, Shape shape, std::function<void()> kernel, Stream stream);
  Outcome store(void* word, std::uint32_t value, Stream stream);
  Outcome mark(Stream stream);
  Outcome reached(Stream stream);
  Outcome synchronize(Stream stream);

 private:
  struct Queue {
    std::deque<std::function<void()>> work;
    std::size_t marks_ahead = 0;  // of its marker, on whichever stream
    bool is_confined = false;
  };
  using Blocks = std::map<const std::byte*, std::size_t>;

  static bool contains(const Blocks& blocks, const void* address, std::size_t size);
  static void step(Queue& queue);
  Outcome next_call();
  Outcome enqueue(Stream stream, std::function<void()> work);

  detail::DriverForkGuard driver_;
  std::mutex mutex_;
  std::mt19937 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): repeatable on purpose
  bool held_ = false;
  bool confined_held_ = false;
  Fault fault_ = Fault::none;
  std::size_t calls_until_failure_ = 0;
  std::list<Queue> queues_;
  Blocks allocated_;
  Blocks pinned_;
  Blocks stuck_;
  std::vector<Launch> launches_;
};

struct FakeRuntime {
  static constexpr std::string_view name = "fake";
  FakeCard* card = nullptr;

  Outcome start(int /*device*/, DeviceInfo& info) const { return card->start(info); }
  static Outcome select(int /*device*/) { return {}; }
  Outcome allocate(std::size_t size, void*& address) const { return card->allocate(size, address); }
  void release(void* address) const { card->release(address); }
  Outcome pin(void* host, std::size_t size, void*& mapped) const {
    const Outcome pinned = card->pin(host, size);
    if (pinned) mapped = host;
    return pinned;
  }
  Outcome unpin(void* host) const { return card->unpin(host); }
  Outcome create(Stream& stream, Priority priority) const { return card->create(stream, priority); }
  void destroy(Stream stream) const { card->destroy(stream); }
  Outcome upload(void* to, const void* from, std::size_t size, Stream stream) const {
    return card->copy(to, from, size, to, stream);
  }
  Outcome download(void* to, const void* from, std::size_t size, Stream stream) const {
    return card->copy(to, from, size, from, stream);
  }
  Outcome zero(void* address, std::size_t size, Stream stream) const {
    return card->zero(address, size, stream);
  }
  static Outcome store(void* /*word*/, std::uint32_t /*value*/, Stream /*stream*/) {
    return {Status::unsupported};
  }
  Outcome mark(Stream stream) const { return card->mark(stream); }
  Outcome reached(Stream stream) const { return card->reached(stream); }
  Outcome synchronize(Stream stream) const { return card->synchronize(stream); }

  // Unlike the host back end, it leaves scratch for the gpu back end to wipe.
  template <class K>
  Outcome launch(const Batch& batch, Shape shape, const DeviceInfo& info, Stream stream) const {
    const auto kernel = [batch, shape, fp64 = info.fp64] {
      detail::for_each_stage<K>(shape, fp64, [&](auto stage, bool is_first) {
        detail::run_stage_on_cpu<K>(stage, batch, 0, batch.count, is_first, {});
      });
    };
    return card->launch(batch, shape, kernel, stream);
  }
};

// After registry/host_kernels.hpp, it leaves compiling the kernels to the library that has them.
struct QuickFakeRuntime : FakeRuntime {
  template <class K>
  Outcome launch(const Batch& batch, Shape shape, const DeviceInfo& /*info*/, Stream stream) const {
    const auto kernel = [=] { detail::run_on_cpu<K>(batch, 0, batch.count, shape, {}); };
    return card->launch(batch, shape, kernel, stream);
  }
};

// As CUDA's runtime, it can store a CompletionWord.
struct StoringFakeRuntime : FakeRuntime {
  Outcome store(void* word, std::uint32_t value, Stream stream) const {
    return card->store(word, value, stream);
  }
};

using FakeGpu = Gpu<FakeRuntime>;

struct FakeMachine {
  explicit FakeMachine(const GpuOptions& options = {}) : gpu{options, {&card}} {}
  FakeCard card;
  FakeGpu gpu;
};

}  // namespace gbp::test
