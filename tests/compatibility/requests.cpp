// Results, and every way of making a request: through a dispatcher, a queue and a router.

#include <array>
#include <atomic>
#include <chrono>
#include <concepts>
#include <coroutine>
#include <gbp/any_backend.hpp>
#include <gbp/completion_queue.hpp>
#include <gbp/dispatcher.hpp>
#include <gbp/host.hpp>
#include <gbp/observer.hpp>
#include <gbp/options.hpp>
#include <gbp/reason.hpp>
#include <gbp/result.hpp>
#include <gbp/router.hpp>
#include <gbp/ticket.hpp>
#include <stdexcept>
#include <thread>

#include "check.hpp"

using gbp::Abandoned;
using gbp::Reason;
using gbp::Status;
using namespace std::chrono_literals;

static_assert(count_from_zero(Status::pending, Status::ok, Status::invalid_input, Status::too_large,
                              Status::queue_full, Status::out_of_stock, Status::shut_down,
                              Status::would_deadlock, Status::unsupported, Status::no_device,
                              Status::no_resources, Status::forked, Status::self_test_failed,
                              Status::device_error, Status::bad_signature, Status::wrong_result,
                              Status::timed_out, Status::no_pinned_memory, Status::bad_tag,
                              Status::cancelled));
static_assert(count_from_zero(Reason::none, Reason::disabled, Reason::unsupported,
                              Reason::cannot_pause, Reason::light_load, Reason::starting,
                              Reason::overflow, Reason::out_of_stock, Reason::no_descriptor,
                              Reason::abandoned_jobs, Reason::no_device, Reason::forked,
                              Reason::no_memory, Reason::self_test, Reason::device_error,
                              Reason::wrong_result, Reason::deadline, Reason::shut_down));
static_assert(count_from_zero(Abandoned::in_time, Abandoned::already_over,
                              Abandoned::while_running));
static_assert(gbp::name_of(gbp::reason_for(Status::timed_out)) == "deadline");
static_assert(gbp::reason_for(Status::bad_tag) == Reason::none && gbp::reason_names[0] == "none");
static_assert(gbp::describe(Status::bad_tag) != gbp::describe(Status::bad_signature));
static_assert(std::derived_from<gbp::Error, std::runtime_error> && gbp::Host::name == "host");

namespace {

struct Halve {
  static constexpr gbp::Dependency dependency = gbp::Dependency::full;
  struct Kernel {
    using In = int;
    using Out = int;
    GBP_HD static Status run(const In& in, Out& out) {
      out = in / 2;
      return in % 2 == 0 ? Status::ok : Status::invalid_input;
    }
  };
  using Request = int;
  using Response = int;
};

struct Seven {
  static constexpr gbp::Dependency dependency = gbp::Dependency::zero;
  struct Kernel {
    using In = gbp::Draw;
    using Out = int;
    GBP_HD static Status run(const In& /*draw*/, Out& out) {
      out = 7;
      return Status::ok;
    }
  };
  using Request = gbp::Nothing;
  using Response = int;
};

using Halver = gbp::Dispatcher<Halve, gbp::Host>;
static_assert(std::same_as<Halver::Request, Halver::DeviceRequest>);
static_assert(std::same_as<Halver::Response, Halver::DeviceResponse>);

struct Detached {
  struct promise_type {
    Detached get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { CHECK(false); }
  };
};

Detached quarter(Halver& halve, gbp::CompletionQueue& queue, int number, std::atomic<int>& answer) {
  const gbp::Result<int> half = co_await halve.async(number);
  const gbp::Result<int> half_again = co_await halve.async(*half, queue);
  answer = *half_again;
}

void make_each_kind_of_call(gbp::Host& host) {
  std::atomic<int> answer{0};
  const auto on_done = [&](gbp::Result<int>&& half) { answer = *half; };
  Halver halve{host};
  CHECK(halve.health() == Status::pending && *halve.call(10) == 5 && halve.prepare() == Status::ok);
  CHECK(throws<gbp::Error>([&] { return *halve.call(3); }));
  CHECK(gbp::Error{Status::timed_out}.status() == Status::timed_out);
  CHECK(gbp::Result<int>{Status::ok}.status() == Status::wrong_result);

  CHECK(halve.submit(12, on_done));
  while (answer != 6) std::this_thread::yield();

  gbp::CompletionQueue queue;
  const gbp::Ticket ticket = *halve.submit(14, queue, on_done);
  CHECK(queue.fd() >= 0 && ticket.is_waiting() && ticket.abandon() == Abandoned::in_time);
  while (queue.drain() == 0) std::this_thread::yield();
  CHECK(answer == 6);

  quarter(halve, queue, 32, answer);
  while (queue.drain() == 0) std::this_thread::yield();
  CHECK(answer == 8);

  const std::array requests{2, 3, 4};
  std::array responses{9, 9, 9};
  std::array<Status, 3> statuses{};
  CHECK(halve.run(requests, responses, statuses) == Status::invalid_input);
  CHECK(responses == std::array{1, 0, 2} && statuses[2] == Status::ok);

  halve.close();
  CHECK(halve.call(2).status() == Status::shut_down);
}

void do_the_workers_part(gbp::Host& host) {
  Halver halve{host, {.own_threads = false}};
  int answer = 0;
  CHECK(halve.submit(18, [&](gbp::Result<int> half) { answer = *half; }));
  while (answer == 0) {
    const std::chrono::steady_clock::time_point next = halve.advance();
    if (answer == 0) std::this_thread::sleep_until(next);
  }
  CHECK(halve.backend_cpu_time() < 1min);
  CHECK(answer == 9 && halve.shut_down(std::chrono::steady_clock::now() + 1min));
}

struct Listener final : gbp::Observer {
  void landed(std::size_t items, std::chrono::nanoseconds /*took*/) noexcept override {
    made += items;
  }
  void stocked(std::size_t level) noexcept override { stock = level; }
  void judged(Status status) noexcept override { health = status; }

  std::atomic<std::size_t> made{0};
  std::atomic<std::size_t> stock{0};
  std::atomic<Status> health{Status::pending};
};

void use_the_stock(gbp::Host& host) {
  using Any = gbp::AnyBackend<gbp::Host, gbp::Host>;
  Any second{nullptr, &host};
  Listener listener;
  gbp::Dispatcher<Seven, Any> seven{second, {.stock = 64, .observer = &listener}};
  CHECK(seven.stock_level() == 0 && seven.restock() == Status::ok);
  while (listener.stock == 0) std::this_thread::yield();
  CHECK(*seven.from_stock() == 7 && *seven.call() == 7 && *seven.call({}) == 7);
  seven.close();
  CHECK(listener.health == Status::ok && listener.made > 0);
}

void route(gbp::Host& host) {
  std::atomic<int> sum{0};
  const auto on_done = [&](const gbp::Result<int>& half) { sum += *half; };
  const auto compute = [&](int request) { sum += request / 2; };
  Halver card{host};
  Halver cores{host};
  gbp::Router to_card{card, 30us};
  gbp::Router<Halve, gbp::Host> to_cores{cores, 30us, 16};

  gbp::CompletionQueue queue;
  CHECK(to_card.choose() == Reason::light_load && to_card.submit(2000, queue, on_done));
  for (int request = 2; request <= 200; request += 2) {
    const bool is_submitted =
        (to_card.choose() == gbp::Reason::none && to_card.submit(request, on_done)) ||
        (to_cores.choose_instead() == gbp::Reason::none && to_cores.submit(request, on_done));
    if (!is_submitted) compute(request);
  }
  while (sum < 6050) queue.drain();
  CHECK(sum == 6050);
}

void set_options(gbp::Host& host) {
  const gbp::Options all{1, 2, 3, 4, 5, 6, 7ms, false, gbp::Shape::latency, true, 8ms, false, {}};
  CHECK(all.max_batch == 1 && all.max_in_flight == 2 && all.streams == 3 && all.workers == 4);
  CHECK(all.arena_bytes == 5 && all.stock == 6 && all.linger == 7ms && !all.spin);
  CHECK(all.shape == gbp::Shape::latency && all.cpu_after_fork && all.deadline == 8ms);
  CHECK(!all.own_threads && all.observer == nullptr && all.least_stock == 0);
  CHECK(all.least_batch == 0);
  const gbp::Options plain;
  CHECK(plain.cpu_after_fork && plain.own_threads && plain.deadline == 0ms);
  CHECK(throws<std::invalid_argument>([&] { const Halver none{host, {.max_batch = 0}}; }));

  const gbp::HostOptions cpu{2, true, false, true};
  CHECK(cpu.threads == 2 && cpu.wide_wave && !cpu.lanes_backwards && cpu.fp64);
}

}  // namespace

int main() {
  gbp::Host host;
  make_each_kind_of_call(host);
  do_the_workers_part(host);
  use_the_stock(host);
  route(host);
  set_options(host);
}
