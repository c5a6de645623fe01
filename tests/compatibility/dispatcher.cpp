#include <gbp/dispatcher.hpp>

#include <array>
#include <atomic>
#include <chrono>
#include <concepts>
#include <coroutine>
#include <gbp/host.hpp>
#include <thread>

#include "check.hpp"

using gbp::Status;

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

// cuda.cpp makes the calls with device spans.
using Halver = gbp::Dispatcher<Halve, gbp::Host>;
static_assert(std::same_as<Halver::Request, int> && std::same_as<Halver::Response, int>);
static_assert(std::same_as<Halver::DeviceRequest, int> &&
              std::same_as<Halver::DeviceResponse, int>);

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
  Halver halve{host};
  CHECK(halve.health() == Status::pending);
  CHECK(*halve.call(10) == 5 && halve.call(3).status() == Status::invalid_input);
  CHECK(halve.health() == Status::ok && halve.prepare() == Status::ok);

  const gbp::Result<gbp::Ticket> ticket =
      halve.submit(12, [&](gbp::Result<int>&& half) { answer = *half; });
  CHECK(ticket);
  while (answer != 6) std::this_thread::yield();

  gbp::CompletionQueue queue;
  CHECK(halve.submit(14, queue, [&](const gbp::Result<int>& half) { answer = *half; }));
  while (queue.drain() == 0) std::this_thread::yield();
  CHECK(answer == 7);

  quarter(halve, queue, 32, answer);
  while (queue.drain() == 0) std::this_thread::yield();
  CHECK(answer == 8);

  const std::array requests{2, 3, 4};
  std::array responses{9, 9, 9};
  std::array<Status, 3> statuses{};
  CHECK(halve.run(requests, responses, statuses) == Status::invalid_input);
  CHECK(responses == std::array{1, 0, 2});
  CHECK(statuses == std::array{Status::ok, Status::invalid_input, Status::ok});

  CHECK(halve.advance() == std::chrono::steady_clock::time_point::max());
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
  CHECK(answer == 9);
  CHECK(halve.shut_down(std::chrono::steady_clock::now() + std::chrono::minutes{1}));
  CHECK(halve.call(2).status() == Status::shut_down);
}

void use_the_stock(gbp::Host& host) {
  gbp::Dispatcher<Seven, gbp::Host> seven{host, {.stock = 64}};
  CHECK(seven.stock_level() == 0 && seven.restock() == Status::ok);
  while (seven.stock_level() == 0) std::this_thread::yield();
  gbp::Result<int> stocked = seven.from_stock();
  while (stocked.status() == Status::out_of_stock) stocked = seven.from_stock();
  CHECK(*stocked == 7 && *seven.call() == 7 && *seven.call({}) == 7);

  gbp::Dispatcher<Seven, gbp::Host> on_demand{host, {.stock = 0}};
  CHECK(on_demand.from_stock({}).status() == Status::out_of_stock);
}

}  // namespace

int main() {
  gbp::Host host;
  make_each_kind_of_call(host);
  do_the_workers_part(host);
  use_the_stock(host);
  return 0;
}
