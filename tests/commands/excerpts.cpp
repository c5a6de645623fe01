// Code in docs/ that needs a machine's own daemon or card. It is compiled, and never run.

#include <gbp/cuda.hpp>
#include <gbp/daemon.hpp>
#include <gbp/multibuffer.hpp>
#include <gbp/ops/x25519.hpp>
#include <gbp/router.hpp>

void compute(const gbp::x25519::Exchange& request);
void on_done(const gbp::Result<gbp::x25519::SharedSecret>& secret);

void use_the_daemon(uid_t gbp_uid) {
  gbp::Daemon daemon{{.socket = "/run/gbp/gbpd.sock", .user = gbp_uid}};
  daemon.connect();
  gbp::Dispatcher<gbp::x25519::Derive, gbp::Daemon> derive{daemon};
}

void ask_two_routers(gbp::Router<gbp::x25519::Derive, gbp::Cuda>& to_card,
                     gbp::Router<gbp::x25519::Derive, gbp::Multibuffer>& to_cores,
                     const gbp::x25519::Exchange& request) {
  if (to_card.choose() == gbp::Reason::none)
    to_card.submit(request, on_done);
  else if (to_cores.choose_instead() == gbp::Reason::none)
    to_cores.submit(request, on_done);
  else
    compute(request);
}
