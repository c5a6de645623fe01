// A Signer with references to keys that the test's gbpd holds.

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <future>
#include <vector>

#include "signing.hpp"

namespace gbp::test::signing {
namespace {

// Has `gbp key generate` make a key, and loads its reference.
PrivateKey held_key(const std::string& type) {
  const auto file = std::filesystem::path{environment("GBP_SOCKET", "")}.replace_filename(type);
  const std::string program = environment("GBP_TEST_PROGRAM", "gbp");
  REQUIRE(in_child([&] {
            return ::execl(program.c_str(), "gbp", "key", "generate", "--type", type.c_str(),
                           "--out", file.c_str(), nullptr) == 0;
          }) == 0);
  PrivateKey key = PrivateKey::from_file(file);
  CHECK(EVP_PKEY_eq(PublicKey::from_file(file).get(), key.public_key().get()) == 1);
  return key;
}

TEST_CASE("a signer signs with a reference, in every way to call" * doctest::test_suite("held")) {
  AutoBackend backend{"openssl"};
  Signer signer{backend};
  Verifier verifier{backend};
  for (const std::string type : {"P-256", "P-521", "RSA-2048", "ED25519", "ML-DSA-65"}) {
    if (type == "ML-DSA-65" && key_of_kind(type) == nullptr) continue;
    CAPTURE(type);
    const PrivateKey key = held_key(type);
    const PublicKey public_key = key.public_key();
    CHECK(key.type() == type);

    std::vector<KeyAndMessage> requests;
    for (std::size_t i = 0; i < 300; ++i) {
      Parameters parameters{.encoding = i % 2 == 0 ? Encoding::der : Encoding::raw};
      if (type == "RSA-2048" && i % 3 == 0)
        parameters = {.hash = sha::Hash::sha384, .pss = rsa::Pss{}};
      requests.push_back({key, std::string(i == 7 ? 100'000 : i, 'm'), parameters});
    }
    std::vector<Signature> signatures(requests.size());
    std::vector<Status> statuses(requests.size());
    const std::uint64_t batched = signer.usage().backend;
    REQUIRE(signer.run(requests, signatures, statuses) == Status::ok);
    CHECK(signer.usage().backend > batched);

    signatures[0] = *signer.call(requests[0]);
    std::promise<Signature> submitted;
    REQUIRE(signer.submit(requests[1], [&](Result<Signature>&& made) {
      submitted.set_value(made ? *made : Signature{});
    }));
    signatures[1] = submitted.get_future().get();
    for (std::size_t i = 0; i < requests.size(); ++i) {
      const auto& [unused, message, parameters] = requests[i];
      CHECK(verifier.call({public_key, signatures[i], message, parameters}).status() == Status::ok);
    }
    const Parameters too_salty{.pss = rsa::Pss{.salt_size = 500}};
    CHECK(signer.call({key, "hello", too_salty}).status() == Status::invalid_input);
  }
}

}  // namespace
}  // namespace gbp::test::signing
