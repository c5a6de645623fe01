#include <gbp/ops/x25519.hpp>

#include <gbp/dispatcher.hpp>
#include <gbp/host.hpp>

#include "check.hpp"

using namespace gbp::x25519;

static_assert(Keygen::name == "x25519_keygen" && Keygen::dependency == gbp::Dependency::zero);
static_assert(Derive::name == "x25519_derive" && Derive::dependency == gbp::Dependency::full);
static_assert(PrivateKey{}.size() == 32 && PublicKey{}.size() == 32 && SharedSecret{}.size() == 32);

int main() {
  gbp::Host host;
  gbp::Dispatcher<Keygen, gbp::Host> keygen{host, {.stock = 0}};
  gbp::Dispatcher<Derive, gbp::Host> derive{host};

  // RFC 7748, section 6.1.
  const KeyPair alice{
      hex<PrivateKey>("77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a"),
      hex<PublicKey>("8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a")};
  const auto bobs_key =
      hex<PublicKey>("de9edb7d7b7dc1b4d35b61c2ece435373f8343c85b78674dadfc7e146f882b4f");
  const SharedSecret known = *derive.call(Exchange{alice.private_key, bobs_key});
  CHECK(spells(known, "4a5d9d5ba4ce2de1728e3bf480350f25e07e21c947d19e3376f09b3c1e161742"));

  const gbp::Result<KeyPair> fresh = keygen.call();
  const KeyPair carol{.private_key = fresh->private_key, .public_key = fresh->public_key};
  CHECK(*derive.call({.mine = carol.private_key, .theirs = alice.public_key}) ==
        *derive.call({alice.private_key, carol.public_key}));
  CHECK(derive.call({alice.private_key, {}}).status() == gbp::Status::invalid_input);
  return 0;
}
