// Code in docs/ that needs a machine's own daemon. It is compiled, and never run.

#include <gbp/daemon.hpp>
#include <gbp/dispatcher.hpp>
#include <gbp/ops/x25519.hpp>

int main() {
  const uid_t gbp_uid = 1;
  gbp::Daemon daemon{{.socket = "/run/gbp/gbpd.sock", .user = gbp_uid}};
  daemon.connect();
  gbp::Dispatcher<gbp::x25519::Derive, gbp::Daemon> derive{daemon};
  return derive.prepare() == gbp::Status::ok ? 0 : 1;
}
