#include <gbp/ops/mldsa.hpp>

#include <concepts>
#include <gbp/dispatcher.hpp>
#include <gbp/host.hpp>

#include "check.hpp"

using namespace gbp::mldsa;
using gbp::Status;

template <int Set>
constexpr bool is_whole = gbp::Operation<Keygen<Set>> && gbp::Operation<KeygenFromSeed<Set>> &&
                          gbp::Operation<Sign<Set>> && gbp::Operation<Verify<Set>> &&
                          std::same_as<typename Keygen<Set>::Response, KeyPair<Set>>;

static_assert(is_whole<44> && is_whole<65> && is_whole<87>);
static_assert(PublicKey<44>{}.size() == 1312 && Signature<44>{}.size() == 2420);
static_assert(PublicKey<65>{}.size() == 1952 && Signature<65>{}.size() == 3309);
static_assert(PrivateKey<87>{}.size() == 32 && ExpandedKey<87>{}.size() == 4896);
static_assert(Keygen<44>::name == "mldsa44_keygen" && Sign<65>::name == "mldsa65_sign");
static_assert(Verify<87>::name == "mldsa87_verify");
static_assert(KeyPair<44>{{{1}}, {{2}}}.private_key[0] == 1);
static_assert(KeyPair<44>{.private_key = {}, .public_key = {{2}}}.public_key[0] == 2);
static_assert(ExpandedPair<44>{{{1}}, {{2}}}.expanded_key[0] == 1);
static_assert(ExpandedPair<44>{.expanded_key = {}, .public_key = {{2}}}.public_key[0] == 2);
static_assert(longest_hashed_on_device >= 4096 && gbp::longest_message >= 16U << 20);

static_assert(count_from_zero(Form::pure, Form::encoded, Form::mu));
static_assert(std::same_as<Sign<44>::DeviceKey, SigningKey<44>>);
static_assert(std::same_as<Sign<44>::DeviceRequest, DeviceMessage>);
static_assert(std::same_as<Verify<44>::DeviceRequest, DeviceClaim<44>>);
static_assert(DeviceMessage{{1, 2}, {3, 4}, Form::pure}.context.offset == 3);
static_assert(DeviceMessage{.message = {0, 64}, .context = {}, .form = Form::mu}.form == Form::mu);
static_assert(DeviceClaim<44>{{}, {}, {1, 2}, {3, 4}, Form::pure}.context.offset == 3);
static_assert(
    DeviceClaim<44>{
        .public_key = {}, .signature = {}, .message = {0, 64}, .context = {}, .form = Form::mu}
        .message.size == 64);

int main() {
  const PrivateKey<44> seed{{1, 2, 3}};
  const std::vector<std::uint8_t> text = ascii("abc");
  const std::vector<std::uint8_t> context = ascii("z");

  gbp::Host backend;
  gbp::Dispatcher<gbp::mldsa::Sign<44>, gbp::Host> sign{backend};
  gbp::Dispatcher<gbp::mldsa::Verify<44>, gbp::Host> verify{backend};

  const auto key = gbp::mldsa::SigningKey<44>::prepare(seed);
  const auto signature = sign.call({*key, {text, context}});
  const auto verdict = verify.call({key->public_key(), *signature, {text, context}});
  CHECK(verdict);
  CHECK(verify.call(Claim<44>{key->public_key(), *signature, text}).status() ==
        Status::bad_signature);
  CHECK(sign.call({SigningKey<44>{}, Message{}}).status() == Status::invalid_input);

  // The known answers are OpenSSL's.
  gbp::Dispatcher<KeygenFromSeed<44>, gbp::Host> expand{backend};
  const ExpandedPair<44> pair = *expand.call(seed);
  CHECK(starts_with(pair.public_key, "07a0e414871b53a65a19b8fbcc7c336a") &&
        pair.public_key == key->public_key());
  const SigningKey<44> same = *SigningKey<44>::prepare(pair.expanded_key);
  const Signature<44> known = *sign.call(KeyAndMessage<44>{same, {text, context}, deterministic});
  CHECK(starts_with(known, "5356efa44940b9e7ed00496d41710793") && known != *signature);

  const Message encoded = Message::encoded(hex("00017a616263"));
  CHECK(known == *sign.call({.key = same, .message = encoded, .randomness = Randomness{}}));
  const Message mu =
      Message::from_mu(hex<Mu>("da006aa5ff50ae4b73444ebf2a0b4a2439ac1c7fc9f845e0978d8e3e021add17"
                               "32b6e1652917fc2ba7ccd4e1be0a27bdc8f06ea8c488c4c225cca8a324387ebc"));
  CHECK(verify.call({.public_key = pair.public_key, .signature = known, .message = mu}));

  KeyAndMessage<44> request{same, text};
  CHECK(!request.randomness.has_value());
  request.randomness = deterministic;
  CHECK(*request.randomness == deterministic);
  return 0;
}
