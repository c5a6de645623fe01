// A back end that stops answering, and a dispatcher's health.

#include <atomic>
#include <chrono>
#include <mutex>
#include <vector>

#include "fake_runtime.hpp"
#include "operations.hpp"
#include "testing.hpp"

namespace gbp::test {
namespace {

constexpr std::chrono::milliseconds short_deadline{100};

// A slow machine may miss the deadline unasked, so this tries until it does not.
bool gets_going(auto& dispatcher) {
  return eventually([&] { return dispatcher.prepare() == Status::ok && dispatcher.call({3}); });
}

TEST_CASE("every kind of request fails at the deadline, and the back end is trusted again later") {
  FakeMachine machine;
  Dispatcher<Square, FakeGpu> squarer{machine.gpu, {.streams = 1, .deadline = short_deadline}};
  REQUIRE(gets_going(squarer));
  machine.card.hold(true);

  CompletionQueue queue;
  std::atomic<int> late{0};
  const auto note = [&](auto&& result) { late += result.status() == Status::timed_out ? 1 : 100; };
  REQUIRE(squarer.submit({1}, note));
  REQUIRE(squarer.submit({2}, queue, note));
  CHECK(squarer.call({3}).status() == Status::timed_out);
  CHECK(run_all(squarer, {4, 5}).overall == Status::timed_out);
  CHECK(eventually([&] { return queue.drain(), late == 2; }));
  CHECK(squarer.prepare() == Status::timed_out);

  machine.card.hold(false);
  CHECK(gets_going(squarer));
  CHECK(late == 2);
  CHECK(eventually([&] { return machine.card.memory_is_zero(); }));
}

TEST_CASE("the deadline holds while the worker is stuck, and each callback runs once") {
  FakeMachine machine;
  Dispatcher<Square, FakeGpu> jammer{machine.gpu};
  Dispatcher<Square, FakeGpu> squarer{machine.gpu,
                                      {.max_in_flight = 4, .deadline = short_deadline}};
  REQUIRE(gets_going(squarer));
  std::atomic<int> jam{0};
  REQUIRE(jammer.submit({1}, [&](auto&&) {
    jam = 1;
    std::ignore = eventually([&] { return jam == 2; });
  }));
  REQUIRE(eventually([&] { return jam == 1; }));

  std::atomic<int> late{0};
  const auto note = [&late, owned = std::vector<int>(1, 1)](auto&& result) {
    late += result.status() == Status::timed_out ? owned.at(0) : 100;
  };
  const auto expired = squarer.submit({1}, note);
  CHECK(squarer.submit({2}, note)->abandon() == Abandoned::in_time);
  CHECK(squarer.call({3}).status() == Status::timed_out);
  CHECK(eventually([&] { return late == 1; }));
  CHECK(expired->abandon() == Abandoned::already_over);
  CHECK_FALSE(expired->is_waiting());

  jam = 2;
  for (int i = 0; i < 8; ++i) CHECK(gets_going(squarer));  // every slot has come back
  CHECK(late == 1);
}

// Two of these requests fill an arena, so each worker holds the rest of its share for a next batch.
TEST_CASE("the deadline ends the requests that a secondary worker holds back") {
  FakeMachine machine;
  const Options options{.max_batch = 8,
                        .streams = 1,
                        .workers = 2,
                        .arena_bytes = 64,
                        .deadline = std::chrono::milliseconds{500}};
  Dispatcher<Reverse, FakeGpu> reverser{machine.gpu, options};
  const std::vector requests(32, Reverse::Request(32));
  REQUIRE(eventually([&] { return reverser.prepare() == Status::ok; }));
  machine.card.hold(true);
  std::atomic<Status> outcome{Status::pending};
  const std::jthread caller{[&] { outcome = run_all(reverser, requests).overall; }};
  CHECK(eventually([&] { return outcome == Status::timed_out; }));
  machine.card.hold(false);
  reverser.close();
}

TEST_CASE("shut_down gives up on a stuck back end") {
  FakeMachine machine;
  Dispatcher<Square, FakeGpu> squarer{machine.gpu, {.deadline = short_deadline}};
  REQUIRE(gets_going(squarer));
  machine.card.hold(true);
  const std::size_t launches = machine.card.launches().size();
  REQUIRE(squarer.submit({1}, [](auto&&) {}));
  REQUIRE(eventually([&] { return machine.card.launches().size() > launches; }));
  CHECK_FALSE(squarer.shut_down(detail::Clock::now() + short_deadline));
  CHECK(squarer.call({1}).status() == Status::shut_down);
  machine.card.hold(false);
  CHECK(squarer.shut_down(detail::never));
}

TEST_CASE("shut_down wipes the stock even if the back end is stuck") {
  FakeMachine machine;
  Dispatcher<Token, FakeGpu> tokens{machine.gpu, {.stock = 16}};
  REQUIRE(tokens.restock() == Status::ok);
  REQUIRE(eventually([&] { return tokens.stock_level() == 16; }));
  machine.card.hold(true);
  const std::size_t launches = machine.card.launches().size();
  for (int i = 0; i < 9; ++i) REQUIRE(tokens.from_stock());
  REQUIRE(eventually([&] { return machine.card.launches().size() > launches; }));
  CHECK_FALSE(tokens.shut_down(detail::Clock::now()));
  CHECK(tokens.stock_level() == 0);
  machine.card.hold(false);
}

struct Diary final : Observer {
  std::mutex mutex;
  std::vector<Status> verdicts;
  std::atomic<std::size_t> items{0};
  std::atomic<std::size_t> level{0};

  void landed(std::size_t count, std::chrono::nanoseconds /*took*/) noexcept override {
    items += count;
  }
  void stocked(std::size_t now) noexcept override { level = now; }
  void judged(Status health) noexcept override {
    const std::lock_guard lock{mutex};
    verdicts.push_back(health);
  }
};

TEST_CASE("a refill that never returns is a fault, and an observer hears of it all") {
  FakeMachine machine;
  Diary diary;
  {
    Dispatcher<Token, FakeGpu> tokens{
        machine.gpu,
        {.streams = 1, .stock = 16, .deadline = std::chrono::seconds{1}, .observer = &diary}};
    REQUIRE(eventually([&] { return tokens.prepare() == Status::ok; }));
    machine.card.hold(true);
    CHECK(tokens.from_stock().status() == Status::out_of_stock);
    CHECK(eventually([&] { return tokens.health() == Status::timed_out; }));
    CHECK(run_all(tokens, {{}}).overall == Status::timed_out);  // once the batch is written off
    machine.card.hold(false);
    CHECK(eventually([&] { return tokens.prepare() == Status::ok; }));
    CHECK(tokens.stock_level() == 0);  // what came late is not trusted
    CHECK(tokens.restock() == Status::ok);
    CHECK(eventually([&] { return diary.level == 16; }));
  }
  CHECK(diary.items == 32);
  CHECK(diary.verdicts == std::vector{Status::ok, Status::timed_out, Status::ok});
}

TEST_CASE("a deadline that cannot work is refused") {
  FakeMachine machine;
  using Hasty = Dispatcher<Square, FakeGpu>;
  CHECK_THROWS_AS(Hasty(machine.gpu, {.deadline = -short_deadline}), std::invalid_argument);
}

}  // namespace
}  // namespace gbp::test
