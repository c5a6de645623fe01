// How workers share out a dispatcher's load, over the fake runtime.

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <latch>
#include <thread>
#include <vector>

#include "fake_runtime.hpp"
#include "operations.hpp"
#include "testing.hpp"

namespace gbp::test {
namespace {

TEST_CASE_FIXTURE(FakeMachine, "a secondary worker's channels close when the burst is over") {
  using namespace std::chrono_literals;
  using OnFake = Dispatcher<Square, FakeGpu>;
  CHECK_THROWS_AS(OnFake(gpu, {.linger = -1ms}), std::invalid_argument);
  OnFake squarer{gpu, {.max_batch = 4, .streams = 1, .workers = 3, .linger = 1ms}};
  REQUIRE(squarer.call(1U));
  const std::size_t of_one_channel = card.live_resources();
  for (int burst = 0; burst < 2; ++burst) {
    card.hold(true);
    std::jthread caller{[&] {
      CHECK(run_all(squarer, std::vector<u32>(64, 3)).responses == std::vector<u64>(64, 10));
    }};
    CHECK(eventually([&] { return card.live_resources() == 3 * of_one_channel; }));
    card.hold(false);
    caller.join();
    CHECK(eventually([&] { return card.live_resources() == of_one_channel; }));
  }
}

struct SlowSquare : Square {
  static constexpr Priority priority = Priority::confined;
};

TEST_CASE_FIXTURE(FakeMachine, "each busy thread has an equal part of a slow operation's batch") {
  Dispatcher<SlowSquare, FakeGpu> squarer{gpu, {.max_batch = 6, .streams = 1, .workers = 1}};
  REQUIRE(squarer.call(1U));
  card.hold(true);
  const std::size_t launches = card.launches().size();
  REQUIRE(squarer.submit(1U, [](auto&&) {}));
  REQUIRE(eventually([&] { return card.launches().size() > launches; }));

  std::vector<int> order;  // of the threads whose requests end; only the worker writes it
  std::atomic<int> ended{0};
  std::latch submitted{3};  // a thread that ended would leave its ring to the next
  std::vector<std::jthread> threads;
  threads.reserve(3);
  for (int thread = 0; thread < 3; ++thread) {
    threads.emplace_back([&, thread] {
      const auto note = [&, thread](auto&&) {
        order.push_back(thread);
        ++ended;
      };
      for (int i = 0; i < 12; ++i) CHECK(squarer.submit(2U, note));
      submitted.arrive_and_wait();
    });
  }
  threads.clear();
  card.hold(false);
  REQUIRE(eventually([&] { return ended == 36; }));
  for (const int thread : {0, 1, 2})
    CHECK(std::count(order.begin(), order.begin() + 6, thread) == 2);
}

struct Bulky {
  using In = std::array<u32, 512>;
  using Out = u32;
  static Status run(const In& in, Out& out) {
    out = in.back() + 1;
    return Status::ok;
  }
};

TEST_CASE_FIXTURE(FakeMachine, "a burst of large records is cut up, and one of small ones is not") {
  Dispatcher<Square, FakeGpu> squarer{gpu, {.workers = 4}};
  CHECK(run_all(squarer, std::vector<u32>(256, 3)).overall == Status::ok);
  CHECK(card.launches().size() == 1);

  std::vector<Bulky::In> requests(256);
  for (u32 i = 0; i < requests.size(); ++i) requests[i].back() = i;
  for (const u32 workers : {1U, 4U}) {
    const std::size_t before = card.launches().size();
    Dispatcher<Online<Bulky>, FakeGpu> bulky{gpu, {.max_batch = 256, .workers = workers}};
    const auto answers = run_all(bulky, requests);
    for (u32 i = 0; i < requests.size(); ++i) REQUIRE(answers.responses[i] == i + 1);
    CHECK(card.launches().size() - before == workers);
  }
}

template <class K>
detail::WorkSplitPolicy policy_for(const Options& options) {
  return {detail::RecordSizes::of<K>(), Priority::foreground, options, 4};
}

TEST_CASE("only a call with many large records begins with small batches") {
  const auto large = policy_for<Bulky>({.max_batch = 1024});
  CHECK(large.batch_limit(0, 32768, {32768, 0}) == 128);
  CHECK(large.batch_limit(0, 31768, {32768, 1000}) == 500);
  CHECK(large.batch_limit(0, 30000, {32768, 2768}) == 1024);
  CHECK(large.batch_limit(0, 4096, {4096, 0}) == 1024);
  CHECK(policy_for<SquareKernel>({.max_batch = 1024}).batch_limit(0, 32768, {32768, 0}) == 1024);
}

TEST_CASE("a burst of large records wakes several workers at once only where they may spin") {
  const auto spinning = policy_for<Bulky>({});
  const auto sleeping = policy_for<Bulky>({.spin = false});
  CHECK(spinning.last_to_wake(0) == 3);
  CHECK_FALSE(spinning.needs_another_worker(1, 64, 0));
  CHECK(spinning.needs_another_worker(1, 256, 0));
  CHECK(sleeping.needs_another_worker(1, 64, 0));
  CHECK(spinning.last_to_wake(1) == 2);
  CHECK(spinning.wake_threshold() < sleeping.wake_threshold());
  CHECK(sleeping.last_to_wake(0) == 1);
  CHECK(policy_for<SquareKernel>({}).last_to_wake(0) == 1);
}

TEST_CASE("a backlog of large records makes larger batches than a whole-span call of them") {
  const auto large = policy_for<Bulky>({.max_batch = 1024, .spin = false});
  CHECK(large.batch_limit(0, 256, {256, 0}) < 128);
  CHECK(large.batch_limit(0, 256, {32768, 32512}) == 1024);
  CHECK(large.batch_limit(256, 0, {}) < 128);
  CHECK(large.batch_limit(257, 0, {}) == 256);
  CHECK(large.batch_limit(257, 0, {32768, 32768}) == 256);
  CHECK(large.batch_limit(2048, 0, {}) == 512);
  CHECK(large.batch_limit(8192, 0, {}) == 1024);
  CHECK(large.needs_another_worker(0, 64, 0));
  CHECK_FALSE(large.needs_another_worker(0, 0, 256));
  CHECK_FALSE(large.is_saturated(3));
  CHECK(large.is_saturated(4));

  const auto small = policy_for<SquareKernel>({.max_batch = 16});
  CHECK(small.batch_limit(256, 0, {}) == 16);
  CHECK(small.needs_another_worker(0, 0, 256));
  CHECK_FALSE(small.is_saturated(6));
}

TEST_CASE_FIXTURE(FakeMachine,
                  "the primary worker keeps to two streams only while the others are busy") {
  std::latch entered{1};
  std::latch released{1};
  Dispatcher<Online<Bulky>, FakeGpu> bulky{gpu, {.max_batch = 8, .streams = 4, .workers = 2}};
  const auto has_launched = [&](std::size_t count) {
    return eventually([&] { return card.launches().size() == count; });
  };

  // While a callback keeps the primary worker busy, the secondary fills its streams.
  REQUIRE(bulky.submit({}, [&](const Result<u32>&) {
    entered.count_down();
    released.wait();
  }));
  entered.wait();
  card.hold(true);
  std::jthread caller{[&] {
    CHECK(run_all(bulky, std::vector<Bulky::In>(80)).responses == std::vector<u32>(80, 1));
  }};
  CHECK(has_launched(1 + 2));
  released.count_down();
  CHECK(has_launched(1 + 2 + 2));
  std::this_thread::sleep_for(std::chrono::milliseconds{20});
  CHECK(card.launches().size() == 1 + 2 + 2);
  card.hold(false);
  caller.join();

  card.hold(true);
  for (std::size_t stream = 1; stream <= 4; ++stream) {
    CHECK(bulky.submit({}, [](const Result<u32>&) {}));
    CHECK(has_launched(1 + 10 + stream));
  }
  card.hold(false);
}

TEST_CASE_FIXTURE(FakeMachine, "a callback that prefetches does so before it runs") {
  struct Probe : detail::Prefetches {
    std::atomic<int>* state;
    void prefetch() const noexcept { *state = 1; }
    void operator()(const Result<u64>& /*result*/) const { *state += 2; }
  };
  std::array<std::atomic<int>, 8> states{};
  Dispatcher<Square, FakeGpu> squarer{gpu, {.streams = 1, .workers = 1}};
  card.hold(true);
  REQUIRE(squarer.submit(1U, [](const Result<u64>&) {}));
  CHECK(eventually([&] { return card.launches().size() == 1; }));
  for (auto& state : states) CHECK(squarer.submit(1U, Probe{{}, &state}));
  card.hold(false);
  CHECK(eventually([&] { return states.back() == 3; }));
}

}  // namespace
}  // namespace gbp::test
