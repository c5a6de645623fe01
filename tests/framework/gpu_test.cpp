// The gpu back end, over the fake runtime.

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <latch>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "fake_runtime.hpp"
#include "gbp/any_backend.hpp"
#include "gbp/host.hpp"
#include "operations.hpp"
#include "support/bare_launch.hpp"
#include "testing.hpp"

namespace gbp::test {
namespace {

struct TwoShapes : SquareKernel {
  struct Wide {
    static constexpr int lanes = 8;
    static Status run(auto group, auto item) {
      group.each([&](int lane) {
        if (lane == 0) item.out() = square_of(item.in());
      });
      return Status::ok;
    }
  };
  using Latency = Stages<Wide>;
};

struct Tested : Online<TwoShapes> {
  struct SelfTest {
    static void pack(u32& in, Packer& /*packer*/) { in = 12; }
    static bool check(const u64& out, Unpacker /*unpacker*/) { return out == 145; }
  };
};

TEST_CASE("small batches run wide and in place; large ones narrow and copied") {
  FakeMachine machine{{.in_place_bytes = 1200}};
  Dispatcher<Tested, FakeGpu> squarer{machine.gpu, {.streams = 1}};
  const auto launch_of = [&](std::size_t items) {
    REQUIRE(run_all(squarer, std::vector<u32>(items, 3)).responses == std::vector<u64>(items, 10));
    return machine.card.launches().back();
  };
  CHECK(launch_of(32).shape == Shape::latency);  // the fake card has 256 spare lanes
  CHECK(launch_of(33).shape == Shape::throughput);
  CHECK(launch_of(100).in_place);
  CHECK_FALSE(launch_of(101).in_place);
}

TEST_CASE_FIXTURE(FakeMachine, "batches overlap, and on a busy card run narrow") {
  Dispatcher<Online<TwoShapes>, FakeGpu> squarer{gpu,
                                                 {.max_batch = 32, .streams = 3, .workers = 1}};
  REQUIRE(squarer.call(1U));
  const std::size_t before = card.launches().size();
  card.hold(true);
  const std::jthread caller{
      [&] { CHECK(run_all(squarer, std::vector<u32>(200)).overall == Status::ok); }};
  CHECK(eventually([&] { return card.launches().size() == before + 3; }));
  CHECK(card.launches().at(before).shape == Shape::latency);
  CHECK(card.launches().at(before + 1).shape == Shape::throughput);
  card.hold(false);
}

struct Confined : Online<TwoShapes> {
  static constexpr Priority priority = Priority::confined;
  static constexpr std::uint32_t largest_batch = 500;
};

TEST_CASE("confined batches run in place, within their limit, and leave others the latency shape") {
  FakeMachine machine{{.in_place_bytes = 100}};
  Dispatcher<Confined, FakeGpu> slow{machine.gpu, {.streams = 1, .workers = 1}};
  Dispatcher<Online<TwoShapes>, FakeGpu> quick{machine.gpu};
  REQUIRE((slow.call(1U) && quick.call(1U)));
  machine.card.hold(true);
  const std::jthread caller{
      [&] { CHECK(run_all(slow, std::vector<u32>(600)).responses == std::vector<u64>(600, 1)); }};
  CHECK(eventually([&] { return machine.card.launches().size() == 3; }));
  CHECK(quick.submit(1U, [](auto) {}));
  CHECK(eventually([&] { return machine.card.launches().size() == 4; }));
  const auto launches = machine.card.launches();
  machine.card.hold(false);
  CHECK(launches.at(2).items == 500);
  CHECK(launches.at(2).in_place);
  CHECK(launches.at(3).shape == Shape::latency);
}

// Sums a message, which it reads from the input arena.
template <bool Rereads>
struct SumKernel {
  static constexpr bool rereads_input = Rereads;
  using In = Slice;
  using Out = u32;
  using Scratch = u32;
  struct Stage {
    static constexpr int lanes = 1;
    static Status run(auto /*group*/, auto item) {
      if (!item.has_input(item.in())) return Status::invalid_input;
      item.scratch() = 0;
      for (const std::uint8_t byte : item.input(item.in())) item.scratch() += byte;
      item.out() = item.scratch();
      return Status::ok;
    }
  };
  using Throughput = Stages<Stage>;
};

void launch_sum(Channel& channel, Extent extent) {
  *static_cast<Slice*>(channel.staging().in) = {0, extent.input_bytes};
  std::fill_n(channel.staging().input_arena, extent.input_bytes, 2);
  channel.launch(extent, Shape::automatic);
}

template <class K>
std::unique_ptr<Channel> launch_sum(FakeGpu& gpu, Priority priority, Extent extent) {
  auto channel = std::move(*gpu.open<K>({{1, 256, 16}, priority}));
  launch_sum(*channel, extent);
  return channel;
}

// Leaves the staging wiped, as a channel's user does.
u32 collect_sum(Channel& channel) {
  Status status = Status::pending;
  while (status == Status::pending) status = channel.poll();
  REQUIRE(status == Status::ok);
  const Staging staging = channel.staging();
  *static_cast<Slice*>(staging.in) = {};
  *staging.status = Status::pending;
  std::fill_n(staging.input_arena, 256, 0);
  return std::exchange(*static_cast<u32*>(staging.out), 0);
}

TEST_CASE("an in-place batch has its input arena on the card if that is large or read again") {
  FakeMachine machine{{.in_place_bytes = 100}};
  const auto input_is_copied = [&]<class K>(K, Priority priority, u32 bytes) {
    const auto channel = launch_sum<K>(machine.gpu, priority, {1, bytes});
    CHECK(collect_sum(*channel) == 2 * bytes);
    CHECK(machine.card.launches().back().in_place);
    CHECK(machine.card.memory_is_zero());
    return !machine.card.launches().back().input_in_place;
  };
  for (const Priority priority : {Priority::foreground, Priority::confined}) {
    CHECK(input_is_copied(SumKernel<true>{}, priority, 16));
    CHECK_FALSE(input_is_copied(SumKernel<false>{}, priority, 16));
  }
  CHECK(input_is_copied(SumKernel<false>{}, Priority::confined, 200));
}

TEST_CASE_FIXTURE(FakeMachine, "nothing but a mark waits behind a confined kernel") {
  for (const u32 output_bytes : {0U, 16U}) {
    card.hold(true);
    const auto channel =
        launch_sum<SumKernel<true>>(gpu, Priority::confined, {1, 16, output_bytes});
    CHECK(channel->poll() == Status::pending);
    CHECK(card.queued_work() == 4);  // a new channel's wipe, the upload, the kernel and the mark
    card.hold(false);
    CHECK(collect_sum(*channel) == 32);
    CHECK(card.memory_is_zero());
  }
}

TEST_CASE("a batch's arrays are copied in one call, unless they lie far apart") {
  FakeMachine machine{{.in_place_bytes = 0}};
  const auto calls_with_room_for = [&](u32 items) {
    const auto channel = std::move(*machine.gpu.open<SumKernel<true>>({{items, 256, 0}}));
    machine.card.finish_queued_work();
    launch_sum(*channel, {1, 16});
    const std::size_t calls = machine.card.queued_work();
    CHECK(collect_sum(*channel) == 32);
    CHECK(machine.card.memory_is_zero());
    return calls;
  };
  CHECK(calls_with_room_for(100) == 5);  // upload, kernel, download, mark, wipe
  CHECK(calls_with_room_for(100'000) == 7);
}

struct Storing {
  FakeCard card;
  Gpu<StoringFakeRuntime> gpu{{}, {{&card}}};
  std::unique_ptr<Channel> channel = std::move(*gpu.open<SumKernel<false>>({{1, 256, 0}}));

  void launch(u32 bytes) const { launch_sum(*channel, {1, bytes}); }
};

TEST_CASE_FIXTURE(Storing, "the end of each small batch is seen without a call to the driver") {
  for (const u32 bytes : {16U, 32U, 48U}) {
    launch(bytes);
    card.finish_queued_work();
    card.fail_call(1);
    CHECK(collect_sum(*channel) == 2 * bytes);
    CHECK(card.failure_is_still_due());
    card.fail_call(0);
  }
  card.hold(true);
  launch(16);
  CHECK(channel->poll() == Status::pending);
}

TEST_CASE_FIXTURE(Storing, "the driver is asked about a small batch that is late") {
  launch(16);  // the fake card works only while it is asked
  CHECK(collect_sum(*channel) == 32);

  card.set_fault(FakeCard::Fault::batch_fails);
  launch(16);
  Status status = Status::pending;
  while (status == Status::pending) status = channel->poll();
  CHECK(status == Status::device_error);
}

TEST_CASE_FIXTURE(Storing, "a card that refuses the store gets a mark instead") {
  card.fail_call(2);  // the first is the kernel's launch
  launch(16);
  CHECK_FALSE(card.failure_is_still_due());
  CHECK(collect_sum(*channel) == 32);
  CHECK(card.memory_is_zero());
}

TEST_CASE_FIXTURE(FakeMachine, "a busy worker of a confined operation holds up no other") {
  Dispatcher<Confined, FakeGpu> slow{gpu};
  Dispatcher<Online<TwoShapes>, FakeGpu> quick{gpu};
  std::atomic<int> progress{0};
  REQUIRE(slow.submit(1U, [&](auto) {
    progress = 1;
    CHECK(eventually([&] { return progress == 2; }));
  }));
  CHECK(eventually([&] { return progress == 1; }));
  CHECK(*quick.call(3U) == 10);
  progress = 2;
  slow.close();
}

// Unlike a real kernel's, its forms disagree, to show which ran.
struct TwoForms : SquareKernel {
  struct Fp64 {
    using Throughput = Stages<Fp64>;
    static constexpr int lanes = 1;
    static Status run(auto /*group*/, auto item) {
      item.out() = 64;
      return Status::ok;
    }
  };
};

TEST_CASE("the FP64 form runs unless it is turned off") {
  for (const bool fp64 : {true, false}) {
    FakeMachine machine{{.fp64 = fp64}};
    Host host{{.threads = 1, .fp64 = fp64}};
    using Either = AnyBackend<FakeGpu, Host>;
    for (Either either : {Either{&machine.gpu, nullptr}, Either{nullptr, &host}}) {
      CHECK(*Dispatcher<Online<TwoForms>, Either>{either}.call(3U) == (fp64 ? 64 : 10));
    }
    CHECK(machine.gpu.start()->fp64 == fp64);
  }
}

TEST_CASE_FIXTURE(FakeMachine, "a back end that fails its self-test serves nothing") {
  card.set_fault(FakeCard::Fault::wrong_output);
  Dispatcher<Tested, FakeGpu> squarer{gpu};
  CHECK(squarer.call(1U).status() == Status::self_test_failed);
  CHECK(squarer.health() == Status::self_test_failed);
  CHECK(card.launches().size() == 1);
}

TEST_CASE_FIXTURE(FakeMachine, "the self-test covers both shapes") {
  Dispatcher<Tested, FakeGpu> squarer{gpu, {.streams = 1}};
  CHECK((squarer.call(1U) && squarer.call(2U)));
  REQUIRE(card.launches().size() == 4);
  CHECK(card.launches()[0].shape == Shape::throughput);
  CHECK(card.launches()[1].shape == Shape::latency);
}

TEST_CASE_FIXTURE(FakeMachine,
                  "an absent card is reported, passed over in a chain, and tried again") {
  card.set_fault(FakeCard::Fault::absent);
  Dispatcher<Square, FakeGpu> alone{gpu};
  CHECK(alone.call(1U).status() == Status::no_device);
  CHECK(gpu.last_error() == "the fake card is absent");

  Host host{{.threads = 1}};
  AnyBackend chain{&gpu, &host};
  CHECK(*Dispatcher<Square, decltype(chain)>{chain}.call(3U) == 10);
  decltype(chain) empty{nullptr, nullptr};
  CHECK(Dispatcher<Square, decltype(chain)>{empty}.call(3U).status() == Status::unsupported);

  card.set_fault(FakeCard::Fault::none);
  CHECK(eventually([&] { return static_cast<bool>(alone.call(1U)); }));
}

TEST_CASE_FIXTURE(FakeMachine, "a card that appears later in a chain is tested too") {
  Host host{{.threads = 1}};
  AnyBackend chain{&gpu, &host};
  Dispatcher<Tested, decltype(chain)> squarer{chain, {.max_batch = 1}};
  card.set_fault(FakeCard::Fault::absent);
  REQUIRE(squarer.call(1U));
  card.set_fault(FakeCard::Fault::wrong_output);
  CHECK(run_all(squarer, std::vector<u32>(300, 3)).responses == std::vector<u64>(300, 10));
  CHECK_FALSE(card.launches().empty());
}

TEST_CASE("nothing of a batch stays in staging or on the card") {
  for (const auto fault : {FakeCard::Fault::none, FakeCard::Fault::batch_fails}) {
    for (const std::size_t in_place_bytes : {0U, 1U << 20}) {
      FakeMachine machine{{.in_place_bytes = in_place_bytes}};
      machine.card.set_fault(fault);
      const Options small{.max_batch = 8, .arena_bytes = 256};
      Dispatcher<Online<LanesKernel>, FakeGpu> with_scratch{machine.gpu, small};
      Dispatcher<Reverse, FakeGpu> with_arenas{machine.gpu, small};
      run_all(with_scratch, std::vector<LanesKernel::In>(20, {1, 2, 3, 4, 5, 6, 7, 8}));
      run_all(with_arenas, {Reverse::Request(200, 1), Reverse::Request(100, 2),
                            Reverse::Request(9, 3), Reverse::Request(Reverse::unlucky_length, 4)});
      CHECK(machine.card.memory_is_zero());
    }
  }
}

struct Picky : Square {
  struct SelfTest {
    static void pack(u32& in, Packer& /*packer*/) noexcept { in = 3; }
    static void pack_bad(u32& in, Packer& /*packer*/) noexcept { in = 4; }
    static bool check(u64 out, Unpacker /*unpacker*/) noexcept { return out == 10; }
  };
};

TEST_CASE_FIXTURE(FakeMachine, "a channel that accepts the self-test's bad item is not used") {
  Dispatcher<Picky, FakeGpu> picky{gpu};
  CHECK(picky.call(3U).status() == Status::self_test_failed);
}

template <u64 Answer>
struct Thorough : Square {
  struct SelfTest {
    static void pack(u32& in, Packer& /*packer*/) noexcept { in = 3; }
    static bool check(u64 out, Unpacker /*unpacker*/) noexcept { return out == 10; }
    struct Also {
      static void pack(u32& in, Packer& /*packer*/) noexcept { in = 4; }
      static bool check(u64 out, Unpacker /*unpacker*/) noexcept { return out == Answer; }
    };
  };
};

TEST_CASE_FIXTURE(FakeMachine, "a channel must also pass the self-test's second item") {
  CHECK(Dispatcher<Thorough<17>, FakeGpu>{gpu}.call(3U).status() == Status::ok);
  CHECK(Dispatcher<Thorough<18>, FakeGpu>{gpu}.call(3U).status() == Status::self_test_failed);
}

TEST_CASE_TEMPLATE("whichever runtime call fails, no answer is wrong and nothing leaks", R,
                   FakeRuntime, StoringFakeRuntime) {
  constexpr bool in_place = std::is_same_v<R, StoringFakeRuntime>;
  std::size_t nth = 0;
  for (bool all_calls_passed = false; !all_calls_passed;) {
    ++nth;
    CAPTURE(nth);
    FakeCard card;
    {
      Gpu<R> gpu{{.in_place_bytes = in_place ? 1024 : 0}, R{FakeRuntime{&card}}};
      Dispatcher<Online<StagedKernel>, Gpu<R>> cubes{gpu,
                                                     {.max_batch = 2, .streams = 2, .workers = 1}};
      card.fail_call(nth);
      const auto answers = run_all(cubes, std::vector<u32>(10, 0x0203));
      all_calls_passed = card.failure_is_still_due();
      for (std::size_t i = 0; i < 10; ++i) {
        const bool ok = answers.statuses[i] == Status::ok;
        CHECK((ok || (!all_calls_passed && answers.statuses[i] == Status::device_error)));
        CHECK(answers.responses[i] == (ok ? 35 : 0));
      }
    }
    CHECK(card.live_resources() == 0);
  }
  CHECK(nth > 30);
}

TEST_CASE_FIXTURE(FakeMachine, "addresses that the driver may still hold are not used again") {
  const auto open = [&] { return gpu.open<Square::Kernel>({{.items = 1U << 16}}); };
  auto earlier = open();
  REQUIRE(earlier);
  card.set_fault(FakeCard::Fault::pins_stick);
  CHECK(open().status() == Status::device_error);
  card.set_fault(FakeCard::Fault::none);
  const auto after_failed_pin = open();
  CHECK(after_failed_pin);

  card.set_fault(FakeCard::Fault::pins_stick);
  earlier->reset();
  card.set_fault(FakeCard::Fault::none);
  CHECK(open());
}

TEST_CASE_FIXTURE(FakeMachine, "a kernel can be queued on the caller's own stream and memory") {
  detail::Stream stream;
  void* block = nullptr;
  REQUIRE((card.create(stream) && card.allocate(64, block)));
  auto* words = static_cast<u32*>(block);
  words[0] = 0x0102;
  const detail::Batch batch{1, words, words + 1, reinterpret_cast<Status*>(words + 2), words + 4};
  CHECK(detail::BareLaunch::enqueue<StagedKernel>(gpu, batch, stream.queue) == Status::ok);
  CHECK(card.synchronize(stream));
  CHECK(words[1] == 9);
  CHECK(*batch.status == Status::ok);
  card.release(block);
}

}  // namespace
}  // namespace gbp::test
