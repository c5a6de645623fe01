// PKCS #1 v1.5 and PSS signatures in the library.

#include "rsa_cases.hpp"
#include "under_test.hpp"

namespace gbp::test {
namespace {
namespace of_rsa_signature {

using namespace rsa;
using sha::Digest;
using sha::Hash;

Digest digest_of(const Vector& v) { return Digest::of(hash_of(v), v.bytes("msg")); }

TEST_CASE_FIXTURE(UnderTest, "RSA: NIST's signatures" * doctest::test_suite("vectors")) {
  for_each_rsa_size([&]<int Bits>() {
    std::vector<KeyAndDigest<Bits>> requests;
    std::vector<Block<Bits>> expected;
    for (const Vector& v : rsa_vectors<Bits>("rsa_pkcs1_sign.txt")) {
      requests.push_back({signing_key_of<Bits>(v), digest_of(v), Pkcs1{}});
      expected.push_back(v.bytes<Block<Bits>>("sig"));
    }
    CHECK(run<Sign<Bits>>(requests).responses == expected);

    // Sign draws its own salt, so these are padded here.
    std::vector<typename Private<Bits>::Request> blocks;
    expected.clear();
    for (const Vector& v : rsa_vectors<Bits>("rsa_pss_sign.txt")) {
      const detail::pkcs1::LibraryHasher hash{hash_of(v)};
      auto& [key, block] = blocks.emplace_back();
      key = signing_key_of<Bits>(v);
      REQUIRE(pad_pss(block, v.bytes("digest"), v.bytes("salt"), hash, hash));
      expected.push_back(v.bytes<Block<Bits>>("sig"));
    }
    CHECK(run<Private<Bits>>(blocks).responses == expected);
  });
}

TEST_CASE_FIXTURE(UnderTest, "RSA: NIST's verifications" * doctest::test_suite("vectors")) {
  for_each_rsa_size([&]<int Bits>() {
    std::vector<Claim<Bits>> claims;
    std::vector<Status> expected;
    for (const char* file : {"rsa_pkcs1_verify.txt", "rsa_pss_verify.txt"}) {
      for (const Vector& v : rsa_vectors<Bits>(file, 1)) {
        Padding padding;
        if (v.fields.contains("salt_len")) padding = Pss{std::stoul(v.fields.at("salt_len"))};
        claims.push_back({*VerifyingKey<Bits>::prepare({v.bytes("n"), v.bytes("e")}),
                          v.bytes<Block<Bits>>("sig"), digest_of(v), padding});
        expected.push_back(v.is_valid() ? Status::ok : Status::bad_signature);
      }
    }
    CHECK(run<Verify<Bits>>(claims).statuses == expected);
  });
}

struct Signatures : UnderTest {
  const RsaKey<2048> key{support::seeded_rsa_numbers(2048)};
  const support::Library stock;
  const support::Key theirs = support::import_key(stock, key.numbers);
  const Digest digest = Digest::of(Hash::sha256, key.numbers.n);
};

TEST_CASE_FIXTURE(Signatures, "RSA: each hash and salt agrees with OpenSSL, both ways") {
  std::vector<KeyAndDigest<2048>> requests;
  std::size_t seen = 0;
  for (const Hash hash : all_hashes) {
    const Pss longest{256 - 2 - size_of(hash), all_hashes.at(random() % all_hashes.size())};
    for (const Padding& padding : std::array<Padding, 4>{Pkcs1{}, Pss{}, Pss{0}, longest}) {
      if (seen++ % (2 * rsa_thinning - 1) != 0) continue;
      requests.push_back({key.signing, Digest::of(hash, key.numbers.n), padding});
    }
  }
  const auto signatures = run<Sign<2048>>(requests).responses;

  std::vector<Claim<2048>> claims;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    const auto& [signer, hashed, padding] = requests[i];
    CAPTURE(i);
    CHECK(support::verifies(stock, theirs, hashed, padding, signatures[i]));
    claims.push_back({key.verifying, to_block<2048>(support::sign(stock, theirs, hashed, padding)),
                      hashed, padding});
  }
  CHECK(run<Verify<2048>>(claims).overall == Status::ok);
}

TEST_CASE_FIXTURE(Signatures,
                  "RSA: each PSS signature has a salt of its own, and bad requests fail") {
  const auto answers = run<Sign<2048>>({{key.signing, digest, Pss{}},
                                        {key.signing, digest, Pss{}},
                                        {key.signing, digest, Pss{223}},
                                        {key.signing, digest, Pss{Pss::any_salt}},
                                        {key.signing, digest, Pss{{}, Hash{99}}},
                                        {key.signing, {}, Pkcs1{}},
                                        {{}, digest, Pkcs1{}}});
  std::vector expected(answers.statuses.size(), Status::invalid_input);
  expected[0] = expected[1] = Status::ok;
  CHECK(answers.statuses == expected);
  CHECK(answers.responses[0] != answers.responses[1]);
}

TEST_CASE_FIXTURE(Signatures, "RSA: a claim must have the signature's own scheme") {
  const auto signature = to_block<2048>(support::sign(stock, theirs, digest, Pss{20}));
  const Digest relabelled = *Digest::from_bytes(Hash::sha512_256, digest.bytes());
  const auto answers =
      run<Verify<2048>>({{key.verifying, signature, digest, Pss{20}},
                         {key.verifying, signature, digest, Pss{Pss::any_salt}},
                         {key.verifying, signature, digest, Pss{}},
                         {key.verifying, signature, digest, Pss{20, Hash::sha1}},
                         {key.verifying, signature, digest, Pkcs1{}},
                         {key.verifying, signature, relabelled, Pss{20}},
                         {key.verifying, to_block<2048>(key.numbers.n), digest, Pss{20}},
                         {key.verifying, signature, {}, Pss{20}},
                         {{}, signature, digest, Pss{20}}});
  std::vector expected(answers.statuses.size(), Status::bad_signature);
  expected[0] = expected[1] = Status::ok;
  expected[7] = expected[8] = Status::invalid_input;
  CHECK(answers.statuses == expected);
}

TEST_CASE_FIXTURE(Signatures, "RSA: every bit of a padded block counts") {
  for (const Padding& padding : std::array<Padding, 3>{Pkcs1{}, Pss{}, Pss{Pss::any_salt}}) {
    const auto sound = to_block<2048>(
        support::raise_to_e(key.numbers, support::sign(stock, theirs, digest, padding)));
    std::size_t accepted = 0;
    for (std::size_t bit = 0; bit <= 2048; ++bit) {
      auto block = sound;
      if (bit < 2048) block[bit / 8] ^= static_cast<std::uint8_t>(1U << bit % 8);
      const bool encodes = detail::pkcs1::is_encoding_of(block, digest, padding);
      accepted += encodes ? 1 : 0;
      if (bit == 2048) CHECK(encodes);
    }
    CHECK(accepted == 1);
  }
}

}  // namespace of_rsa_signature
}  // namespace
}  // namespace gbp::test
