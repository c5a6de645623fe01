#include <gbp/router.hpp>

#include <atomic>
#include <chrono>
#include <gbp/host.hpp>

#include "check.hpp"

using gbp::Reason;

namespace {

struct Negate {
  static constexpr gbp::Dependency dependency = gbp::Dependency::full;
  struct Kernel {
    using In = int;
    using Out = int;
    GBP_HD static gbp::Status run(const In& in, Out& out) {
      out = -in;
      return gbp::Status::ok;
    }
  };
  using Request = int;
  using Response = int;
};

}  // namespace

int main() {
  std::atomic<int> sum{0};
  const auto on_done = [&](const gbp::Result<int>& negated) { sum += *negated; };
  const auto compute = [&](int request) { sum -= request; };

  gbp::Host host;
  gbp::Dispatcher<Negate, gbp::Host> card{host};
  gbp::Dispatcher<Negate, gbp::Host> cores{host};
  gbp::Router to_card{card, std::chrono::microseconds{30}};
  gbp::Router<Negate, gbp::Host> to_cores{cores, std::chrono::microseconds{30}, 16};

  // A thread begins on the CPU, though it may submit all the same.
  CHECK(to_card.choose() == Reason::light_load && to_cores.choose_instead() == Reason::light_load);
  gbp::CompletionQueue queue;
  const gbp::Result<gbp::Ticket> ticket = to_card.submit(1000, queue, on_done);
  CHECK(ticket && ticket->is_waiting());
  CHECK(to_cores.submit(2000, on_done));

  for (int request = 1; request <= 100; ++request) {
    const bool is_submitted =
        (to_card.choose() == gbp::Reason::none && to_card.submit(request, on_done)) ||
        (to_cores.choose_instead() == gbp::Reason::none && to_cores.submit(request, on_done));
    if (!is_submitted) compute(request);
  }
  while (sum > -8050) queue.drain();
  CHECK(sum == -8050);
  return 0;
}
