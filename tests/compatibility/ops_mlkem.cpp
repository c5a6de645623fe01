#include <gbp/ops/mlkem.hpp>

#include <concepts>
#include <gbp/dispatcher.hpp>
#include <gbp/host.hpp>
#include <optional>

#include "check.hpp"

using namespace gbp::mlkem;
using gbp::Status;

template <int Set>
constexpr bool is_whole = gbp::Operation<Keygen<Set>> && gbp::Operation<KeygenFromSeed<Set>> &&
                          gbp::Operation<Encaps<Set>> && gbp::Operation<Decaps<Set>> &&
                          gbp::Operation<DecapsExpanded<Set>> && PrivateKey<Set>{}.size() == 64;

static_assert(is_whole<512> && is_whole<768> && is_whole<1024>);
static_assert(PublicKey<512>{}.size() == 800 && Ciphertext<512>{}.size() == 768);
static_assert(PublicKey<768>{}.size() == 1184 && ExpandedKey<768>{}.size() == 2400);
static_assert(PublicKey<1024>{}.size() == 1568 && Ciphertext<1024>{}.size() == 1568);
static_assert(Keygen<512>::name == "mlkem512_keygen" && Encaps<768>::name == "mlkem768_encaps");
static_assert(Decaps<1024>::name == "mlkem1024_decaps");
static_assert(std::same_as<Encaps<768>::DeviceRequest, PublicKey<768>>);
static_assert(std::same_as<Encaps<768>::DeviceResponse, Encapsulation<768>>);

int main() {
  gbp::Host host;
  gbp::Dispatcher<Keygen<512>, gbp::Host> keygen{host, {.stock = 0}};
  gbp::Dispatcher<KeygenFromSeed<512>, gbp::Host> expand{host};
  gbp::Dispatcher<Encaps<512>, gbp::Host> encaps{host};
  gbp::Dispatcher<Decaps<512>, gbp::Host> decaps{host};
  gbp::Dispatcher<DecapsExpanded<512>, gbp::Host> decaps_expanded{host};

  // The known answers are OpenSSL's.
  const PrivateKey<512> seed{{1, 2, 3}};
  const ExpandedKey<512> expanded = *expand.call(seed);
  const KeyPair<512> known{seed, public_key_of(expanded)};
  CHECK(starts_with(known.public_key, "93fb16ca381cbbc47aaa6a2c228cc864") &&
        is_valid(known.public_key));
  const gbp::Result<Encapsulation<512>> sent = encaps.call({known.public_key, Randomness{{4}}});
  const Encapsulation<512> copy{sent->ciphertext, sent->secret};
  CHECK(spells(copy.secret, "ddaa6270876ebf9dad15ae886823f720e63bb330717bc84445d36551084af0fd"));
  CHECK(*decaps.call({known.private_key, copy.ciphertext}) == copy.secret);
  CHECK(*decaps_expanded.call({expanded, copy.ciphertext}) == copy.secret);
  CHECK(*decaps_expanded.call({.key = expanded, .ciphertext = {}}) != copy.secret);

  const gbp::Result<KeyPair<512>> fresh = keygen.call();
  const KeyPair<512> pair{.private_key = fresh->private_key, .public_key = fresh->public_key};
  const auto drawn = encaps.call({.public_key = pair.public_key, .randomness = std::nullopt});
  const Encapsulation<512> named{.ciphertext = drawn->ciphertext, .secret = drawn->secret};
  const SharedSecret secret =
      *decaps.call({.key = pair.private_key, .ciphertext = named.ciphertext});
  CHECK(secret == named.secret);

  const PublicKey<512> unreduced{{0xff, 0xff}};
  CHECK(!is_valid<512>(unreduced) && encaps.call({unreduced}).status() == Status::invalid_input);
  return 0;
}
