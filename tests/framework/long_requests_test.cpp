// An operation's `screen`, `arena_bytes` and `is_long`.

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "coroutine.hpp"
#include "fake_runtime.hpp"
#include "gbp/host.hpp"
#include "operations.hpp"
#include "testing.hpp"

namespace gbp::test {
namespace {
namespace of_long_requests {

using namespace std::chrono_literals;

struct Sized : Reverse {
  static constexpr std::uint32_t arena_bytes = 128;
  static constexpr std::uint32_t long_arena_bytes = 1024;

  static Status screen(const Request& request) noexcept {
    return request.size() > long_arena_bytes ? Status::too_large : Status::ok;
  }
  static bool is_long(const Request& request) noexcept { return request.size() > 64; }
};

Sized::Request message_of(std::size_t size) {
  Sized::Request bytes(size);
  for (std::size_t i = 0; i < size; ++i) bytes[i] = static_cast<std::uint8_t>(i * 7 + size);
  return bytes;
}

bool is_reversed(const Sized::Response& response, std::size_t size) {
  const auto bytes = message_of(size);
  return response.bytes == Sized::Request(bytes.rbegin(), bytes.rend());
}

bool reverses(auto& dispatcher, std::size_t size) {
  const auto response = dispatcher.call(message_of(size));
  return response && is_reversed(*response, size);
}

struct Sorting : FakeMachine {
  using Reverser = Dispatcher<Sized, FakeGpu>;

  // Leaves a long request on the card, until hold_confined(false).
  Ticket hold_one(Reverser& reverser) {
    REQUIRE(reverses(reverser, 100));
    card.hold_confined(true);
    const std::size_t before = card.launches().size();
    const auto ticket = reverser.submit(message_of(1000), [this](const auto& result) {
      ++endings;
      held = result && !is_reversed(*result, 1000) ? Status::wrong_result : result.status();
    });
    REQUIRE(eventually([&] { return card.launches().size() > before; }));
    return *ticket;
  }

  std::atomic<int> endings{0};
  std::atomic<Status> held{Status::pending};
};

TEST_CASE_FIXTURE(Sorting, "a screened request is refused before anything is opened") {
  Reverser reverser{gpu};
  const auto huge = message_of(1025);
  CHECK(reverser.call(huge).status() == Status::too_large);
  CHECK(reverser.submit(huge, [&](auto) { ++endings; }).status() == Status::too_large);
  CHECK(run_all(reverser, {huge, huge}).statuses == std::vector(2, Status::too_large));
  [](Reverser& on, Sized::Request request, std::atomic<Status>& status) -> Detached {
    status = (co_await on.async(request)).status();
  }(reverser, huge, held);
  CHECK(held == Status::too_large);
  CHECK(card.live_resources() == 0);
  CHECK(endings == 0);
}

struct Narrow : Reverse {
  static constexpr std::uint32_t arena_bytes = 32;
};

TEST_CASE_FIXTURE(Sorting, "an operation's arena is the default, and the options' comes first") {
  Dispatcher<Narrow, FakeGpu> narrow{gpu};
  CHECK(reverses(narrow, 32));
  CHECK(narrow.call(message_of(33)).status() == Status::too_large);
  Dispatcher<Narrow, FakeGpu> wider{gpu, {.arena_bytes = 33}};
  CHECK(reverses(wider, 33));
}

TEST_CASE_FIXTURE(Sorting, "a long span is sorted rightly, wherever its odd requests are") {
  for (const bool own_threads : {true, false}) {
    Reverser reverser{gpu, {.arena_bytes = 4096, .own_threads = own_threads}};
    for (const std::size_t odd : {0U, 255U, 256U, 8190U}) {
      CAPTURE(odd);
      std::vector requests(8192, message_of(3));
      requests[odd] = message_of(100);
      requests[odd + 1] = message_of(1025);
      const auto answers = run_all(reverser, requests);
      for (std::size_t i = 0; i < requests.size(); ++i) {
        REQUIRE(answers.statuses[i] == (i == odd + 1 ? Status::too_large : Status::ok));
        REQUIRE(is_reversed(answers.responses[i], i == odd + 1 ? 0 : requests[i].size()));
      }
    }
  }
}

TEST_CASE_FIXTURE(Sorting, "a whole-span call may mix short, long and refused requests") {
  for (const bool own_threads : {true, false}) {
    Reverser reverser{gpu, {.max_batch = 4, .own_threads = own_threads}};
    for (const std::size_t first : {0U, 65U, 1025U}) {
      std::vector<Sized::Request> requests(60);
      for (std::size_t i = 0; i < requests.size(); ++i) {
        requests[i] = message_of((first + i * i * 31) % (i % 3 == 0 ? 1300 : 90));
      }
      std::vector<Sized::Response> responses(requests.size(), {{1}, 1});
      std::vector<Status> statuses(requests.size());
      reverser.run(requests, responses, statuses);
      for (std::size_t i = 0; i < requests.size(); ++i) {
        const std::size_t size = requests[i].size();
        CAPTURE(size);
        const Status usual = size == Sized::unlucky_length ? Status::invalid_input : Status::ok;
        CHECK(statuses[i] == (size > 1024 ? Status::too_large : usual));
        CHECK(is_reversed(responses[i], statuses[i] == Status::ok ? size : 0));
      }
    }
  }
}

TEST_CASE_FIXTURE(Sorting, "a refused request keeps its status when the back end does not open") {
  card.set_fault(FakeCard::Fault::absent);
  Reverser reverser{gpu};
  for (const std::size_t count : {3U, 8192U}) {
    std::vector requests(count, message_of(3));
    std::vector expected(count, Status::no_device);
    requests[count - 2] = message_of(1025);
    expected[count - 2] = Status::too_large;
    requests[count - 1] = message_of(100);
    CHECK(run_all(reverser, requests).statuses == expected);
  }
}

// Its `screen` refuses a 1, and its `pack` a 2, both with a Status{}. A 3 is long.
struct Careless : Online<SquareKernel> {
  static constexpr std::uint32_t long_arena_bytes = 1;
  using Response = u32;
  static Status screen(const u32& request) noexcept { return request == 1 ? Status{} : Status::ok; }
  static bool is_long(const u32& request) noexcept { return request == 3; }
  static Status pack(const u32& request, u32& in, Packer& /*packer*/) {
    in = request;
    return request == 2 ? Status{} : Status::ok;
  }
  static Status unpack(const u64& out, Unpacker /*unpacker*/, const u32& /*request*/,
                       u32& response) {
    response = static_cast<u32>(out);
    return Status::ok;
  }
};

TEST_CASE_FIXTURE(Sorting,
                  "a refusal with `pending` fails alone, in a span that is answered in place") {
  Dispatcher<Careless, FakeGpu> squarer{gpu};
  for (const std::size_t count : {5U, 8192U}) {
    std::vector<u32> numbers(count, 10);
    std::ranges::copy(std::array{1U, 2U, 3U, 4U}, numbers.end() - 4);
    std::vector<Status> statuses(count);
    CHECK(squarer.run(numbers, numbers, statuses) == Status::invalid_input);
    CHECK(std::vector(numbers.end() - 5, numbers.end()) == std::vector<u32>{101, 0, 0, 10, 17});
    CHECK(std::ranges::count(statuses, Status::invalid_input) == 2);
    CHECK(std::ranges::count(statuses, Status::ok) == std::ssize(statuses) - 2);
  }
}

TEST_CASE_FIXTURE(Sorting, "short requests pass a long one that the card holds") {
  Reverser reverser{gpu, {.streams = 1, .workers = 1}};
  REQUIRE(reverses(reverser, 64));
  const std::size_t of_one_channel = card.live_resources();
  hold_one(reverser);
  CHECK(card.live_resources() == 2 * of_one_channel);
  for (std::size_t size = 20; size <= 64; ++size) CHECK(reverses(reverser, size));
  CHECK(endings == 0);
  card.hold_confined(false);
  reverser.close();
  CHECK(endings == 1);
  CHECK(held == Status::ok);
  CHECK(reverser.call(message_of(100)).status() == Status::shut_down);
}

// An item of one waits to be let go.
struct Gated {
  struct Kernel {
    using In = u32;
    using Out = u32;
    static inline std::atomic<bool> has_begun{false};
    static inline std::atomic<bool> may_end{false};

    static Status run(const In& in, Out& out) {
      if (in == 1) {
        has_begun = true;
        may_end.wait(false);
      }
      out = in + 1;
      return Status::ok;
    }
  };
  static constexpr Dependency dependency = Dependency::full;
  static constexpr std::uint32_t long_arena_bytes = 1;
  using Request = u32;
  using Response = u32;
  static bool is_long(const Request& request) noexcept { return request == 1; }
};

struct SlowSquare : Square {
  static constexpr Priority priority = Priority::confined;
};

TEST_CASE("short requests pass a long one that keeps a thread of the host back end") {
  Host host{{.threads = 1}};
  Dispatcher<Gated, Host> gated{host, {.workers = 1}};
  const std::jthread caller{[&] { CHECK(*gated.call(1U) == 2); }};
  CHECK(eventually([] { return Gated::Kernel::has_begun.load(); }));
  std::atomic<u32> answer{0};
  CHECK(gated.submit(5U, [&](const Result<u32>& result) { answer = *result; }));
  CHECK(eventually([&] { return answer == 6; }));
  Dispatcher<SlowSquare, Host> slow{host};
  CHECK(slow.submit(3U, [&](const Result<u64>& result) { answer = static_cast<u32>(*result); }));
  CHECK(eventually([&] { return answer == 10; }));
  Gated::Kernel::may_end = true;
  Gated::Kernel::may_end.notify_all();
  gated.close();
}

TEST_CASE_FIXTURE(Sorting, "a long request can be abandoned, and keeps shut_down from ending") {
  Reverser reverser{gpu};
  CHECK(hold_one(reverser).abandon() == Abandoned::in_time);
  CHECK_FALSE(reverser.shut_down(std::chrono::steady_clock::now()));
  card.hold_confined(false);
  CHECK(reverser.shut_down(detail::never));
  CHECK(endings == 0);
}

TEST_CASE_FIXTURE(Sorting, "a closed dispatcher refuses its first long request too") {
  Reverser reverser{gpu};
  reverser.close();
  CHECK(reverser.call(message_of(100)).status() == Status::shut_down);
  CHECK(run_all(reverser, {message_of(1), message_of(100)}).statuses ==
        std::vector(2, Status::shut_down));
  CHECK(card.live_resources() == 0);
}

struct Listener final : Observer {
  void landed(std::size_t count, std::chrono::nanoseconds /*took*/) noexcept override {
    items += count;
  }
  void judged(Status health) noexcept override {
    const std::lock_guard lock{mutex};
    news.push_back(health);
  }
  std::atomic<std::size_t> items{0};
  std::mutex mutex;
  std::vector<Status> news;
};

TEST_CASE_FIXTURE(Sorting, "a long request keeps the deadline, and its fault is the dispatcher's") {
  Listener listener;
  {
    Reverser reverser{gpu, {.deadline = 400ms, .observer = &listener}};
    hold_one(reverser);
    CHECK(eventually([&] { return held == Status::timed_out; }));
    CHECK(reverses(reverser, 1));
    CHECK(reverser.health() == Status::timed_out);
    card.hold_confined(false);
    CHECK(eventually([&] { return reverser.prepare() == Status::ok; }));
  }
  CHECK(endings == 1);
  CHECK(listener.items == 3);
  CHECK(listener.news == std::vector{Status::ok, Status::timed_out, Status::ok});
}

TEST_CASE_FIXTURE(Sorting, "advance() sees a long request through, and all that callbacks submit") {
  Reverser reverser{gpu, {.own_threads = false}};
  card.hold(true);
  REQUIRE(reverser.submit(message_of(100), [&](auto) {
    CHECK(reverser.submit(message_of(1), [&](const auto& result) { held = result.status(); }));
  }));
  card.hold(false);
  while (reverser.advance() != detail::never) std::this_thread::yield();
  CHECK(held == Status::ok);
}

TEST_CASE_FIXTURE(Sorting, "no worker frees a channel while a long request is on the card") {
  Reverser reverser{gpu};
  hold_one(reverser);
  Dispatcher<Square, FakeGpu> squarer{gpu,
                                      {.max_batch = 4, .streams = 1, .workers = 2, .linger = 1ms}};
  const std::size_t without = card.live_resources();
  REQUIRE(squarer.call(1U));
  const std::size_t with_one = card.live_resources();
  REQUIRE(eventually([&] {  // until a secondary worker has opened one
    return run_all(squarer, std::vector<u32>(256, 3)).overall == Status::ok &&
           card.live_resources() >= 2 * with_one - without;
  }));
  std::this_thread::sleep_for(50ms);
  CHECK(card.live_resources() > with_one);
  card.hold_confined(false);
  CHECK(eventually([&] { return card.live_resources() == with_one; }));
}

struct CompletesAtOnce {
  template <Kernel K>
  Result<std::unique_ptr<Channel>> open(const ChannelOptions& wanted) {
    return {std::make_unique<detail::InlineChannel>(detail::CpuBatch::of<K>(wanted.capacity))};
  }
};

TEST_CASE("advance() is not idle while short and long requests submit each other") {
  CompletesAtOnce backend;
  Dispatcher<Sized, CompletesAtOnce> reverser{backend, {.own_threads = false}};
  int left = 9;
  const std::function<void()> next = [&] {
    CHECK(reverser.submit(message_of(left % 2 == 0 ? 1 : 100), [&](auto) {
      if (--left > 0) next();
    }));
  };
  next();
  while (reverser.advance() != detail::never) std::this_thread::yield();
  CHECK(left == 0);
}

TEST_CASE_FIXTURE(Sorting, "a child serves its own long requests" * doctest::test_suite("fork")) {
  Reverser reverser{gpu};
  hold_one(reverser);
  CHECK(in_child([&] {
          const bool served = reverses(reverser, 500) && reverses(reverser, 5);
          reverser.close();
          return served && endings == 0;
        }) == 0);
  card.hold_confined(false);
  reverser.close();
  CHECK(held == Status::ok);
}

}  // namespace of_long_requests
}  // namespace
}  // namespace gbp::test
