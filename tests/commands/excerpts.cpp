// Code in docs/ that needs a machine's own daemon. It is compiled, and never run.

#include <gbp/daemon.hpp>
#include <gbp/dispatcher.hpp>
#include <gbp/ops/x25519.hpp>

void use_the_daemon(uid_t gbp_uid) {
  gbp::Daemon daemon{{.socket = "/run/gbp/gbpd.sock", .user = gbp_uid}};
  daemon.connect();
  gbp::Dispatcher<gbp::x25519::Derive, gbp::Daemon> derive{daemon};
}
