// How the CPU back ends share their threads.

#include <atomic>
#include <chrono>
#include <memory>
#include <thread>

#include "fake_runtime.hpp"
#include "gbp/host.hpp"
#include "operations.hpp"
#include "testing.hpp"

namespace gbp::test {
namespace {

// Numbers the items in the order that they run. The first waits to be let go.
struct TurnKernel {
  using In = std::uint32_t;
  using Out = std::uint32_t;
  static inline std::atomic<Out> turns{0};
  static inline std::atomic<bool> may_go{false};

  static Status run(const In& /*in*/, Out& turn) {
    turn = turns++;
    may_go.wait(false);
    return Status::ok;
  }
};

TEST_CASE("a long batch on the CPU does not keep one of a lower priority waiting") {
  Host host{{.threads = 1}};
  const auto flood = std::move(*host.open<TurnKernel>({{10000}, Priority::foreground}));
  const auto slow = std::move(*host.open<TurnKernel>({{1}, Priority::background}));
  flood->launch({10000}, Shape::automatic);
  slow->launch({1}, Shape::automatic);
  TurnKernel::may_go = true;
  TurnKernel::may_go.notify_all();
  REQUIRE(eventually([&] { return flood->poll() == Status::ok && slow->poll() == Status::ok; }));
  CHECK(*static_cast<const TurnKernel::Out*>(slow->staging().out) < 200);
}

struct SleepKernel {
  using In = std::uint32_t;
  using Out = std::uint32_t;

  static Status run(const In& /*in*/, Out& /*out*/) {
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
    return Status::ok;
  }
};

TEST_CASE("requests that are late because there are many are no fault of the back end") {
  Host host{{.threads = 1}};
  Dispatcher<Online<SleepKernel>, Host> sleeper{host, {.deadline = std::chrono::seconds{1}}};
  REQUIRE(sleeper.call({}));
  constexpr int count = 2000;
  std::atomic<int> ended{0};
  std::atomic<int> late{0};
  for (int i = 0; i < count; ++i) {
    REQUIRE(sleeper.submit({}, [&](auto&& result) {
      late += result.status() == Status::timed_out ? 1 : 0;
      ++ended;
    }));
  }
  CHECK(eventually([&] { return ended == count; }));
  CHECK(late > 0);
  CHECK(sleeper.health() == Status::ok);
}

TEST_CASE("a back end on the CPU says what a request costs it, and a card says nothing") {
  Host host{{.threads = 1}};
  FakeMachine machine;
  Dispatcher<Square, Host> on_cpu{host};
  Dispatcher<Square, FakeGpu> on_card{machine.gpu};
  CHECK(on_cpu.backend_cpu_time().count() == 0);
  CHECK(eventually([&] { return on_cpu.call({2}) && on_cpu.backend_cpu_time().count() > 0; }));
  REQUIRE(on_card.call({2}));
  CHECK(on_card.backend_cpu_time().count() == 0);
}

// The host, but it claims that each batch has taken a given time.
struct ClaimsCpuTime {
  struct Claiming final : Channel {
    [[nodiscard]] Staging staging() const noexcept override { return real->staging(); }
    void launch(Extent extent, Shape shape) noexcept override { real->launch(extent, shape); }
    [[nodiscard]] Status poll() noexcept override { return real->poll(); }
    [[nodiscard]] std::chrono::nanoseconds gbp_cpu_time() const noexcept override { return time; }

    std::unique_ptr<Channel> real;
    std::chrono::nanoseconds time{};
  };

  template <Kernel K>
  Result<std::unique_ptr<Channel>> open(const ChannelOptions& wanted) {
    auto channel = std::make_unique<Claiming>();
    channel->real = std::move(*host.open<K>(wanted));
    channel->time = time;
    return {std::move(channel)};
  }

  std::chrono::nanoseconds time;
  Host host{{.threads = 1}};
};

TEST_CASE("fewer requests than least_batch wait for more, but not for ever") {
  std::atomic<int> answered{0};
  ClaimsCpuTime slow{std::chrono::hours{1}};
  Dispatcher<Square, ClaimsCpuTime> gathering{slow, {.least_batch = 4}};
  const auto submit = [&] { return gathering.submit({3}, [&](const auto&) { ++answered; }); };
  REQUIRE(gathering.call({2}));
  for (int i = 0; i < 3; ++i) REQUIRE(submit());
  std::this_thread::sleep_for(std::chrono::milliseconds{20});
  CHECK(answered == 0);
  REQUIRE(submit());
  CHECK(eventually([&] { return answered == 4; }));

  ClaimsCpuTime quick{std::chrono::milliseconds{2}};
  Dispatcher<Square, ClaimsCpuTime> alone{quick, {.least_batch = 4}};
  for (int i = 0; i < 3; ++i) CHECK(alone.call({2}));
}

}  // namespace
}  // namespace gbp::test
