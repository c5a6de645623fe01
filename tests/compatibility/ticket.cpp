#include <gbp/ticket.hpp>

#include <gbp/dispatcher.hpp>
#include <gbp/host.hpp>
#include <thread>

#include "check.hpp"

using gbp::Abandoned;

static_assert(count_from_zero(Abandoned::in_time, Abandoned::already_over,
                              Abandoned::while_running));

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
  gbp::Ticket ticket;
  CHECK(!ticket.is_waiting() && ticket.abandon() == Abandoned::already_over);

  gbp::Host host;
  gbp::Dispatcher<Negate, gbp::Host> negate{host};
  gbp::CompletionQueue queue;
  int answer = 0;
  const auto on_done = [&](const gbp::Result<int>& negated) {
    CHECK(!ticket.is_waiting() && ticket.abandon() == Abandoned::while_running);
    answer = *negated;
  };

  ticket = *negate.submit(1, queue, on_done);
  CHECK(ticket.is_waiting() && ticket.abandon() == Abandoned::in_time && !ticket.is_waiting());
  while (queue.drain() == 0) std::this_thread::yield();
  CHECK(answer == 0);

  ticket = *negate.submit(2, queue, on_done);
  while (queue.drain() == 0) std::this_thread::yield();
  CHECK(answer == -2 && ticket.abandon() == Abandoned::already_over);
  return 0;
}
