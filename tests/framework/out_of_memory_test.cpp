// What cannot report a failure must not allocate, or a shortage of memory would end the program.
// This program's operator new fails on demand.

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <deque>
#include <functional>
#include <new>
#include <optional>

#include "fake_runtime.hpp"
#include "gbp/cards.hpp"
#include "gbp/host.hpp"
#include "gbp/router.hpp"
#include "operations.hpp"
#include "testing.hpp"

namespace gbp::test {
namespace {

std::atomic<bool> all_allocations_fail{false};
thread_local std::size_t allocations_until_failure = 0;  // zero for never
thread_local std::size_t largest_allocation = 0;

void* allocate(std::size_t size, std::size_t alignment) {
  largest_allocation = std::max(largest_allocation, size);
  const bool is_due = allocations_until_failure == 1;
  if (allocations_until_failure != 0) --allocations_until_failure;
  void* const memory = all_allocations_fail || is_due
                           ? nullptr
                           : std::aligned_alloc(alignment, detail::round_up(size + 1, alignment));
  if (memory == nullptr) throw std::bad_alloc{};
  return memory;
}

void without_memory(const auto& body) {
  all_allocations_fail = true;
  body();
  all_allocations_fail = false;
}

// Answers while it launches, with no allocation.
struct Immediate {
  template <class K>
  Result<std::unique_ptr<Channel>> open(const ChannelOptions& wanted) {
    return {std::make_unique<detail::InlineChannel>(detail::CpuBatch::of<K>(wanted.capacity))};
  }
};
using Squarer = Dispatcher<Square, Immediate>;

TEST_CASE("closing ends the queued requests without memory") {
  FakeMachine machine;
  Dispatcher<Square, FakeGpu> squarer{machine.gpu, {.max_batch = 1, .streams = 1, .workers = 1}};
  REQUIRE(squarer.call({1}));
  machine.card.hold(true);
  const std::size_t launches = machine.card.launches().size();
  REQUIRE(squarer.submit({1}, [](auto&&) {}));
  REQUIRE(eventually([&] { return machine.card.launches().size() > launches; }));
  std::atomic<int> refused{0};
  const auto note = [&](auto&& result) { refused += result.status() == Status::shut_down ? 1 : 0; };
  for (int i = 0; i < 200; ++i) REQUIRE(squarer.submit({1}, note));

  without_memory(
      [&] { std::ignore = squarer.shut_down(detail::Clock::now() + std::chrono::seconds{1}); });
  CHECK(refused == 200);
  machine.card.hold(false);
}

TEST_CASE("the workers go on when a dispatcher ends without memory") {
  Immediate backend;
  Squarer staying{backend};
  std::optional<Squarer> leaving{std::in_place, backend};
  REQUIRE(leaving->call({1}));
  REQUIRE(staying.call({1}));
  Result<u64> square = Status::pending;
  without_memory([&] {
    leaving.reset();
    square = staying.call({5});
  });
  CHECK(*square == square_of(5));
}

TEST_CASE("a completion queue takes the answers of a hundred dispatchers without memory") {
  Immediate backend;
  CompletionQueue queue;
  std::deque<Squarer> squarers;
  for (int i = 0; i < 100; ++i) {
    const Options small{.max_batch = 1, .max_in_flight = 1, .streams = 1, .own_threads = false};
    REQUIRE(squarers.emplace_back(backend, small).call({1}));
  }
  int right = 0;
  const auto note = [&](auto&& square) { right += square && *square == square_of(5) ? 1 : 0; };
  without_memory([&] {
    for (Squarer& squarer : squarers) std::ignore = squarer.submit({5}, queue, note);
    squarers.clear();
    queue.drain();
  });
  CHECK(right == 100);
}

TEST_CASE("cards end without memory while one of them is stuck") {
  auto& card = *new std::array<FakeCard, 2>;  // the stuck one's channel is never closed
  std::optional<Cards<FakeGpu>> cards{std::in_place};
  for (FakeCard& one : card) cards->add({}, {&one});
  card[0].hold(true);
  {
    Dispatcher<Square, Cards<FakeGpu>> squarer{*cards,
                                               {.deadline = std::chrono::milliseconds{300}}};
    REQUIRE(squarer.call({3}).status() == Status::timed_out);
    REQUIRE(eventually([&] { return squarer.prepare() == Status::ok && squarer.call({3}); }));
  }
  without_memory([&] { cards.reset(); });
  CHECK(card[0].live_resources() != 0);
  CHECK(card[1].live_resources() == 0);
}

TEST_CASE("a callback submits through its router again without memory") {
  Immediate backend;
  Squarer squarer{backend, {.own_threads = false}};
  Router router{squarer, std::chrono::microseconds{35}};
  REQUIRE(router.submit({1}, [](auto&&) {}));
  int left = 100;
  const std::function<void(const Result<u64>&)> again = [&](const auto&) {
    if (--left > 0) std::ignore = router.submit({1}, std::cref(again));
  };
  without_memory([&] {
    try {
      std::ignore = router.submit({1}, std::cref(again));
    } catch (const std::bad_alloc&) {
      left = -1;
    }
  });
  CHECK(left == 0);
}

TEST_CASE("a dispatcher that fails to start leaves no task with the workers") {
  Immediate backend;
  Squarer neighbour{backend};  // keeps the workers alive
  REQUIRE(neighbour.call({1}));
  const auto workers = detail::WorkerPool::shared(detail::WorkerPool::PoolKind::quick_operations);
  const std::size_t before = workers->attached();
  bool has_failed = true;
  for (std::size_t nth = 1; has_failed; ++nth) {
    {
      Squarer squarer{backend, {.streams = 1, .workers = 1, .deadline = std::chrono::seconds{9}}};
      allocations_until_failure = nth;
      try {
        squarer.prepare();
      } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it is what is asked for
      }
      has_failed = std::exchange(allocations_until_failure, 0) == 0;
    }
    REQUIRE(workers->attached() == before);
  }
}

TEST_CASE("the host back end's memory does not grow with the channels that have closed") {
  Host host{{.threads = 1}};
  const auto reopen = [&](int times) {
    largest_allocation = 0;
    for (int i = 0; i < times; ++i) std::ignore = host.open<SquareKernel>({{1}});
    return largest_allocation;
  };
  reopen(1);
  const std::size_t at_first = reopen(1);
  CHECK(reopen(2000) == at_first);
}

}  // namespace
}  // namespace gbp::test

// Not inlined, or GCC warns that free() is given memory from operator new.
// NOLINTBEGIN(cppcoreguidelines-no-malloc)
void* operator new(std::size_t size) {
  return gbp::test::allocate(size, alignof(std::max_align_t));
}
void* operator new(std::size_t size, std::align_val_t alignment) {
  return gbp::test::allocate(size, static_cast<std::size_t>(alignment));
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept {
  std::free(memory);
}
[[gnu::noinline]] void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept {
  std::free(memory);
}
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/,
                                       std::align_val_t /*alignment*/) noexcept {
  std::free(memory);
}
// NOLINTEND(cppcoreguidelines-no-malloc)
