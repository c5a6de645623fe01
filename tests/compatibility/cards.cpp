#include <gbp/cards.hpp>

#include <gbp/cuda.hpp>
#include <gbp/dispatcher.hpp>
#include <gbp/ops/x25519.hpp>
#include <vector>

#include "check.hpp"

using gbp::Status;
using Cards = gbp::Cards<gbp::Cuda>;

static_assert(Cards::name == "cuda");

int main() {
  // RFC 7748, section 6.1.
  const gbp::x25519::Exchange exchange{
      hex<gbp::x25519::PrivateKey>(
          "77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a"),
      {{9}}};

  Cards absent{{1000, 1001}};
  CHECK(absent.last_error().empty());
  gbp::Dispatcher<gbp::x25519::Derive, Cards> refused{absent};
  CHECK(refused.call(exchange).status() == Status::no_device && !absent.last_error().empty());

  Cards cards;
  cards.add({.device = 1000});
  cards.add({.device = 0, .fp64 = false});
  const std::vector<gbp::Result<gbp::DeviceInfo>> found = cards.start();
  CHECK(found.size() == 2 && found[0].status() == Status::no_device);
  if (found[1].status() == Status::no_device) return skipped(cards.last_error());
  CHECK(!found[1]->fp64);
  gbp::Dispatcher<gbp::x25519::Derive, Cards> derive{cards};
  CHECK(spells(*derive.call(exchange),
               "8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a"));
  return 0;
}
