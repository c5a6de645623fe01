#include <gbp/ops/hmac.hpp>

#include <concepts>
#include <gbp/dispatcher.hpp>
#include <gbp/host.hpp>

#include "check.hpp"

using namespace gbp::hmac;
using gbp::sha::Hash;

static_assert(gbp::Operation<Compute<Hash::sha1>> && gbp::Operation<Compute<Hash::sha512>>);
static_assert(Compute<Hash::sha256>::name == "hmac_sha256");
static_assert(std::same_as<Compute<Hash::sha256>::DeviceRequest, DeviceKeyAndMessage>);
static_assert(std::same_as<Compute<Hash::sha256>::DeviceResponse, gbp::sha::DeviceDigest<32>>);
static_assert(DeviceKeyAndMessage{{1, 2}, {3, 4}}.key.offset == 1);
static_assert(DeviceKeyAndMessage{.key = {1, 2}, .message = {3, 4}}.message.offset == 3);

int main() {
  gbp::Host host;
  gbp::Dispatcher<Compute<Hash::sha256>, gbp::Host> hmac{host};

  // RFC 4231, test case 2.
  constexpr std::string_view known =
      "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843";
  const std::vector<std::uint8_t> text = ascii("what do ya want for nothing?");
  const Mac<Hash::sha256> mac = *hmac.call(KeyAndMessage{ascii("Jefe"), text});
  CHECK(spells(mac.bytes(), known) && mac.matches(hex(known)));
  CHECK(!mac.matches(mac.bytes().first(16)));
  CHECK(!hmac.call({.key = {}, .message = text})->matches(hex(known)));
  return 0;
}
