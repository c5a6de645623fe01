#include <gbp/hip.hpp>

#include <gbp/dispatcher.hpp>
#include <gbp/ops/x25519.hpp>

#include "check.hpp"

using gbp::Status;

static_assert(gbp::Hip::name == "hip");

int main() {
  // RFC 7748, section 6.1.
  const gbp::x25519::Exchange exchange{
      hex<gbp::x25519::PrivateKey>(
          "77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a"),
      {{9}}};

  gbp::Hip absent{{.device = 1000}};
  gbp::Dispatcher<gbp::x25519::Derive, gbp::Hip> refused{absent};
  CHECK(refused.call(exchange).status() == Status::no_device && !absent.last_error().empty());

  gbp::Hip gpu;
  const gbp::Result<gbp::DeviceInfo> card = gpu.start();
  if (card.status() == Status::no_device) return skipped(gpu.last_error());
  CHECK(!card->name.empty() && (card->wave == 32 || card->wave == 64));
  gbp::Dispatcher<gbp::x25519::Derive, gbp::Hip> derive{gpu};
  CHECK(spells(*derive.call(exchange),
               "8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a"));
  return 0;
}
