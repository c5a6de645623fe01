// The policies run in simulated time, so no test here depends on the machine's speed.

#include "gbp/router.hpp"

#include <array>
#include <chrono>
#include <deque>
#include <random>
#include <set>
#include <thread>
#include <utility>

#include "fake_runtime.hpp"
#include "operations.hpp"
#include "testing.hpp"

namespace gbp::test {
namespace {

using namespace std::chrono_literals;
using Time = detail::Clock::time_point;
using Span = detail::Clock::duration;

double ratio(std::chrono::duration<double> a, Span b) { return a / b; }

struct SimulatedThread {
  using Reading = detail::ThreadMeter::Reading;
  static inline constinit Time now;  // NOLINT(cert-err58-cpp): constinit cannot throw
  static inline Reading so_far;

  static Reading read() { return so_far; }
  static void compute(Span time) {
    now += time;
    so_far.on_cpu += time;
  }
  static void sleep_until(Time end) {
    if (end <= now) return;
    now = end;
    ++so_far.sleeps;
  }
};

// A thread, and a device with a latency and a top rate.
struct Simulation {
  Span on_cpu = 40us;
  Span latency = 250us;
  Span per_item = 0us;
  Span other_work = 2us;  // for each request, wherever it runs
  bool spins = false;     // while it waits
  Span stall = 0us;       // once, in the first trial
  std::size_t least_window = 0;
  Span noise = 0us;        // the longest of the delays that strike at random, ten times a second
  Span backend_cpu = 0us;  // for each request, on another core

  struct Answer {
    Time due;
    [[nodiscard]] bool is_waiting() const { return SimulatedThread::now < due; }
  };
  struct Totals {
    double requests = 0;
    double offloaded = 0;
  };

  detail::OffloadEstimator<SimulatedThread> gauge{};
  detail::Window<Answer> window{2ms + 16 * on_cpu, least_window};
  std::deque<Time> awaited{};
  Time device_free{};
  Time next_delay{};
  std::mt19937 chance{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): repeatable on purpose

  void request(Totals& totals) {
    using Thread = SimulatedThread;
    ++totals.requests;
    if (noise != 0us && Thread::now >= next_delay) {
      Thread::sleep_until(Thread::now + noise * (chance() % 100) / 100);
      next_delay = Thread::now + 2ms * (chance() % 100);
    }
    Thread::compute(other_work);
    bool offloads = gauge.offloads(on_cpu * 3 / 4, Thread::now);
    if (offloads && !window.has_room(Thread::now)) {
      offloads = false;
      gauge.overflowed();
      Thread::sleep_until(Thread::now + std::exchange(stall, 0us));
    }
    if (!offloads) {
      Thread::compute(on_cpu);
      return;
    }
    ++totals.offloaded;
    device_free = std::max(device_free, Thread::now) + per_item;
    awaited.push_back(device_free + latency);
    gauge.sent(window.size(), backend_cpu);
    if (window.size() == 20) Thread::sleep_until(Thread::now + std::exchange(stall, 0us));
    window.add({awaited.back()}, Thread::now);
    Thread::compute(1us);
  }

  // Returns its speed over that of a thread which never offloads.
  double closed_loop(std::size_t jobs, Span time = 10s) {
    Totals totals;
    for (const Time end = SimulatedThread::now + time; SimulatedThread::now < end;) {
      for (; awaited.size() >= jobs; awaited.pop_front()) {
        if (spins)
          SimulatedThread::compute(std::max(awaited.front() - SimulatedThread::now, Span{}));
        SimulatedThread::sleep_until(awaited.front());
      }
      request(totals);
    }
    return totals.requests * (on_cpu + other_work) / std::chrono::duration<double>{time};
  }

  // The same for a server whose connections move in a convoy: each makes its request, and then each
  // costs `afterwards` besides.
  double convoy(std::size_t connections, Span afterwards, Span time = 10s) {
    Totals totals;
    for (const Time end = SimulatedThread::now + time; SimulatedThread::now < end;) {
      for (std::size_t i = 0; i < connections; ++i) request(totals);
      for (; awaited.size() < connections; awaited.emplace_front()) {
      }
      for (; !awaited.empty(); awaited.pop_front()) {
        SimulatedThread::sleep_until(awaited.front());
        SimulatedThread::compute(afterwards);
      }
    }
    return totals.requests * (on_cpu + other_work + afterwards) /
           std::chrono::duration<double>{time};
  }

  // Returns the share that was offloaded. `load` is 1 for all that the thread can do by itself.
  double open_loop(double load, Span time = 5s) {
    std::mt19937 random{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): repeatable on purpose
    std::exponential_distribution<double> gaps{load};
    Totals totals;
    for (Time arrival = SimulatedThread::now, end = arrival + time; arrival < end;) {
      SimulatedThread::sleep_until(arrival);
      request(totals);
      arrival += std::chrono::duration_cast<Span>(gaps(random) * (on_cpu + other_work));
    }
    awaited.clear();
    return totals.offloaded / totals.requests;
  }
};

TEST_CASE("a stall in a trial does not keep an overloaded thread inline") {
  for (const Span stall : {12ms, 18ms, 40ms}) {
    CAPTURE(stall.count());
    CHECK(Simulation{.stall = stall}.closed_loop(1000, 1s) > 10);
    CHECK(Simulation{.other_work = 10us, .stall = 3 * stall, .least_window = 1000}.closed_loop(
              1000, 1s) > 3);
  }
}

TEST_CASE("on a noisy machine, a server with bursts keeps nearly all of a gain of a half") {
  for (const std::size_t connections : {32U, 64U, 128U}) {
    for (const Span noise : {0ms, 12ms}) {
      CAPTURE(connections);
      Simulation server{.on_cpu = 150us, .latency = 500us, .other_work = 110us, .noise = noise};
      const double without_noise = noise == 0ms ? 1 : 1.06;
      CHECK(without_noise * server.convoy(connections, 190us, 100s) > 1.4);
    }
  }
}

TEST_CASE("routing loses at most 3% with any number of jobs, and takes most of any gain") {
  for (const auto& [on_cpu, latency] : {std::pair<Span, Span>{20us, 150us},
                                        {40us, 250us},
                                        {400us, 2ms},
                                        {3ms, 10ms},
                                        {40us, 30ms}}) {
    for (const std::size_t jobs : {1U, 2U, 4U, 8U, 64U, 1000U}) {
      for (const bool spins : {false, true}) {
        CAPTURE(latency.count());
        CAPTURE(jobs);
        const double speed =
            Simulation{.on_cpu = on_cpu, .latency = latency, .spins = spins}.closed_loop(jobs);
        CHECK(speed > 0.97);
        const double possible =
            std::min(static_cast<double>(jobs) * ratio(on_cpu + 2us, latency + 3us),
                     ratio(on_cpu + 2us, 3us));
        if (latency < 30ms) CHECK(speed > 0.85 * possible);
      }
    }
  }
}

TEST_CASE(
    "a server whose requests come in bursts gains from them too, and loses little if it cannot") {
  for (const std::size_t connections : {16U, 32U, 48U, 64U, 128U, 256U}) {
    for (const Span afterwards : {100us, 200us, 300us, 400us, 500us}) {
      CAPTURE(connections);
      CAPTURE(afterwards.count());
      Simulation server{.on_cpu = 600us, .latency = 1500us, .other_work = 120us};
      const double possible = ratio(afterwards + 720us, afterwards + 121us);
      CHECK(server.convoy(connections, afterwards) > 0.85 * possible);
      CHECK(Simulation{.on_cpu = 40us, .latency = 30ms}.convoy(connections, afterwards) > 0.96);
    }
  }
}

TEST_CASE("a back end that computes on a CPU is used only if that saves CPU time") {
  const auto speed_with = [](Span backend_cpu) {
    return Simulation{.on_cpu = 400us, .other_work = 200us, .backend_cpu = backend_cpu}.closed_loop(
        64);
  };
  CHECK(speed_with(100us) > 2.8);
  CHECK(speed_with(450us) < 1.05);
  CHECK(speed_with(450us) > 0.97);
}

TEST_CASE("beside costly requests, cheap ones are offloaded only if they cost more than waiting") {
  // Each connection has one request of each kind, and other work. Answers come at once.
  const auto share_offloaded = [](Span costly, Span waiting) {
    detail::OffloadEstimator<SimulatedThread> estimator;
    std::array<double, 2> offloaded{};
    constexpr int connections = 100'000;
    for (int i = 0; i < connections; ++i) {
      for (std::size_t kind = 0; kind < 2; ++kind) {
        const Span cost = kind == 0 ? 30us : costly;
        const bool offloads = estimator.offloads(cost, SimulatedThread::now);
        if (offloads) estimator.sent(10);
        offloaded.at(kind) += offloads ? 1.0 / connections : 0;
        SimulatedThread::compute(100us + (offloads ? waiting : cost));
      }
    }
    return offloaded;
  };
  // With the second cost, offloading both kinds is slower than offloading neither.
  for (const Span costly : {300us, 85us}) {
    CAPTURE(costly.count());
    CHECK(share_offloaded(costly, 5us)[0] > 0.9);
    CHECK(share_offloaded(costly, 5us)[1] > 0.9);
    CHECK(share_offloaded(costly, 60us)[0] < 0.1);
    CHECK(share_offloaded(costly, 60us)[1] > 0.9);
  }
}

TEST_CASE("a window's least size holds however late the answers are") {
  detail::Window<Simulation::Answer> window{1ms, 20};
  for (int sent = 0; sent < 20; ++sent) {
    REQUIRE(window.has_room(SimulatedThread::now));
    window.add({Time::max()}, SimulatedThread::now);
    SimulatedThread::compute(1ms);
  }
  CHECK_FALSE(window.has_room(SimulatedThread::now));
}

TEST_CASE("light load stays on the CPU, heavy load leaves it, and each follows the other") {
  Simulation thread{.other_work = 20us};
  CHECK(thread.open_loop(0.5) == 0);
  CHECK(thread.open_loop(2) > 0.95);
  CHECK(thread.open_loop(0.3) < 0.02);
  CHECK(thread.closed_loop(64) > 2.7);
  CHECK(thread.closed_loop(1) > 0.97);
  CHECK(thread.closed_loop(64) > 2.4);
}

TEST_CASE("a thread that hardly computes with gbp is left alone") {
  CHECK(Simulation{.other_work = 2ms}.open_loop(2) == 0);
}

TEST_CASE("the CPU takes a full device's overflow, so together they do more than either") {
  for (const Span per_item : {10us, 40us, 160us}) {
    const double device_alone = ratio(42us, per_item);
    const double cpu_left = 1 - ratio(3us, per_item);
    CHECK(Simulation{.per_item = per_item}.closed_loop(1000) > 0.95 * (device_alone + cpu_left));
  }
}

// Asks as a thread with nothing else to do would.
template <class R>
bool comes_to(R& router, Reason wanted) {
  const auto limit = std::chrono::steady_clock::now() + 60s;
  while (router.choose() != wanted) {
    if (std::chrono::steady_clock::now() > limit) return false;
  }
  return true;
}

TEST_CASE("a router opens its back end under load, and says why it does not choose it") {
  FakeMachine machine;
  Dispatcher<Square, FakeGpu> squarer{machine.gpu};
  Router router{squarer, 1s};
  std::thread{[&] {
    CHECK(router.choose() == Reason::light_load);
    CHECK(squarer.health() == Status::pending);
    machine.card.set_fault(FakeCard::Fault::absent);
    CHECK(comes_to(router, Reason::no_device));
    machine.card.set_fault(FakeCard::Fault::none);
    REQUIRE(comes_to(router, Reason::none));

    std::atomic<int> right{0};
    machine.card.hold(true);
    for (int i = 0; i < 8; ++i) {
      CHECK(router.submit({5}, [&](auto&& square) { right += square && *square == square_of(5); }));
    }
    CHECK(comes_to(router, Reason::overflow));
    machine.card.hold(false);
    CHECK(eventually([&] { return right == 8; }));
    CHECK(comes_to(router, Reason::none));
    squarer.close();
    CHECK(comes_to(router, Reason::shut_down));
  }}.join();
}

TEST_CASE("a thread's object goes to the next thread when it ends") {
  detail::PerThread<int> values;
  const int* const own = &values.get();
  std::set<const int*> others;
  for (int i = 0; i < 100; ++i) std::thread{[&] { others.insert(&values.get()); }}.join();
  CHECK(others.size() == 1);
  CHECK_FALSE(others.contains(own));
}

}  // namespace
}  // namespace gbp::test
