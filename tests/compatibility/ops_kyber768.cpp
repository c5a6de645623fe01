#include <gbp/ops/kyber768.hpp>

#include <concepts>
#include <gbp/dispatcher.hpp>
#include <gbp/host.hpp>

#include "check.hpp"

using namespace gbp::kyber768;

static_assert(Keygen::name == "kyber768_keygen" && Encaps::name == "kyber768_encaps");
static_assert(gbp::Operation<Keygen> && std::same_as<Keygen::Response, KeyPair>);
static_assert(gbp::Operation<DecapsExpanded> && Decaps::name == "kyber768_decaps");
static_assert(DecapsExpanded::Request{ExpandedKey{}, Ciphertext{}}.ciphertext.size() == 1088);

int main() {
  gbp::Host host;
  gbp::Dispatcher<KeygenFromSeed, gbp::Host> expand{host};
  gbp::Dispatcher<Encaps, gbp::Host> encaps{host};
  gbp::Dispatcher<Decaps, gbp::Host> decaps{host};

  // The first known answer of the Kyber authors' third round.
  const auto seed = hex<PrivateKey>(
      "7c9935a0b07694aa0c6d10e4db6b1add2fd81a25ccb148032dcd739936737f2d"
      "8626ed79d451140800e03b59b956f8210e556067407d13dc90fa9e8b872bfb8f");
  const auto randomness =
      hex<Randomness>("147c03f7a5bebba406c8fae1874d7f13c80efe79a3a9a874cc09fe76f6997615");
  const PublicKey key = gbp::kyber768::public_key_of(*expand.call(seed));
  const KeyPair pair{.private_key = seed, .public_key = key};
  const Encapsulation sent =
      *encaps.call({.public_key = pair.public_key, .randomness = randomness});
  CHECK(spells(sent.secret, "914cb67fe5c38e73bf74181c0ac50428dedf7750a98058f7d536708774535b29"));
  const SharedSecret received = *decaps.call({pair.private_key, sent.ciphertext});
  CHECK(received == sent.secret);
  return 0;
}
