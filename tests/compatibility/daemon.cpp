// GBP_SOCKET names the socket of a running gbpd.
#include <gbp/daemon.hpp>

#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <gbp/dispatcher.hpp>
#include <gbp/ops/x25519.hpp>
#include <stdexcept>
#include <string>

#include "check.hpp"

using std::chrono::seconds;

static_assert(gbp::Daemon::name == "daemon");

int main() {
  const char* const socket = std::getenv("GBP_SOCKET");  // NOLINT(concurrency-mt-unsafe)
  CHECK(socket != nullptr);
  CHECK(gbp::DaemonOptions{}.socket == "/run/gbp/gbpd.sock" && !gbp::DaemonOptions{}.user);
  CHECK(throws<std::invalid_argument>([] { const gbp::Daemon none{{.patience = seconds{0}}}; }));

  // RFC 7748, section 6.1.
  const gbp::x25519::Exchange exchange{
      hex<gbp::x25519::PrivateKey>(
          "77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a"),
      {{9}}};

  gbp::Daemon absent{gbp::DaemonOptions{std::string{socket} + ".absent", ::getuid(), seconds{2}}};
  CHECK(!absent.connect() && !absent.last_error().empty());
  gbp::Dispatcher<gbp::x25519::Derive, gbp::Daemon> refused{absent};
  CHECK(refused.call(exchange).status() == gbp::Status::no_device);

  gbp::Daemon daemon{{.socket = socket, .user = ::getuid(), .patience = seconds{60}}};
  CHECK(daemon.connect() && daemon.last_error().empty());
  gbp::Dispatcher<gbp::x25519::Derive, gbp::Daemon> derive{daemon};
  CHECK(spells(*derive.call(exchange),
               "8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a"));
  return 0;
}
