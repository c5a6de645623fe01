// Abandoning, a full queue, a failing batch and shutdown.

#include <array>
#include <atomic>
#include <barrier>
#include <csignal>
#include <latch>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "coroutine.hpp"
#include "fake_runtime.hpp"
#include "operations.hpp"
#include "testing.hpp"

namespace gbp::test {
namespace {

using Squarer = Dispatcher<Square, FakeGpu>;

// A dispatcher with one stream, and one request held on it.
struct Stalled : FakeMachine {
  std::atomic<Status> first{Status::pending};
  std::optional<Squarer> squarer{std::in_place, gpu,
                                 Options{.max_in_flight = 3, .streams = 1, .workers = 1}};
  Ticket first_ticket;

  Stalled() {
    card.hold(true);
    first_ticket = *squarer->submit(1U, note(first));
    REQUIRE(eventually([&] { return card.launches().size() == 1; }));
  }
  Stalled(const Stalled&) = delete;
  Stalled& operator=(const Stalled&) = delete;
  ~Stalled() { card.hold(false); }

  struct Note {
    std::atomic<Status>* status;
    void operator()(const Result<u64>& result) const { *status = result.status(); }
  };
  static Note note(std::atomic<Status>& status) { return {&status}; }
};

Detached await_on_worker(Squarer& squarer, std::atomic<Status>& status) {
  status = (co_await squarer.async(1U)).status();
}

Detached await_once(Squarer& squarer, CompletionQueue& queue, Status& status) {
  status = (co_await squarer.async(1U, queue)).status();
}

TEST_CASE_FIXTURE(Stalled, "an abandoned request calls nobody, and if still queued is not run") {
  std::atomic<Status> queued{Status::pending};
  CHECK(squarer->submit(2U, note(queued))->abandon() == Abandoned::in_time);
  CHECK(first_ticket.abandon() == Abandoned::in_time);
  CHECK(first_ticket.abandon() == Abandoned::already_over);
  card.hold(false);
  CHECK(*squarer->call(3U) == 10);
  CHECK(first.load() == Status::pending);
  CHECK(queued.load() == Status::pending);
  CHECK(card.launches().size() == 2);
  CHECK(card.launches().back().items == 1);
}

TEST_CASE_FIXTURE(FakeMachine, "a late ticket cannot abandon the next user of its slot") {
  Squarer squarer{gpu, {.max_in_flight = 1}};
  std::atomic<int> done{0};
  std::vector<Ticket> old;
  for (int round = 0; round < 300; ++round) {
    REQUIRE(eventually([&] {
      const auto ticket = squarer.submit(1U, [&](auto) { ++done; });
      for (const Ticket& ended : old) REQUIRE(ended.abandon() == Abandoned::already_over);
      if (ticket) old.push_back(*ticket);
      return static_cast<bool>(ticket);
    }));
    REQUIRE(eventually([&] { return done == round + 1; }));
  }
  CHECK(Ticket{}.abandon() == Abandoned::already_over);
}

TEST_CASE_FIXTURE(FakeMachine, "abandoning waits for a callback that has begun") {
  Squarer squarer{gpu};
  std::atomic<bool> begun{false};
  bool finished = false;
  const auto ticket = squarer.submit(1U, [&](auto) {
    begun = true;
    std::this_thread::sleep_for(std::chrono::milliseconds{20});
    finished = true;
  });
  REQUIRE(eventually([&] { return begun.load(); }));
  CHECK(ticket->abandon() == Abandoned::already_over);
  CHECK(finished);
}

TEST_CASE_FIXTURE(FakeMachine, "a callback may abandon itself, and others in its queue") {
  Squarer squarer{gpu, {.streams = 1}};
  int calls = 0;
  std::vector<Ticket> tickets;
  {
    CompletionQueue queue;
    const auto abandon_all = [&](auto) {
      ++calls;
      for (const Ticket& ticket : tickets) ticket.abandon();
    };
    for (u32 i = 0; i < 5; ++i) tickets.push_back(*squarer.submit(i, queue, abandon_all));
  }
  CHECK(calls == 1);
}

TEST_CASE_FIXTURE(FakeMachine, "two running callbacks may abandon each other") {
  Squarer squarer{gpu};
  std::array<Ticket, 2> tickets;
  std::barrier both_running{2};
  std::atomic<int> too_late{0};
  const auto abandon = [&](std::size_t other) {
    return [&, other](auto) {
      both_running.arrive_and_wait();
      too_late += tickets.at(other).abandon() == Abandoned::in_time ? 0 : 1;
    };
  };
  {
    CompletionQueue queue;
    tickets[0] = *squarer.submit(1U, queue, abandon(1));
    REQUIRE(readable(queue.fd(), 60000));
    tickets[1] = *squarer.submit(2U, abandon(0));
  }
  squarer.close();
  CHECK(too_late == 2);
}

TEST_CASE_FIXTURE(FakeMachine,
                  "a dispatcher may be destroyed as soon as its coroutine has finished") {
  for (int round = 0; round < 100; ++round) {
    auto squarer = std::make_unique<Squarer>(gpu, Options{.max_batch = 1});
    std::atomic<Status> status{Status::pending};
    const std::jthread suspender{
        [&, dispatcher = squarer.get()] { await_on_worker(*dispatcher, status); }};
    while (status == Status::pending) std::this_thread::yield();
    squarer.reset();
    REQUIRE(status.load() == Status::ok);
  }
}

TEST_CASE_FIXTURE(FakeMachine, "a dispatcher that is closed before its first use stays closed") {
  Squarer squarer{gpu};
  squarer.close();
  CHECK(squarer.call(1U).status() == Status::shut_down);
  CHECK(card.live_resources() == 0);
}

TEST_CASE_FIXTURE(FakeMachine, "a close that races with the first use leaves nothing open") {
  for (int round = 0; round < 200; ++round) {
    Squarer squarer{gpu};
    std::atomic<bool> started{false};
    std::jthread first_user{[&] {
      started = true;
      const Status status = squarer.call(1U).status();
      CHECK((status == Status::ok || status == Status::shut_down));
    }};
    while (!started) std::this_thread::yield();
    squarer.close();
    CHECK(squarer.call(2U).status() == Status::shut_down);
    first_user.join();
    REQUIRE(card.live_resources() == 0);
  }
}

TEST_CASE_FIXTURE(Stalled, "close waits for a callback that a racing submitter is running") {
  std::latch admitted{1};
  std::latch refusing{1};
  std::latch in_callback{1};
  std::latch may_return{1};
  REQUIRE(squarer->submit(2U, [&](auto) {
    in_callback.count_down();
    may_return.wait();
  }));

  // Its conversion holds a submitter between its admission and the queue.
  struct SlowRequest {
    std::latch* begun;
    std::latch* go_on;
    operator u32() const {  // NOLINT(google-explicit-constructor): submit assigns it
      begun->count_down();
      go_on->wait();
      return 3;
    }
  };
  const std::jthread racer{[&] {
    CHECK(squarer->call(SlowRequest{&admitted, &refusing}).status() == Status::shut_down);
  }};
  admitted.wait();
  std::atomic<bool> closed{false};
  const std::jthread closer{[&] {
    squarer->close();
    closed = true;
  }};
  CHECK(eventually([&] { return squarer->run({}, {}, {}) == Status::shut_down; }));
  refusing.count_down();
  in_callback.wait();

  card.hold(false);
  CHECK(eventually([&] { return card.live_resources() == 0; }));
  std::this_thread::sleep_for(std::chrono::milliseconds{20});
  CHECK_FALSE(closed.load());
  may_return.count_down();
}

TEST_CASE_FIXTURE(Stalled, "destroying a suspended coroutine abandons its request") {
  Status status = Status::pending;
  {
    CompletionQueue queue;
    await_once(*squarer, queue, status).handle.destroy();
    card.hold(false);
  }
  CHECK(status == Status::pending);
}

TEST_CASE_FIXTURE(Stalled, "a full queue says so at once, to that thread alone") {
  std::atomic<Status> second{Status::pending};
  std::atomic<Status> refused{Status::pending};
  CHECK(squarer->submit(2U, note(second)));
  CHECK(squarer->submit(3U, [](auto) {}));
  CHECK(squarer->submit(4U, note(refused)).status() == Status::queue_full);
  CHECK(squarer->call(5U).status() == Status::queue_full);
  CompletionQueue queue;
  Status awaited = Status::pending;
  await_once(*squarer, queue, awaited);
  CHECK(awaited == Status::queue_full);
  std::thread{[&] { CHECK(squarer->submit(6U, [](auto) {})); }}.join();

  card.hold(false);
  CHECK(eventually([&] { return squarer->call(7U).status() == Status::ok; }));
  CHECK(second.load() == Status::ok);
  CHECK(refused.load() == Status::pending);
}

TEST_CASE_FIXTURE(FakeMachine,
                  "a failed batch fails all its items with zeroed outputs, and passes") {
  Squarer squarer{gpu};
  for (const auto fault : {FakeCard::Fault::batch_fails, FakeCard::Fault::does_nothing}) {
    card.set_fault(fault);
    std::vector<u64> responses{7, 7, 7};
    std::vector<Status> statuses(3);
    CHECK(squarer.run(std::vector<u32>{1, 2, 3}, responses, statuses) == Status::device_error);
    CHECK(statuses == std::vector(3, Status::device_error));
    CHECK(responses == std::vector<u64>(3));

    card.set_fault(FakeCard::Fault::none);
    CHECK(*squarer.call(4U) == 17);
  }
  CHECK(gpu.last_error() == "the fake batch failed");
}

TEST_CASE_FIXTURE(Stalled, "closing finishes launched work, and turns away the rest") {
  std::atomic<Status> queued{Status::pending};
  REQUIRE(squarer->submit(2U, note(queued)));
  std::jthread spanning{[&] { CHECK(run_all(*squarer, {1, 2}).overall == Status::shut_down); }};
  std::jthread closer{[&] { squarer->close(); }};
  REQUIRE(
      eventually([&] { return squarer->submit(3U, [](auto) {}).status() == Status::shut_down; }));
  card.hold(false);
  closer.join();
  spanning.join();
  CHECK(first.load() == Status::ok);
  CHECK(queued.load() == Status::shut_down);
  CHECK(card.live_resources() == 0);
}

TEST_CASE_FIXTURE(FakeMachine, "every accepted request ends exactly once, whenever close comes") {
  for (int round = 0; round < 30; ++round) {
    std::atomic<int> accepted{0};
    std::atomic<int> ended{0};
    Squarer squarer{gpu, {.max_batch = 16, .max_in_flight = 64, .workers = 2}};
    const auto submit_until_closed = [&] {
      for (Status status = Status::ok; status != Status::shut_down; std::this_thread::yield()) {
        status = squarer.submit(1U, [&](auto) { ++ended; }).status();
        if (status == Status::ok) ++accepted;
      }
    };
    {
      const std::jthread one{submit_until_closed};
      const std::jthread two{submit_until_closed};
      CHECK(eventually([&] { return accepted > 10 * round; }));
      squarer.close();
    }
    REQUIRE(ended == accepted.load());
  }
}

TEST_CASE_FIXTURE(FakeMachine, "completions outlive their dispatcher in a queue") {
  CompletionQueue queue;
  int ended = 0;
  {
    Squarer squarer{gpu};
    for (u32 i = 0; i < 10; ++i) REQUIRE(squarer.submit(i, queue, [&](auto) { ++ended; }));
  }
  CHECK(ended == 0);
  CHECK(queue.drain() == 10);
  CHECK(ended == 10);
}

TEST_CASE("destroying a dispatcher or a queue from its own callback aborts" *
          doctest::test_suite("fork")) {
  for (const bool of_queue : {false, true}) {
    const int status = in_child([&] {
      static_cast<void>(std::signal(SIGABRT, SIG_DFL));
      FakeMachine machine;
      auto squarer = std::make_unique<Squarer>(machine.gpu);
      auto queue = std::make_unique<CompletionQueue>();
      if (of_queue) {
        static_cast<void>(squarer->submit(1U, *queue, [&](auto) { queue.reset(); }));
      } else {
        static_cast<void>(squarer->submit(1U, [&](auto) { squarer.reset(); }));
      }
      return eventually([&] { return queue->drain() != 0; });
    });
    CHECK((WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT));
  }
}

}  // namespace
}  // namespace gbp::test
