#include "gbp/ops/sha.hpp"

#include <openssl/evp.h>

#include "rsa_cases.hpp"

namespace gbp::test {
namespace {

TEST_CASE("NIST's SHA-1 and SHA-2 digests" * doctest::test_suite("vectors")) {
  for (const Vector& v : read_vectors("sha1_sha2.txt")) {
    CAPTURE(v.fields.at("id"));
    const auto digest = sha::Digest::of(hash_of(v), v.bytes("msg"));
    CHECK(std::ranges::equal(digest.bytes(), v.bytes("digest")));
  }
}

TEST_CASE("each hash agrees with OpenSSL at every length around its blocks' ends") {
  const support::Library stock;
  for (const sha::Hash hash : all_hashes) {
    for (std::vector<std::uint8_t> message; message.size() < 260;) {
      std::array<std::uint8_t, 64> expected{};
      std::size_t size = 0;
      REQUIRE(EVP_Q_digest(stock.get(), support::name_of(hash), nullptr, message.data(),
                           message.size(), expected.data(), &size) == 1);
      const auto digest = sha::Digest::of(hash, message);
      REQUIRE(std::ranges::equal(digest.bytes(), std::span{expected}.first(size)));
      message.push_back(expected[0]);
    }
  }
}

TEST_CASE("a digest from elsewhere must have its hash's size") {
  const std::array<std::uint8_t, 32> bytes{7};
  CHECK(sha::Digest::from_bytes(sha::Hash::sha256, bytes)->bytes()[0] == 7);
  CHECK(sha::Digest::from_bytes(sha::Hash::sha384, bytes).status() == Status::invalid_input);
  CHECK(sha::Digest::from_bytes(sha::Hash{99}, {}).status() == Status::invalid_input);
}

}  // namespace
}  // namespace gbp::test
