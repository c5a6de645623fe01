// The ways of calling a dispatcher.

#include <array>
#include <atomic>
#include <fstream>
#include <memory>
#include <numeric>
#include <thread>
#include <vector>

#include "coroutine.hpp"
#include "fake_runtime.hpp"
#include "operations.hpp"
#include "testing.hpp"

namespace gbp::test {
namespace {

using Squarer = Dispatcher<Square, FakeGpu>;

Detached sum_squares(Squarer& squarer, CompletionQueue* queue, std::atomic<u64>& total) {
  u64 sum = 0;
  for (u32 i = 1; i <= 20; ++i) {
    if (queue != nullptr) {
      sum += *co_await squarer.async(i, *queue);
    } else {
      sum += *co_await squarer.async(i);
    }
  }
  total = sum;
}

TEST_CASE_FIXTURE(FakeMachine, "an unused dispatcher costs nothing") {
  const Squarer squarer{gpu};
  CHECK(squarer.health() == Status::pending);
  CHECK(card.live_resources() == 0);
}

TEST_CASE_FIXTURE(FakeMachine, "options that cannot work are refused") {
  CHECK_THROWS_AS(Squarer(gpu, {.max_batch = 0}), std::invalid_argument);
  CHECK_THROWS_AS(Squarer(gpu, {.max_in_flight = 0}), std::invalid_argument);
  CHECK_THROWS_AS(Squarer(gpu, {.streams = 0}), std::invalid_argument);
  CHECK_THROWS_AS(Squarer(gpu, {.workers = 17}), std::invalid_argument);
}

TEST_CASE_FIXTURE(FakeMachine, "a blocking call gives a value or a status") {
  Squarer squarer{gpu, {.max_in_flight = 1}};
  for (u32 i = 0; i < 200; ++i) REQUIRE(*squarer.call(i) == square_of(i));
  CHECK(squarer.call(SquareKernel::poison).status() == Status::invalid_input);
  CHECK(squarer.health() == Status::ok);
}

TEST_CASE_FIXTURE(FakeMachine, "callbacks may be large or move-only, and are destroyed") {
  const auto witness = std::make_shared<int>();
  std::atomic<u64> sum{0};
  {
    Squarer squarer{gpu};
    const std::array<u64, 32> ballast{100};
    CHECK(
        squarer.submit(3U, [&sum, ballast, witness](auto result) { sum += *result + ballast[0]; }));
    CHECK(squarer.submit(
        4U, [&sum, own = std::make_unique<u64>(1000)](auto result) { sum += *result + *own; }));
    CHECK(eventually([&] { return sum == 1127; }));
  }
  CHECK(witness.use_count() == 1);
}

TEST_CASE_FIXTURE(FakeMachine, "a coroutine resumes on a worker, or on its event loop") {
  Squarer squarer{gpu};
  std::atomic<u64> total{0};
  sum_squares(squarer, nullptr, total);
  CHECK(eventually([&] { return total == 2890; }));

  total = 0;
  CompletionQueue queue;
  sum_squares(squarer, &queue, total);
  std::size_t completions = 0;
  while (total == 0 && readable(queue.fd(), 60000)) completions += queue.drain();
  CHECK(total == 2890);
  CHECK(completions == 20);
}

TEST_CASE_FIXTURE(FakeMachine, "one descriptor collects the completions of several dispatchers") {
  Squarer squarer{gpu};
  Dispatcher<Token, FakeGpu> tokens{gpu, {.stock = 16}};
  CompletionQueue queue;
  CHECK_FALSE(readable(queue.fd(), 0));
  CHECK(queue.drain() == 0);

  int right = 0;
  const auto here = [loop = std::this_thread::get_id()] {
    return std::this_thread::get_id() == loop;
  };
  for (u32 i = 0; i < 100; ++i) {
    REQUIRE(squarer.submit(
        i, queue, [&, i](auto result) { right += here() && *result == square_of(i) ? 1 : 0; }));
    REQUIRE(tokens.submit({}, queue, [&](auto result) { right += here() && result ? 1 : 0; }));
  }
  CHECK(right == 0);
  for (std::size_t ended = 0; ended < 200; ended += queue.drain())
    REQUIRE(readable(queue.fd(), 60000));
  CHECK(right == 200);
  CHECK_FALSE(readable(queue.fd(), 0));
}

TEST_CASE_FIXTURE(FakeMachine, "a whole-span call checks its spans, and fails a bad item alone") {
  Squarer squarer{gpu, {.max_batch = 4}};
  const auto answers = run_all(squarer, {1, 2, 3, 4, 5, SquareKernel::poison, 7});
  CHECK(answers.overall == Status::invalid_input);
  CHECK(answers.responses == std::vector<u64>{2, 5, 10, 17, 26, 0, 50});
  CHECK(answers.statuses[6] == Status::ok);
  CHECK(run_all(squarer, {}).overall == Status::ok);

  std::array<u64, 2> responses{9, 9};
  std::array<Status, 2> statuses{Status::ok, Status::ok};
  CHECK(squarer.run(std::array{1U}, responses, statuses) == Status::invalid_input);
  CHECK(responses == std::array<u64, 2>{});
  CHECK(statuses[0] == Status::invalid_input);
}

TEST_CASE_FIXTURE(FakeMachine, "what arrives during a batch forms the next") {
  Squarer squarer{gpu, {.streams = 1, .workers = 1}};
  std::atomic<int> done{0};
  card.hold(true);
  REQUIRE(squarer.submit(0U, [&](auto) { ++done; }));
  REQUIRE(eventually([&] { return card.launches().size() == 1; }));
  for (u32 i = 0; i < 50; ++i) REQUIRE(squarer.submit(i, [&](auto) { ++done; }));
  card.hold(false);
  REQUIRE(eventually([&] { return done == 51; }));
  REQUIRE(card.launches().size() == 2);
  CHECK(card.launches()[1].items == 50);
}

TEST_CASE_FIXTURE(FakeMachine,
                  "a blocking call from a worker is refused rather than left to hang") {
  Squarer squarer{gpu};
  std::atomic<Status> called{Status::pending};
  std::atomic<Status> ran{Status::pending};
  REQUIRE(squarer.submit(1U, [&](auto) {
    called = squarer.call(2U).status();
    ran = run_all(squarer, {3}).overall;
  }));
  REQUIRE(eventually([&] { return ran != Status::pending; }));
  CHECK(called.load() == Status::would_deadlock);
  CHECK(ran.load() == Status::would_deadlock);
}

TEST_CASE_FIXTURE(FakeMachine,
                  "every kind of call at once, from many threads, on several workers") {
  constexpr u32 each = 4000;
  Squarer squarer{gpu, {.max_batch = 64, .max_in_flight = 500, .streams = 3, .workers = 3}};
  std::atomic<u32> right{0};
  const auto by_callback = [&] {
    for (u32 i = each; i < 2 * each;) {
      const auto count = [&right, i](auto result) { right += *result == square_of(i) ? 1 : 0; };
      if (squarer.submit(i, count)) {
        ++i;
      } else {
        std::this_thread::yield();
      }
    }
  };
  const auto by_span = [&] {
    std::vector<u32> requests(each);
    std::iota(requests.begin(), requests.end(), each);
    const auto answers = run_all(squarer, requests);
    for (u32 i = 0; i < each; ++i) right += answers.responses[i] == square_of(each + i) ? 1 : 0;
  };
  {
    const std::array threads{std::jthread{by_callback}, std::jthread{by_callback},
                             std::jthread{by_span}, std::jthread{by_span}};
    for (u32 i = 0; i < 100; ++i) right += *squarer.call(i) == square_of(i) ? 1 : 0;
  }
  CHECK(eventually([&] { return right == 4 * each + 100; }));
}

TEST_CASE_FIXTURE(FakeMachine, "an idle worker sleeps until it is woken") {
  Squarer squarer{gpu};
  std::atomic<pid_t> worker{0};
  REQUIRE(squarer.submit(1U, [&](auto) { worker = ::gettid(); }));
  REQUIRE(eventually([&] { return worker != 0; }));
  const auto state_and_switches = [&] {
    std::ifstream status{"/proc/self/task/" + std::to_string(worker) + "/status"};
    std::string found;
    for (std::string line; std::getline(status, line);) {
      if (line.starts_with("State:") || line.find("ctxt_switches") != std::string::npos)
        found += line;
    }
    return found;
  };
  CHECK(eventually([&] {
    const std::string before = state_and_switches();
    std::this_thread::sleep_for(std::chrono::milliseconds{100});
    return before.find("sleeping") != std::string::npos && before == state_and_switches();
  }));
}

TEST_CASE_FIXTURE(FakeMachine, "a worker does not inherit a pinned caller's one core") {
  Squarer squarer{gpu};
  const unsigned cores = detail::usable_cores();
  std::atomic<int> workers_cores{0};
  std::thread{[&] {
    cpu_set_t one{};
    CPU_SET(static_cast<unsigned>(::sched_getcpu()), &one);
    CHECK(::sched_setaffinity(0, sizeof one, &one) == 0);
    CHECK(squarer.submit(1U, [&](auto) {
      cpu_set_t allowed{};
      ::sched_getaffinity(0, sizeof allowed, &allowed);
      workers_cores = CPU_COUNT(&allowed);
    }));
  }}.join();
  REQUIRE(eventually([&] { return workers_cores != 0; }));
  CHECK(workers_cores == static_cast<int>(cores));
}

TEST_CASE("a thread that ends gives its ring to the next") {
  detail::SubmissionQueues queues{detail::pooled_type<detail::SlotFor<Square>>, 8};
  const auto producer_of_a_new_thread = [&] {
    const void* producer = nullptr;
    std::thread{[&] { producer = &queues.producer(); }}.join();
    return producer;
  };
  const void* mine = &queues.producer();
  const void* first = producer_of_a_new_thread();
  CHECK(first != mine);
  CHECK(producer_of_a_new_thread() == first);
  CHECK(&queues.producer() == mine);
}

}  // namespace
}  // namespace gbp::test
