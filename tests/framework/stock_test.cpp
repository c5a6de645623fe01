// The offline and hybrid strategies.

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <functional>
#include <mutex>
#include <set>
#include <thread>

#include "fake_runtime.hpp"
#include "gbp/host.hpp"
#include "operations.hpp"
#include "testing.hpp"

namespace gbp::test {
namespace {

using Tokens = Dispatcher<Token, FakeGpu>;

TEST_CASE_FIXTURE(FakeMachine, "stock starts with the first request, and refills from half") {
  Tokens tokens{gpu, {.max_batch = 40, .stock = 100}};
  CHECK(tokens.stock_level() == 0);
  CHECK(tokens.from_stock().status() == Status::out_of_stock);
  REQUIRE(eventually([&] { return tokens.stock_level() == 100; }));

  const std::size_t launches = card.launches().size();
  for (int i = 0; i < 49; ++i) REQUIRE(tokens.call());
  CHECK(tokens.stock_level() == 51);
  CHECK(card.launches().size() == launches);
  REQUIRE(tokens.call());
  CHECK(eventually([&] { return tokens.stock_level() == 100; }));

  tokens.close();
  CHECK(tokens.stock_level() == 0);
  CHECK(tokens.from_stock().status() == Status::shut_down);
}

TEST_CASE_FIXTURE(FakeMachine,
                  "a large stock fills on demand, and one thread can empty all of it") {
  constexpr u32 stock = 20001;  // several stores of unequal size, and several batches
  Tokens tokens{gpu, {.workers = 3, .stock = stock}};
  REQUIRE(tokens.restock() == Status::ok);
  REQUIRE(eventually([&] { return tokens.stock_level() == stock; }));

  card.hold(true);
  std::set<Token::Response> seen;
  while (const auto token = tokens.from_stock()) seen.insert(*token);
  CHECK(seen.size() == stock);
  card.hold(false);
  CHECK(eventually([&] { return tokens.stock_level() > stock / 2; }));
  tokens.close();
  CHECK(tokens.restock() == Status::shut_down);
}

TEST_CASE_FIXTURE(FakeMachine,
                  "a refill that workers share survives failures, and repeats nothing") {
  constexpr u32 stock = 16384;
  Tokens tokens{gpu, {.max_batch = 1024, .workers = 3, .stock = stock}};
  std::set<Token::Response> seen{Token::Response{}};
  std::size_t taken = 0;
  for (const std::size_t nth : {3U, 11U, 20U, 37U}) {
    REQUIRE(eventually(
        [&] { return tokens.restock() == Status::ok && tokens.stock_level() == stock; }));
    card.fail_call(nth);
    while (card.failure_is_still_due()) {
      const auto token = tokens.from_stock();
      if (!token) continue;
      seen.insert(*token);
      ++taken;
    }
  }
  CHECK(
      eventually([&] { return tokens.restock() == Status::ok && tokens.stock_level() == stock; }));
  CHECK(seen.size() == taken + 1);
}

TEST_CASE_FIXTURE(FakeMachine, "no token comes twice, by any call on any thread") {
  for (const u32 stock : {0U, 1U, 64U, 1024U}) {
    Tokens tokens{gpu, {.max_batch = 32, .workers = 2, .stock = stock}};
    std::mutex mutex;
    std::set<Token::Response> seen{Token::Response{}};
    const auto keep = [&](const Token::Response& token) {
      const std::lock_guard lock{mutex};
      seen.insert(token);
    };
    const auto take = [&] {
      CompletionQueue queue;
      for (int i = 0; i < 200; ++i) {
        keep(*tokens.call());
        CHECK(tokens.submit({}, queue, [&](auto token) { keep(*token); }));
      }
      for (const auto& token : run_all(tokens, std::vector<Nothing>(100)).responses) keep(token);
    };
    {
      const std::array threads{std::jthread{take}, std::jthread{take}, std::jthread{take}};
    }
    CHECK(seen.size() == 1 + 3 * 500);
  }
}

TEST_CASE_FIXTURE(FakeMachine, "a hybrid operation finishes from stock on the caller's thread") {
  Dispatcher<Stamp, FakeGpu> stamps{gpu, {.stock = 32}};
  const auto before_stock = stamps.call(5U);
  CHECK(before_stock->request == 5);
  REQUIRE(eventually([&] { return stamps.stock_level() == 32; }));

  card.hold(true);
  Result<Stamp::Response> stamped = Status::pending;
  CHECK(stamps.submit(6U, [&](auto result) { stamped = result; }));
  CHECK(stamped->request == 6);
  CHECK(stamped->token != before_stock->token);
  CHECK(stamps.call(SquareKernel::poison).status() == Status::invalid_input);
  CHECK(stamps.from_stock(SquareKernel::poison).status() == Status::invalid_input);
  CHECK(stamps.stock_level() == 29);  // a part is used up even by a request that fails
  card.hold(false);
}

TEST_CASE_FIXTURE(FakeMachine, "a callback that submits again does not recurse through the stock") {
  Tokens tokens{gpu, {.stock = 1000}};
  REQUIRE(tokens.call());
  REQUIRE(eventually([&] { return tokens.stock_level() == 1000; }));
  std::atomic<int> left{50};
  std::atomic<bool> nested{false};
  std::function<void(const Result<Token::Response>&)> again = [&](const auto&) {
    static thread_local bool inside = false;
    if (std::exchange(inside, true)) nested = true;
    if (--left > 0) static_cast<void>(tokens.submit({}, std::ref(again)));
    inside = false;
  };
  REQUIRE(tokens.submit({}, std::ref(again)));
  CHECK(eventually([&] { return left == 0; }));
  tokens.close();
  CHECK_FALSE(nested);
}

struct Parity {
  using In = Draw;
  using Out = u32;
  static Status run(const In& draw, Out& out) {
    out = draw.index % 2;
    return Status::ok;
  }
};
struct Coin : Token {
  using Kernel = Parity;
  using Response = u32;
};

TEST_CASE_FIXTURE(FakeMachine, "a precomputed zero is a result like any other") {
  Dispatcher<Coin, FakeGpu> coin{gpu, {.stock = 100}};
  REQUIRE(coin.restock() == Status::ok);
  REQUIRE(eventually([&] { return coin.stock_level() == 100; }));
  card.hold(true);
  std::array<int, 2> sides{};
  while (const auto side = coin.from_stock()) ++sides.at(*side);
  CHECK(sides == std::array{50, 50});
  card.hold(false);
}

// Gives the batch's seed away, inverted, so that the test itself holds no copy.
struct InvertedSeed {
  using In = Draw;
  using Out = Seed;
  static Status run(const In& draw, Out& out) {
    std::ranges::transform(draw.seed, out.begin(), std::bit_not<std::uint8_t>{});
    return Status::ok;
  }
};
struct Telltale : Token {
  using Kernel = InvertedSeed;
  using Response = Seed;
};

TEST_CASE("neither a seed nor a result stays on the worker's stack") {
  Host host{{.threads = 1}};
  Dispatcher<Telltale, Host> telltale{host, {.stock = 0}};
  Seed inverted{};
  std::atomic<const void*> frame{nullptr};
  REQUIRE(telltale.submit({}, [&](const auto& result) {
    inverted = *result;
    frame = __builtin_frame_address(0);
  }));
  REQUIRE(eventually([&] { return frame != nullptr; }));
  telltale.close();

  constexpr off_t below = 24L * 1024;
  std::vector<std::uint8_t> stack(below + 2048);
  const detail::Descriptor memory{::open("/proc/self/mem", O_RDONLY)};
  REQUIRE(::pread(memory.get(), stack.data(), stack.size(),
                  reinterpret_cast<off_t>(frame.load()) - below) == stack.size());
  const auto half = std::span{inverted}.first(16);
  CHECK(std::ranges::search(stack, half).empty());
  CHECK(std::ranges::search(stack, half, {}, std::bit_not<std::uint8_t>{}).empty());
}

TEST_CASE_FIXTURE(FakeMachine, "a failed refill stocks nothing, and the next request tries again") {
  Tokens tokens{gpu, {.stock = 16}};
  card.set_fault(FakeCard::Fault::batch_fails);
  CHECK(tokens.call().status() == Status::device_error);
  CHECK(tokens.stock_level() == 0);
  CHECK(tokens.health() == Status::device_error);

  card.set_fault(FakeCard::Fault::none);
  CHECK(eventually([&] { return static_cast<bool>(tokens.from_stock()); }));
}

}  // namespace
}  // namespace gbp::test
