#include <gbp/completion_queue.hpp>

#include <poll.h>

#include <gbp/dispatcher.hpp>
#include <gbp/host.hpp>
#include <thread>

#include "check.hpp"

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
  gbp::Host host;
  gbp::Dispatcher<Negate, gbp::Host> negate{host};
  int answer = 0;
  const auto on_done = [&, own = std::this_thread::get_id()](const gbp::Result<int>& negated) {
    CHECK(std::this_thread::get_id() == own);
    answer = *negated;
  };
  {
    gbp::CompletionQueue queue;
    pollfd wanted{queue.fd(), POLLIN, 0};
    CHECK(::poll(&wanted, 1, 0) == 0 && queue.drain() == 0);

    CHECK(negate.submit(1, queue, on_done));
    CHECK(::poll(&wanted, 1, -1) == 1 && answer == 0);
    CHECK(queue.drain() == 1 && answer == -1);

    CHECK(negate.submit(2, queue, on_done));
  }
  CHECK(answer == -2);  // the destructor has waited for it
  return 0;
}
