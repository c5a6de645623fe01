#include <gbp/ops/p256.hpp>

#include <concepts>
#include <gbp/dispatcher.hpp>
#include <gbp/host.hpp>

#include "check.hpp"

using namespace gbp::p256;
using gbp::Status;

template <class Op>
using OnHost = gbp::Dispatcher<Op, gbp::Host>;

static_assert(Keygen::name == "p256_keygen" && Derive::name == "p256_ecdh");
static_assert(Sign::name == "p256_sign" && SignOnline::name == "p256_sign");
static_assert(Verify::name == "p256_verify" && std::same_as<Sign, SignOnline>);
static_assert(SignPrecomputedUnsafeIfCloned::dependency == gbp::Dependency::partial);
static_assert(PrivateKey{}.size() == 32 && PublicKey{}.size() == 64 && Signature{}.size() == 64);
static_assert(std::same_as<OnHost<Sign>::DeviceRequest, Digest>);
static_assert(std::same_as<OnHost<Sign>::DeviceResponse, Signature>);
static_assert(std::same_as<SignOnline::DeviceKey, SigningKey>);

int main() {
  gbp::Host host;
  OnHost<Keygen> keygen{host, {.stock = 0}};
  OnHost<Derive> derive{host};
  OnHost<Sign> sign{host, {.stock = 0}};
  OnHost<SignOnline> sign_online{host};
  OnHost<Verify> verify{host};

  // RFC 6979, appendix A.2.5: "sample", with SHA-256.
  const KeyPair known{
      hex<PrivateKey>("c9afa9d845ba75166b5c215767b1d6934e50c3db36e89b127b8a622b120f6721"),
      hex<PublicKey>("60fed4ba255a9d31c961eb74c6356d68c049b8923b61fa6ce669622e60f29fb6"
                     "7903fe1008b8bc99a41ae9e95628bc64f2f1b20c2d7e9f5177a3c294d4462299")};
  const Digest digest =
      to_digest(hex("af2bdbe1aa9b6ec1e2ade1d694f41fc71a831d0268e9891562113d8a62add1bf"));
  const auto signature = hex<Signature>(
      "efd48b2aacb6a8fd1140dd9cd45e81d69d2c877b56aaf991c34d0ea84eaf3716"
      "f7cb1c942d657c41d436c7a1b6e29f65f3e900dbb9aff4064dc4ab2f843acda8");
  CHECK(verify.call(Claim{known.public_key, signature, digest}));
  CHECK(verify.call({known.public_key, signature, {}}).status() == Status::bad_signature);
  CHECK(is_valid(known.public_key) && !is_valid(PublicKey{}));
  CHECK(to_digest(hex("07")).back() == 7);

  const gbp::Result<SigningKey> key = SigningKey::prepare(known.private_key);
  for (const Signature& made : {*sign.call(KeyAndDigest{*key, digest}),
                                *sign_online.call({.key = *key, .digest = digest})}) {
    CHECK(verify.call({.public_key = known.public_key, .signature = made, .digest = digest}));
  }
  CHECK(SigningKey::prepare({}).status() == Status::invalid_input);
  CHECK(sign.call({SigningKey{}, digest}).status() == Status::invalid_input);

  const gbp::Result<KeyPair> fresh = keygen.call();
  const KeyPair other{.private_key = fresh->private_key, .public_key = fresh->public_key};
  const SharedSecret secret = *derive.call(Exchange{known.private_key, other.public_key});
  CHECK(secret.size() == 32);
  CHECK(secret == *derive.call({.mine = other.private_key, .theirs = known.public_key}));
  CHECK(derive.call({known.private_key, {}}).status() == Status::invalid_input);
  return 0;
}
