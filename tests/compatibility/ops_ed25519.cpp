#include <gbp/ops/ed25519.hpp>

#include <concepts>
#include <gbp/dispatcher.hpp>
#include <gbp/host.hpp>

#include "check.hpp"

using namespace gbp::ed25519;
using gbp::Status;

static_assert(Keygen::name == "ed25519_keygen" && Sign::name == "ed25519_sign");
static_assert(Verify::name == "ed25519_verify" && longest_hashed_on_device >= 4096);
static_assert(std::same_as<Sign::DeviceKey, SigningKey>);
static_assert(std::same_as<Sign::DeviceRequest, gbp::Slice>);
static_assert(std::same_as<Sign::DeviceResponse, Signature>);
static_assert(std::same_as<Verify::DeviceRequest, DeviceClaim>);
static_assert(DeviceClaim{{{1}}, {{2}}, {3, 4}}.signature[0] == 2 && sizeof(DeviceClaim) == 112);
static_assert(DeviceClaim{.public_key = {}, .signature = {}, .message = {3, 4}}.message.size == 4);

int main() {
  gbp::Host host;
  gbp::Dispatcher<Keygen, gbp::Host> keygen{host, {.stock = 0}};
  gbp::Dispatcher<Sign, gbp::Host> sign{host};
  gbp::Dispatcher<Verify, gbp::Host> verify{host};

  // RFC 8032, section 7.1, test 2.
  const KeyPair known{
      hex<PrivateKey>("4ccd089b28ff96da9db6c346ec114e0f5b8a319f35aba624da8cf6ed4fb8a6fb"),
      hex<PublicKey>("3d4017c3e843895a92b70aa74d1b7ebc9c982ccf2ec4968cc0cd55f12af4660c")};
  const SigningKey key = *SigningKey::prepare(known.private_key);
  CHECK(key.public_key() == known.public_key);
  const Signature signature = *sign.call(KeyAndMessage{key, hex("72")});
  CHECK(spells(signature,
               "92a009a9f0d4cab8720e820b5f642540a2b27b5416503f8fb3762223ebdb69da"
               "085ac1e43e15996e458f3613d0f11d8c387b2eaeb4302aeeb00d291612bb0c00"));
  CHECK(verify.call(Claim{known.public_key, signature, hex("72")}));
  CHECK(verify.call({known.public_key, signature, hex("73")}).status() == Status::bad_signature);
  CHECK(sign.call({SigningKey{}, {}}).status() == Status::invalid_input);

  const gbp::Result<KeyPair> fresh = keygen.call();
  const KeyPair pair{.private_key = fresh->private_key, .public_key = fresh->public_key};
  const std::vector<std::uint8_t> text(longest_hashed_on_device + 1);
  const auto made = sign.call({.key = *SigningKey::prepare(pair.private_key), .message = text});
  CHECK(verify.call({.public_key = pair.public_key, .signature = *made, .message = text}));
  return 0;
}
