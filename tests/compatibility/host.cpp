#include <gbp/host.hpp>

#include <thread>

#include "check.hpp"

using gbp::Status;

namespace {

struct Double {
  using In = int;
  using Out = int;
  GBP_HD static Status run(const In& in, Out& out) {
    out = 2 * in;
    return Status::ok;
  }
};

static_assert(gbp::Host::name == "host" && gbp::Backend<gbp::Host, Double>);

void check_runs(gbp::Host& host) {
  const auto opened = host.open<Double>({.capacity = {.items = 1}});
  gbp::Channel& channel = **opened;
  *static_cast<int*>(channel.staging().in) = 21;
  channel.launch({.items = 1}, gbp::Shape::automatic);
  while (channel.poll() == Status::pending) std::this_thread::yield();
  CHECK(*channel.staging().status == Status::ok && *static_cast<int*>(channel.staging().out) == 42);
}

}  // namespace

int main() {
  gbp::Host plain;
  check_runs(plain);
  gbp::Host by_name{{.threads = 2, .wide_wave = true, .lanes_backwards = true, .fp64 = false}};
  check_runs(by_name);

  const gbp::HostOptions in_order{2, true, false, false};
  CHECK(in_order.threads == 2 && in_order.wide_wave && !in_order.lanes_backwards && !in_order.fp64);
  return 0;
}
