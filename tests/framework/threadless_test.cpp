// A dispatcher whose callers do the workers' part.

#include <array>
#include <atomic>
#include <chrono>
#include <filesystem>
#include <iterator>
#include <latch>
#include <thread>

#include "fake_runtime.hpp"
#include "operations.hpp"
#include "testing.hpp"

namespace gbp::test {
namespace {

auto count_threads() {
  return std::distance(std::filesystem::directory_iterator{"/proc/self/task"}, {});
}

TEST_CASE("without threads of its own, a dispatcher serves every kind of call") {
  FakeMachine machine;
  const auto threads = count_threads();
  Dispatcher<Square, FakeGpu> squarer{machine.gpu,
                                      {.max_batch = 4, .streams = 2, .own_threads = false}};
  CHECK(squarer.advance() == detail::never);
  CHECK(squarer.prepare() == Status::ok);
  CHECK(*squarer.call({3}) == square_of(3));
  CHECK(run_all(squarer, std::vector<u32>(50, 9)).responses == std::vector<u64>(50, square_of(9)));

  machine.card.hold(true);
  u64 sum = 0;
  for (int i = 0; i < 20; ++i) REQUIRE(squarer.submit({2}, [&](auto&& result) { sum += *result; }));
  CHECK(squarer.advance() != detail::never);
  CHECK(sum == 0);
  machine.card.hold(false);
  CHECK(eventually([&] { return squarer.advance() == detail::never; }));
  CHECK(sum == 20 * square_of(2));
  CHECK(count_threads() <= threads);
}

TEST_CASE("without threads, taking from the stock is what refills it") {
  FakeMachine machine;
  Dispatcher<Token, FakeGpu> tokens{machine.gpu, {.stock = 32, .own_threads = false}};
  for (int i = 0; i < 200; ++i)
    REQUIRE(eventually([&] { return static_cast<bool>(tokens.from_stock()); }));
}

TEST_CASE("without threads, no caller waits for another who is doing the worker's part") {
  FakeMachine machine;
  Dispatcher<Square, FakeGpu> squarer{machine.gpu, {.own_threads = false}};
  std::latch is_inside{1};
  std::latch may_leave{1};
  const std::jthread stalled{[&] {
    std::ignore = squarer.submit({1}, [&](auto&&) {
      is_inside.count_down();
      may_leave.wait();
    });
    while (squarer.advance() != detail::never) std::this_thread::yield();
  }};
  is_inside.wait();
  std::atomic<u64> answer{0};
  CHECK(squarer.submit({4}, [&](auto&& result) { answer = *result; }));
  CHECK(squarer.advance() != detail::never);
  may_leave.count_down();
  CHECK(eventually([&] { return squarer.advance() == detail::never; }));
  CHECK(answer == square_of(4));
}

TEST_CASE("without threads, a callback may submit but not wait") {
  FakeMachine machine;
  Dispatcher<Square, FakeGpu> squarer{machine.gpu, {.own_threads = false}};
  Status waited = Status::pending;
  u64 second = 0;
  REQUIRE(squarer.submit({1}, [&](auto&&) {
    waited = squarer.call({1}).status();
    std::ignore = squarer.submit({4}, [&](auto&& result) { second = *result; });
  }));
  CHECK(eventually([&] { return squarer.advance() == detail::never; }));
  CHECK(waited == Status::would_deadlock);
  CHECK(second == square_of(4));
}

TEST_CASE("without threads, the deadline holds and the back end is trusted again later") {
  FakeMachine machine;
  Dispatcher<Square, FakeGpu> squarer{
      machine.gpu, {.deadline = std::chrono::milliseconds{100}, .own_threads = false}};
  machine.card.hold(true);
  CHECK(squarer.call({1}).status() == Status::timed_out);
  CHECK(squarer.prepare() == Status::timed_out);
  machine.card.hold(false);
  CHECK(eventually([&] { return squarer.prepare() == Status::ok && squarer.call({3}); }));
}

TEST_CASE("without threads of its own, a dispatcher may still have several callers") {
  FakeMachine machine;
  Dispatcher<Square, FakeGpu> squarer{machine.gpu, {.streams = 2, .own_threads = false}};
  std::atomic<u32> right{0};
  {
    const auto ask = [&] {
      for (u32 i = 100; i < 200; ++i) right += *squarer.call(i) == square_of(i) ? 1 : 0;
    };
    const std::array callers{std::jthread{ask}, std::jthread{ask}, std::jthread{ask}};
  }
  CHECK(right == 300);
}

TEST_CASE(
    "with threads, a caller can launch while the worker is held up, and spinning is optional") {
  FakeMachine machine;
  Dispatcher<Square, FakeGpu> squarer{machine.gpu, {.workers = 1, .spin = false}};
  Dispatcher<Square, FakeGpu> other{machine.gpu, {.workers = 1}};
  REQUIRE(*squarer.call({3}) == square_of(3));
  std::latch is_held{1};
  std::latch may_go{1};
  REQUIRE(other.submit({1}, [&](auto&&) {
    is_held.count_down();
    may_go.wait();
  }));
  is_held.wait();

  const std::size_t before = machine.card.launches().size();
  std::atomic<u64> answer{0};
  CHECK(squarer.submit({5}, [&](auto&& result) { answer = *result; }));
  CHECK(machine.card.launches().size() == before);
  CHECK(squarer.advance() == detail::never);
  CHECK(machine.card.launches().size() == before + 1);
  may_go.count_down();
  CHECK(eventually([&] { return answer == square_of(5); }));
  other.close();
}

}  // namespace
}  // namespace gbp::test
