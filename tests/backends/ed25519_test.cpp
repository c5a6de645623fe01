#include "support/ed25519.hpp"

#include <algorithm>
#include <vector>

#include "ed25519_cases.hpp"
#include "under_test.hpp"
#include "vectors.hpp"

namespace gbp::test::of_ed25519 {
namespace {

using namespace ed25519;
using support::Library;

struct Ed25519 : UnderTest {
  const std::vector<PrivateKey> seeds = random_records<PrivateKey>(on_card ? 10000 : 20);

  // Request i is for seed i modulo their number.
  std::vector<KeyAndMessage> messages_of(const std::vector<std::size_t>& sizes) {
    std::vector<SigningKey> keys(std::min(seeds.size(), sizes.size()));
    for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = *SigningKey::prepare(seeds[i]);
    std::vector<KeyAndMessage> requests(sizes.size());
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      requests[i] = {keys[i % keys.size()], random_records<std::uint8_t>(sizes[i])};
    }
    return requests;
  }

  // Signs as OpenSSL does, and returns the claims, with a bit flipped in each second one.
  std::vector<Claim> sign_as_openssl(const std::vector<KeyAndMessage>& requests) {
    const auto signatures = run_both<Sign>(requests).responses;
    CHECK(disagreements(requests.size(), [&](const Library& stock, std::size_t i) {
            return signatures[i] ==
                   support::sign(stock, seeds[i % seeds.size()], requests[i].message.bytes());
          }) == 0);

    std::vector<Claim> claims(requests.size());
    for (std::size_t i = 0; i < claims.size(); ++i) {
      Claim& claim = claims[i];
      claim = {requests[i].key.public_key(), signatures[i], requests[i].message};
      if (i % 2 == 0) continue;
      if (i % 3 == 0) {
        flip_a_bit(random, std::span{claim.public_key});
      } else if (i % 3 == 1 || claim.message.bytes().empty()) {
        flip_a_bit(random, std::span{claim.signature});
      } else {
        std::vector changed(claim.message.bytes().begin(), claim.message.bytes().end());
        flip_a_bit(random, std::span{changed});
        claim.message = changed;
      }
    }
    return claims;
  }

  // Returns how many were valid.
  std::size_t verify_as_openssl(const std::vector<Claim>& claims) {
    const auto statuses = run_both<Verify>(claims).statuses;
    CHECK(disagreements(claims.size(), [&](const Library& stock, std::size_t i) {
            const bool refused =
                statuses[i] == Status::bad_signature || statuses[i] == Status::invalid_input;
            return support::verifies(stock, claims[i]) ? statuses[i] == Status::ok : refused;
          }) == 0);
    return static_cast<std::size_t>(std::ranges::count(statuses, Status::ok));
  }
};

TEST_CASE_FIXTURE(UnderTest, "random Ed25519 keys are pairs to OpenSSL") {
  const auto pairs =
      run_both<Online<Keygen::Kernel>>(random_records<Draw>(random_cases())).responses;
  CHECK(disagreements(pairs.size(), [&](const Library& stock, std::size_t i) {
          return support::public_key(stock, pairs[i].private_key) == pairs[i].public_key;
        }) == 0);
}

// Every length up to 300 comes, and with it every place where SHA-512's padding can fall.
TEST_CASE_FIXTURE(Ed25519, "random Ed25519 signatures and verdicts are OpenSSL's") {
  std::vector<std::size_t> sizes(std::max<std::size_t>(random_cases(), 301));
  for (std::size_t i = 0; i < sizes.size(); ++i) sizes[i] = i % 301;
  CHECK(verify_as_openssl(sign_as_openssl(messages_of(sizes))) == (sizes.size() + 1) / 2);
}

TEST_CASE_FIXTURE(Ed25519,
                  "Ed25519 messages on both sides of the device's limit, and beyond an arena") {
  std::vector<std::size_t> sizes;
  for (const std::size_t size :
       {longest_hashed_on_device, longest_hashed_on_device + 1, (std::size_t{1} << 20) + 1}) {
    sizes.insert(sizes.end(), {size, size, 3, 3});
  }
  CHECK(verify_as_openssl(sign_as_openssl(messages_of(sizes))) == sizes.size() / 2);
}

TEST_CASE_FIXTURE(
    Ed25519, "small-order, mixed-order and non-canonical Ed25519 inputs get OpenSSL's verdict") {
  const auto claims = odd_ed25519_claims();
  const std::size_t valid = verify_as_openssl(claims);
  CHECK(valid > 30);
  CHECK(valid < claims.size() / 2);
}

TEST_CASE_FIXTURE(Ed25519, "Ed25519 tells a bad key from a bad signature, and refuses S + L") {
  const Claim good = sign_as_openssl(messages_of({5}))[0];
  Claim unreduced = good;
  auto halves = detail::to_limbs(good.signature);
  detail::add_to(halves.high, detail::eddsa::Order::value());
  unreduced.signature = detail::to_bytes<Signature>(halves);
  Claim largest = good;
  std::fill(largest.signature.begin() + 32, largest.signature.end(), 0xff);
  Claim off_curve = good;
  off_curve.public_key = {{2}};

  const std::vector claims{unreduced, largest, off_curve, good};
  CHECK(verify_as_openssl(claims) == 1);
  CHECK(run<Verify>(claims).statuses == std::vector{Status::bad_signature, Status::bad_signature,
                                                    Status::invalid_input, Status::ok});
}

TEST_CASE_FIXTURE(Ed25519, "an unprepared Ed25519 key fails alone") {
  auto requests = messages_of({1, 1, 5000});
  requests[0].key = requests[2].key = {};
  CHECK(run<Sign>(requests).statuses ==
        std::vector{Status::invalid_input, Status::ok, Status::invalid_input});
}

TEST_SUITE("vectors") {
  TEST_CASE_FIXTURE(UnderTest, "the Ed25519 vectors of NIST, RFC 8032 and the authors") {
    for (const Shape shape : both_shapes) {
      For<Sign> sign{backend, {.shape = shape}};
      For<Verify> verify{backend, {.shape = shape}};
      const auto verdict = [&](const Vector& vector) {
        return verify
            .call({vector.bytes<PublicKey>("pk"), vector.bytes<Signature>("sig"),
                   vector.bytes("msg")})
            .status();
      };
      for (const char* file : {"ed25519_rfc8032.txt", "ed25519_sign.txt"}) {
        for (const Vector& vector : read_vectors(file)) {
          CAPTURE(vector.fields.at("id"));
          const SigningKey key = *SigningKey::prepare(vector.bytes<PrivateKey>("seed"));
          CHECK(key.public_key() == vector.bytes<PublicKey>("pk"));
          CHECK(*sign.call({key, vector.bytes("msg")}) == vector.bytes<Signature>("sig"));
          CHECK(verdict(vector) == Status::ok);
        }
      }
      for (const Vector& vector : read_vectors("ed25519_verify.txt")) {
        CHECK((verdict(vector) == Status::ok) == vector.is_valid());
      }
      for (const Vector& vector : read_vectors("ed25519_keycheck.txt")) {
        CHECK(verify.call({vector.bytes<PublicKey>("pk"), {}, {}}).status() ==
              (vector.is_valid() ? Status::bad_signature : Status::invalid_input));
      }
    }
  }

  TEST_CASE("NIST's SHA-512 vectors") {
    int checked = 0;
    for (const Vector& vector : read_vectors("sha1_sha2.txt")) {
      if (vector.fields.at("hash") != "sha512") continue;
      using Digest = Bytes<64, void>;
      CHECK(detail::to_bytes<Digest>(detail::sha512<0>({}, vector.bytes("msg"))) ==
            vector.bytes<Digest>("digest"));
      ++checked;
    }
    CHECK(checked > 0);
  }
}

}  // namespace
}  // namespace gbp::test::of_ed25519
