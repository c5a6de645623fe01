#include <gbp/observer.hpp>

#include <atomic>
#include <gbp/dispatcher.hpp>
#include <gbp/host.hpp>
#include <stdexcept>
#include <thread>

#include "check.hpp"

using gbp::Status;

namespace {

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

struct Listener final : gbp::Observer {
  void landed(std::size_t items, std::chrono::nanoseconds took) noexcept override {
    CHECK(items >= 1 && items <= 4 && took.count() >= 0);
    made += items;
  }
  void stocked(std::size_t level) noexcept override { stock = level; }
  void judged(Status status) noexcept override { health = status; }

  std::atomic<std::size_t> made{0};
  std::atomic<std::size_t> stock{0};
  std::atomic<Status> health{Status::pending};
};

}  // namespace

int main() {
  using Dispatcher = gbp::Dispatcher<Seven, gbp::Host>;
  gbp::Host host;
  Listener listener;
  Dispatcher seven{host, {.max_batch = 4, .stock = 8, .observer = &listener}};
  CHECK(seven.restock() == Status::ok);
  while (listener.stock == 0) std::this_thread::yield();
  seven.close();
  CHECK(listener.health == Status::ok && listener.made > 0);

  CHECK(throws<std::invalid_argument>([&] { const Dispatcher none{host, {.max_batch = 0}}; }));
  return 0;
}
