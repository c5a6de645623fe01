// The device-span call, over the fake runtime.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <numeric>
#include <set>
#include <thread>
#include <tuple>
#include <vector>

#include "card_user.hpp"
#include "fake_runtime.hpp"
#include "operations.hpp"
#include "testing.hpp"

namespace gbp::test {
namespace {
namespace of_device_spans {

using Cubes = Online<StagedKernel>;
using Sums = Online<PartsKernel>;  // with scratch and no table
constexpr u32 sum_for(u32 x) { return 8 * x + 10; }

struct Rig : FakeMachine {
  // Ten items of Sums to a batch.
  Rig() : FakeMachine{{.workspace_bytes = 10 * sizeof(PartsKernel::Scratch)}} {}
  CardUser<FakeRuntime> user{{&card}};
};

// A call of Sums for the numbers from zero, which fails.
struct SumCall {
  SumCall(CardUser<FakeRuntime>& whose, std::size_t count)
      : user{whose}, sums{user.room_for<u32>(count)}, statuses{user.room_for<Status>(count)} {
    std::vector<u32> counting(count);
    std::iota(counting.begin(), counting.end(), 0U);
    numbers = user.put(counting);
  }

  Status run(Dispatcher<Sums, FakeGpu>& adder) const {
    return adder.run(numbers, sums, statuses, {.stream = user.stream()});
  }

  [[nodiscard]] bool is_right() const {
    std::vector<u32> right(sums.size());
    for (u32 i = 1; i < right.size(); ++i) right[i] = sum_for(i);
    std::vector<Status> ends(right.size(), Status::ok);
    ends[0] = Status::invalid_input;
    return user.get(sums) == right && user.get(statuses) == ends;
  }

  CardUser<FakeRuntime>& user;
  DeviceSpan<u32> numbers, sums;
  DeviceSpan<Status> statuses;
};

TEST_CASE_FIXTURE(Rig, "a device-span call is only queued, in batches that fit its workspace") {
  Dispatcher<Sums, FakeGpu> adder{gpu};
  const SumCall call{user, 25};
  REQUIRE(call.run(adder) == Status::ok);
  CHECK(std::ranges::count(std::span{call.statuses.data(), 25}, Status{0xee}) == 25);
  CHECK(call.is_right());
  REQUIRE(card.launches().size() == 3);
  CHECK(card.launches()[1].items == 10);
  CHECK(card.launches()[2].items == 5);
}

TEST_CASE_FIXTURE(Rig, "a device-span call is given its kernel's table") {
  Dispatcher<Cubes, FakeGpu> cuber{gpu};
  const auto sums = user.room_for<u32>(1);
  REQUIRE(cuber.run(user.put<u32>({0x0203}), sums, user.room_for<Status>(1), {user.stream()}) ==
          Status::ok);
  CHECK(user.get(sums).front() == 35);
}

struct ReverseOnDevice : Reverse {
  using DeviceRequest = Kernel::In;
  using DeviceResponse = Kernel::Out;
};

TEST_CASE_FIXTURE(Rig, "a device request's slices lie in the caller's input and output") {
  Dispatcher<ReverseOnDevice, FakeGpu> reverser{gpu};
  const auto output = user.put(std::vector<std::uint8_t>(6, 9));
  REQUIRE(reverser.run(user.put<ReverseKernel::In>({{{1, 3}, {2, 3}}}),
                       user.room_for<ReverseKernel::Out>(1), user.room_for<Status>(1),
                       {user.stream(), user.put<std::uint8_t>({1, 2, 3, 4, 5}), output}) ==
          Status::ok);
  CHECK(user.get(output) == std::vector<std::uint8_t>{9, 9, 4, 3, 2, 9});
}

// Says which arenas hold a slice.
struct BoundsKernel {
  using In = Slice;
  using Out = u32;
  struct Stage {
    static constexpr int lanes = 1;
    static Status run(auto /*group*/, auto item) {
      item.out() = (item.has_input(item.in()) ? 1U : 0U) | (item.has_output(item.in()) ? 2U : 0U);
      return Status::ok;
    }
  };
  using Throughput = Stages<Stage>;
};

TEST_CASE_FIXTURE(Rig, "a kernel can tell whether a slice lies in the caller's bytes") {
  Dispatcher<Online<BoundsKernel>, FakeGpu> bounds{gpu};
  const auto slices = user.put<Slice>({{0, 3}, {3, 0}, {3, 1}, {0, 5}, {6, 0}, {2, ~0U}, {~0U, 2}});
  const auto found = user.room_for<u32>(7);
  REQUIRE(bounds.run(slices, found, user.room_for<Status>(7),
                     {user.stream(), user.room_for<std::uint8_t>(3),
                      user.room_for<std::uint8_t>(5)}) == Status::ok);
  CHECK(user.get(found) == std::vector<u32>{3, 3, 2, 2, 0, 0, 0});
}

TEST_CASE_FIXTURE(Rig, "device spans that cannot work are refused before the card is touched") {
  Dispatcher<Sums, FakeGpu> adder{gpu};
  const SumCall good{user, 8};
  const auto [in, out, ends] = std::tuple{good.numbers, good.sums, good.statuses};
  auto* const in_bytes = reinterpret_cast<std::uint8_t*>(in.data());
  const DeviceCall call{user.stream()};
  for (const Status status : {
           adder.run({in.data(), 7}, out, ends, call),
           adder.run(in, {}, ends, call),
           adder.run(in, out, {ends.data(), 7}, call),
           adder.run({nullptr, 8}, out, ends, call),
           adder.run(in, out, {nullptr, 8}, call),
           adder.run({reinterpret_cast<u32*>(in_bytes + 2), 7}, {out.data(), 7}, {ends.data(), 7},
                     call),
           adder.run(in, in, ends, call),
           adder.run(in, out, {reinterpret_cast<Status*>(out.data() + 6), 8}, call),
           adder.run(in, out, ends, {.stream = call.stream, .input = {nullptr, 1}}),
           adder.run(in, out, ends, {.stream = call.stream, .output = {in_bytes + 31, 1}}),
       }) {
    CHECK(status == Status::invalid_input);
  }
  CHECK(adder.run(in, out, ends, {call.stream, {in_bytes, std::size_t{1} << 32}}) ==
        Status::too_large);
  CHECK(adder.run({}, {}, {}, call) == Status::ok);
  CHECK(card.launches().empty());
}

TEST_CASE_FIXTURE(Rig, "each item of each device-span call has a draw of its own") {
  Dispatcher<Token, FakeGpu> tokens{gpu};
  std::set<Token::Response> distinct{Token::Response{}};
  for (int call = 0; call < 2; ++call) {
    const auto made = user.room_for<Token::Response>(30);
    const auto statuses = user.room_for<Status>(30);
    REQUIRE(tokens.run({}, made, statuses, {user.stream()}) == Status::ok);
    CHECK(user.get(statuses) == std::vector(30, Status::ok));
    for (const auto& token : user.get(made)) distinct.insert(token);
  }
  CHECK(card.launches().size() > 4);
  CHECK(distinct.size() == 61);
}

// Whichever call of the runtime fails, if any.
TEST_CASE("a device-span call leaves neither its seed nor its records behind") {
  std::size_t nth = 0;
  for (bool all_calls_passed = false; !all_calls_passed;) {
    ++nth;
    CAPTURE(nth);
    FakeCard card;
    {
      FakeGpu gpu{{}, {&card}};
      CardUser<FakeRuntime> user{{&card}};
      const auto made = user.room_for<Token::Response>(3);
      const auto statuses = user.room_for<Status>(3);
      Dispatcher<Token, FakeGpu> tokens{gpu};
      card.fail_call(nth);
      const Status queued = tokens.run({}, made, statuses, {user.stream()});
      all_calls_passed = card.failure_is_still_due();
      card.fail_call(0);
      CHECK(queued == (all_calls_passed ? Status::ok : Status::device_error));

      const detail::Stream stream{user.stream()};
      REQUIRE((card.zero(made.data(), 3 * sizeof(Token::Response), stream) &&
               card.zero(statuses.data(), 3, stream)));
      CHECK(card.memory_is_zero());
    }
    CHECK(card.live_resources() == 0);
  }
  CHECK(nth > 12);
}

struct TestedSquare : Square {
  struct SelfTest {
    static void pack(u32& in, Packer& /*packer*/) noexcept { in = 3; }
    static bool check(u64 out, Unpacker /*unpacker*/) noexcept { return out == 10; }
  };
};

TEST_CASE_FIXTURE(Rig, "the known-answer test comes once, before the first device-span call") {
  const auto run = [&](Dispatcher<TestedSquare, FakeGpu>& squarer) {
    return squarer.run(user.put<u32>({4}), user.room_for<u64>(1), user.room_for<Status>(1),
                       {user.stream()});
  };
  Dispatcher<TestedSquare, FakeGpu> sound{gpu};
  CHECK((run(sound) == Status::ok && run(sound) == Status::ok));
  CHECK(card.launches().size() == 2 + 2);

  card.set_fault(FakeCard::Fault::wrong_output);
  Dispatcher<TestedSquare, FakeGpu> unsound{gpu};
  CHECK(run(unsound) == Status::self_test_failed);
  CHECK(card.launches().size() == 2 + 2 + 1);
}

TEST_CASE_FIXTURE(Rig, "a workspace is lent again only when its stream is done with it") {
  Dispatcher<Sums, FakeGpu> adder{gpu, {.streams = 2}};
  const SumCall call{user, 5};
  REQUIRE((call.run(adder) == Status::ok && call.is_right()));
  const std::size_t with_one = card.live_resources();
  card.hold(true);
  REQUIRE(call.run(adder) == Status::ok);
  CHECK(card.live_resources() == with_one);
  REQUIRE(call.run(adder) == Status::ok);
  const std::size_t with_two = card.live_resources();
  CHECK(with_two > with_one);

  std::jthread third{[&] { CHECK(call.run(adder) == Status::ok); }};
  std::this_thread::sleep_for(std::chrono::milliseconds{5});
  CHECK(card.launches().size() == 3);
  card.hold(false);
  third.join();
  CHECK(call.is_right());
  CHECK(card.live_resources() == with_two);
}

TEST_CASE_FIXTURE(FakeMachine, "a workspace that is too small makes way for a larger one") {
  CardUser<FakeRuntime> user{{&card}};
  Dispatcher<Sums, FakeGpu> adder{gpu, {.streams = 1}};
  for (const std::size_t count : {1U, 40'000U}) {
    const SumCall call{user, count};
    CHECK((call.run(adder) == Status::ok && call.is_right()));
  }
  CHECK(card.launches().size() == 2);
}

TEST_CASE_FIXTURE(Rig, "threads make device-span calls at once, each on its own stream") {
  Dispatcher<Sums, FakeGpu> adder{gpu, {.streams = 3}};
  std::vector<std::jthread> threads(4);
  for (std::size_t thread = 0; thread < threads.size(); ++thread) {
    threads[thread] = std::jthread{[&, thread] {
      CardUser<FakeRuntime> own{{&card}};
      for (std::size_t round = 1; round <= 10; ++round) {
        const SumCall call{own, 3 * round + thread};
        CHECK((call.run(adder) == Status::ok && call.is_right() && *adder.call(1U) == sum_for(1)));
      }
    }};
  }
}

TEST_CASE_FIXTURE(Rig, "closing waits for a device-span call's workspace, and refuses more") {
  const SumCall call{user, 5};
  const std::size_t callers = card.live_resources();
  Dispatcher<Sums, FakeGpu> adder{gpu};
  card.hold(true);
  REQUIRE(call.run(adder) == Status::ok);
  CHECK_FALSE(adder.shut_down(std::chrono::steady_clock::now()));
  CHECK(call.run(adder) == Status::shut_down);
  card.hold(false);
  adder.close();
  CHECK(card.queued_work() == 0);
  CHECK(card.live_resources() == callers);
  CHECK(call.is_right());
}

TEST_CASE_FIXTURE(Rig, "a child's device-span call is refused" * doctest::test_suite("fork")) {
  Dispatcher<Sums, FakeGpu> adder{gpu};
  const SumCall call{user, 5};
  card.hold(true);
  REQUIRE(call.run(adder) == Status::ok);
  CHECK(in_child([&] {
          const bool refused = call.run(adder) == Status::forked;
          adder.close();
          return refused;
        }) == 0);
  card.hold(false);
  CHECK(call.is_right());
}

}  // namespace of_device_spans
}  // namespace
}  // namespace gbp::test
