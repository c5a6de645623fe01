// Precomputed secrets do not outlive a minute, and do not reach swap. This program's clocks can be
// moved.

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <atomic>
#include <ctime>
#include <fstream>
#include <latch>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "fake_runtime.hpp"
#include "operations.hpp"
#include "testing.hpp"

namespace gbp::test {
namespace {

// Seconds that are added to the two clocks which the stock reads.
std::atomic<long> wall_shift{0};
std::atomic<long> monotonic_shift{0};
// And to the steady clock, for this thread alone, so that no worker oversleeps.
thread_local long steady_shift = 0;

struct FullStock : FakeMachine {
  FullStock() {
    REQUIRE(tokens.restock() == Status::ok);
    REQUIRE(eventually([&] { return tokens.stock_level() == 2048; }));
  }

  // With the card held, no refill can complete meanwhile.
  Status take_after(long wall_seconds, long monotonic_seconds) {
    wall_shift += wall_seconds;
    monotonic_shift += monotonic_seconds;
    card.hold(true);
    const Status taken = tokens.from_stock().status();
    card.hold(false);
    return taken;
  }

  Dispatcher<Token, FakeGpu> tokens{gpu, {.stock = 2048}};
};

TEST_CASE("stock expires within a minute, whichever way the wall clock jumps") {
  CHECK(FullStock{}.take_after(10, 10) == Status::ok);
  CHECK(FullStock{}.take_after(60, 60) == Status::out_of_stock);
  CHECK(FullStock{}.take_after(7200, 0) == Status::out_of_stock);  // a snapshot is restored
  CHECK(FullStock{}.take_after(-7200, 0) == Status::out_of_stock);
  CHECK(FullStock{}.take_after(0, 60) == Status::out_of_stock);  // the clock is set back to match
}

TEST_CASE_FIXTURE(FullStock, "expired stock is replaced") {
  REQUIRE(take_after(60, 60) == Status::out_of_stock);
  REQUIRE(eventually([&] { return tokens.stock_level() == 2048; }));
  CHECK(tokens.from_stock());
}

TEST_CASE_FIXTURE(FakeMachine, "stock is as old as its seed, however late its batch ends") {
  Dispatcher<Token, FakeGpu> tokens{gpu, {.stock = 16}};
  REQUIRE(eventually([&] { return tokens.prepare() == Status::ok; }));
  card.hold(true);
  const std::size_t launches = card.launches().size();
  REQUIRE(tokens.restock() == Status::ok);
  REQUIRE(eventually([&] { return card.launches().size() > launches; }));
  wall_shift += 7200;
  card.hold(false);
  REQUIRE(eventually([&] { return tokens.stock_level() == 16; }));
  CHECK(tokens.from_stock().status() == Status::out_of_stock);
}

TEST_CASE("a stock that is sized by use grows and shrinks with it") {
  const auto stock = detail::StockOf<u64>::make({.stock = 2048, .least_stock = 128});
  // Empties the stock, as if so long after its last refill, and refills it. Returns its new size.
  const auto size_after = [&](long seconds) {
    stock->clear();
    steady_shift = seconds;
    REQUIRE(stock->begin_round());
    steady_shift = 0;
    std::vector<u64> made(stock->claim(4096), 7);
    stock->add(made.size(), std::as_writable_bytes(std::span{made}), detail::Timestamp::now());
    return stock->size();
  };
  constexpr long at_once = -3600;  // however slowly this test runs
  CHECK(size_after(0) == 128);
  CHECK(size_after(1) == 128);
  CHECK(size_after(at_once) == 256);
  CHECK(size_after(30) == 128);
  CHECK(size_after(30) == 128);
  for (const std::size_t size : {256U, 512U, 1024U, 2048U, 2048U})
    CHECK(size_after(at_once) == size);
  CHECK(size_after(30) == 1024);
}

TEST_CASE("a keystore of the program's own does not expire") {
  Keystore<u64> store{1};
  std::array<u64, 1> entries{7};
  REQUIRE(store.put(entries) == 1);
  wall_shift += 7200;
  CHECK(*store.take() == 7);
}

std::size_t locked_bytes() {
  std::ifstream status{"/proc/self/status"};
  std::string word;
  while (status >> word && word != "VmLck:") {
  }
  std::size_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes << 10;
}

// Root may lock any amount, so the child gives that up.
bool limit_locked_memory(rlim_t bytes) {
  const rlimit limit{bytes, bytes};
  return ::setrlimit(RLIMIT_MEMLOCK, &limit) == 0 && (::geteuid() != 0 || ::setuid(65534) == 0);
}

TEST_CASE("stock is locked in memory, and shrinks to what may be locked") {
  constexpr std::size_t limit = 64 << 10;
  CHECK(in_child([] {
          if (!limit_locked_memory(limit)) return false;
          FakeMachine machine;
          Dispatcher<Token, FakeGpu> tokens{machine.gpu, {.stock = 1U << 16}};
          if (tokens.restock() != Status::ok) return false;
          if (!eventually([&] { return tokens.stock_level() != 0; })) return false;
          const std::size_t held = tokens.stock_level() * sizeof(Token::Response);
          return held > limit / 16 && held <= locked_bytes() && tokens.from_stock();
        }) == 0);
}

// Has that many threads ask at once for the first refill of a stock that cannot all be locked, and
// returns how much memory is then locked.
std::size_t locked_after_race(FakeGpu& gpu, int threads) {
  Dispatcher<Token, FakeGpu> tokens{gpu, {.stock = 1U << 16}};
  std::latch start{threads};
  {
    std::vector<std::jthread> callers(static_cast<std::size_t>(threads));
    for (std::jthread& caller : callers) {
      caller = std::jthread{[&] {
        start.arrive_and_wait();
        static_cast<void>(tokens.restock());
      }};
    }
  }
  return tokens.call() && eventually([&] { return tokens.stock_level() != 0; }) ? locked_bytes()
                                                                                : 0;
}

TEST_CASE("threads that make their first requests at once get as large a stock as one thread") {
  const auto gets_as_much = [] {
    if (!limit_locked_memory(64 << 10)) return false;
    FakeMachine machine;
    const auto locked_by = [&](int threads) {
      // A worker may hold the previous dispatcher's stock for a moment longer.
      return eventually([] { return locked_bytes() == 0; })
                 ? locked_after_race(machine.gpu, threads)
                 : 0;
    };
    const std::size_t alone = locked_by(1);
    for (int round = 0; round < 50; ++round) {
      if (locked_by(8) != alone) return false;
    }
    return alone != 0;
  };
  CHECK(in_child(gets_as_much) == 0);
}

TEST_CASE("the program can lock its part of the limit while keystores are being made") {
  constexpr std::size_t limit = 64 << 10;
  const auto always_can = [] {
    if (!limit_locked_memory(limit)) return false;
    const Keystore<u64> first{1U << 20};
    std::atomic<int> made{0};
    const std::jthread maker{[&] {
      for (; made < 200; ++made) static_cast<void>(Keystore<u64>{1U << 20});
    }};
    const detail::SecretPages own{limit * 3 / 8};
    while (made < 200) {
      if (::mlock(own.data(), own.size()) != 0) return false;
      ::munlock(own.data(), own.size());
    }
    return first.capacity() != 0;
  };
  CHECK(in_child(always_can) == 0);
}

TEST_CASE("a keystore takes up to half of the limit, also after mlockall") {
  const auto capacity_is = [](std::uint32_t expected, rlim_t limit, bool locks_all) {
    return in_child([&] {
             if (!limit_locked_memory(limit) || Keystore<u64>{1}.capacity() != 1) return false;
             if (locks_all && ::mlockall(MCL_FUTURE) != 0) return false;
             return Keystore<u64>{1U << 20}.capacity() == expected;
           }) == 0;
  };
  // An entry takes 24 bytes.
  for (const bool locks_all : {false, true}) {
    CHECK(capacity_is(1024, 64 << 10, locks_all));
    CHECK(capacity_is(256, 16 << 10, locks_all));
  }
}

TEST_CASE("where no memory may be locked, each value is made on demand") {
  CHECK(in_child([] {
          if (!limit_locked_memory(0)) return false;
          FakeMachine machine;
          Dispatcher<Token, FakeGpu> tokens{machine.gpu};
          return tokens.call() && tokens.call() && tokens.stock_level() == 0;
        }) == 0);
}

}  // namespace
}  // namespace gbp::test

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const auto result = static_cast<int>(::syscall(SYS_clock_gettime, clock, time));
  if (clock == CLOCK_REALTIME_COARSE) time->tv_sec += gbp::test::wall_shift;
  if (clock == CLOCK_MONOTONIC_COARSE) time->tv_sec += gbp::test::monotonic_shift;
  if (clock == CLOCK_MONOTONIC) time->tv_sec += gbp::test::steady_shift;
  return result;
}
