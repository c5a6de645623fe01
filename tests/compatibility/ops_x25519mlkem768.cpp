#include <gbp/ops/x25519mlkem768.hpp>

#include <algorithm>
#include <gbp/dispatcher.hpp>
#include <gbp/host.hpp>
#include <gbp/ops/x25519.hpp>

#include "check.hpp"

using namespace gbp::x25519mlkem768;

static_assert(Encaps::name == "x25519mlkem768_encaps");
static_assert(ClientShare{}.size() == 1216 && ServerShare{}.size() == 1120);
static_assert(Encapsulation{ServerShare{}, SharedSecret{{1}}}.secret.size() == 64);
static_assert(Encapsulation{.share = {}, .secret = {{1}}}.secret[0] == 1);

int main() {
  gbp::Host host;
  gbp::Dispatcher<Encaps, gbp::Host> encaps{host};
  gbp::Dispatcher<gbp::x25519::Derive, gbp::Host> derive{host};

  // Zeros are a valid ML-KEM key, but a point of small order.
  ClientShare share{};
  CHECK(encaps.call(share).status() == gbp::Status::invalid_input);

  // X25519's part of each string is the last 32 bytes. The keys are from RFC 7748, section 6.1.
  const auto mine = hex<gbp::x25519::PrivateKey>(
      "77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a");
  std::ranges::copy(hex("8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a"),
                    share.end() - 32);
  const Encapsulation answer = *encaps.call(share);
  gbp::x25519::PublicKey theirs{};
  std::copy_n(answer.share.end() - 32, 32, theirs.begin());
  const gbp::x25519::SharedSecret secret = *derive.call({mine, theirs});
  CHECK(std::equal(secret.begin(), secret.end(), answer.secret.end() - 32));
  CHECK(!std::equal(answer.secret.begin(), answer.secret.begin() + 32,
                    encaps.call(share)->secret.begin()));
  return 0;
}
