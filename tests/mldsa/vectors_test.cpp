#include <string>

#include "sets.hpp"
#include "vectors.hpp"

namespace gbp::test::of_mldsa {
namespace {

Message message_in(const Vector& v) {
  const std::string& interface = v.fields.at("interface");
  if (interface == "pure") return {v.bytes("msg"), v.bytes("ctx")};
  if (interface == "internal") return Message::encoded(v.bytes("msg"));
  return Message::from_mu(v.bytes<mldsa::Mu>("msg"));
}

TEST_SUITE("vectors") {
  TEST_CASE_TEMPLATE("published keys", S, Of<44>, Of<65>, Of<87>) {
    std::vector<Vector> vectors = read_vectors("mldsa_keygen.txt");
    std::erase_if(vectors, [](const Vector& v) {
      return v.fields.at("param") != "ml-dsa-" + std::to_string(S::number);
    });
    REQUIRE(!vectors.empty());
    std::vector<typename S::Seed> seeds;
    seeds.reserve(vectors.size());
    for (const Vector& v : vectors) seeds.push_back(v.bytes<typename S::Seed>("seed"));
    const auto pairs = UnderTest{}.run_both<typename S::KeygenFromSeed>(seeds).responses;
    for (std::size_t i = 0; i < vectors.size(); ++i) {
      CAPTURE(vectors[i].fields.at("id"));
      const auto public_key = vectors[i].bytes<typename S::PublicKey>("pk");
      CHECK(pairs[i].expanded_key == vectors[i].bytes<typename S::ExpandedKey>("sk"));
      CHECK(pairs[i].public_key == public_key);
      CHECK(S::SigningKey::prepare(seeds[i])->public_key() == public_key);
    }
  }

  TEST_CASE_TEMPLATE("published signatures", S, Of<44>, Of<65>, Of<87>) {
    const std::vector<Vector> vectors =
        read_vectors("mldsa" + std::to_string(S::number) + "_sign.txt");
    typename S::Requests requests;
    for (const Vector& v : vectors) {
      const auto key = S::SigningKey::prepare(v.bytes<typename S::ExpandedKey>("sk"));
      REQUIRE(key);
      requests.push_back({*key, message_in(v), v.bytes<mldsa::Randomness>("rnd")});
    }
    const auto signatures = UnderTest{}.run<typename S::Sign>(requests).responses;
    for (std::size_t i = 0; i < vectors.size(); ++i) {
      CAPTURE(vectors[i].fields.at("id"));
      CHECK(signatures[i] == vectors[i].bytes<typename S::Signature>("sig"));
    }
  }

  TEST_CASE_TEMPLATE("published verdicts", S, Of<44>, Of<65>, Of<87>) {
    const std::vector<Vector> vectors =
        read_vectors("mldsa" + std::to_string(S::number) + "_verify.txt");
    typename S::Claims claims;
    for (const Vector& v : vectors) {
      claims.push_back({v.bytes<typename S::PublicKey>("pk"), v.bytes<typename S::Signature>("sig"),
                        message_in(v)});
    }
    const auto verdicts = UnderTest{}.run_both<typename S::Verify>(claims).statuses;
    for (std::size_t i = 0; i < vectors.size(); ++i) {
      CAPTURE(vectors[i].fields.at("id"));
      CHECK(verdicts[i] == (vectors[i].is_valid() ? Status::ok : Status::bad_signature));
    }
  }
}

}  // namespace
}  // namespace gbp::test::of_mldsa
