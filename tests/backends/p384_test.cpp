// P-384 has the templates that p256_test.cpp covers in depth. These tests are of what differs.

#include "gbp/ops/p384.hpp"

#include <algorithm>
#include <vector>

#include "nist_cases.hpp"
#include "support/nist.hpp"
#include "under_test.hpp"
#include "vectors.hpp"

namespace gbp::test::of_p384 {
namespace {

namespace nist = detail::nist;
using nist::P384;
using nist::read_number;
using nist::read_pair;
using nist::write_number;
using nist::write_pair;
using U384 = P384::U384;

struct OnP384 : UnderTest, NistCases<P384, NID_secp384r1> {
  const support::Library reference;
  const U384 minus_one = p.subtract({}, {1});

  // Calls check(request, status, response) for each request, in both shapes.
  template <class Op>
  void for_each_answer(const std::vector<typename Op::Request>& requests, auto check) {
    for (const Shape shape : both_shapes) {
      const auto answers = run<Op>(requests, {.shape = shape});
      for (std::size_t i = 0; i < requests.size(); ++i) {
        CAPTURE(i);
        check(requests[i], answers.statuses[i], answers.responses[i]);
      }
    }
  }

  template <class Op>
  void check_signatures() {
    U384 all_ones{};
    all_ones.fill(~0U);
    std::vector<typename Op::Request> requests;
    const U384 d = n.subtract({}, {1});
    const auto key = *nist::SigningKey<P384>::prepare(write_number<P384::PrivateKey>(d));
    for (const U384& digest : {U384{}, n.prime, all_ones, P384::b()}) {
      requests.push_back({key, write_number<P384::Digest>(digest)});
    }
    for_each_answer<Op>(requests, [&](const auto& request, Status status, const auto& signature) {
      CHECK(status == Status::ok);
      CHECK(support::verifies(reference, Claim{combine(d), signature, request.digest}));
    });
  }
};

TEST_CASE_FIXTURE(OnP384, "P-384 key generation gives OpenSSL's public keys") {
  for_each_answer<nist::Keygen<P384>>(
      std::vector<Nothing>(16), [&](Nothing, Status status, const P384::KeyPair& pair) {
        REQUIRE(status == Status::ok);
        CHECK(pair.public_key == combine(read_number(pair.private_key)));
      });
  const auto& table = detail::built_table<nist::BaseTable<P384>>();
  for (const U384& k : edge_scalars()) {
    CHECK(nist::encode(multiply_base(detail::LoopGroup<1>{}, table, k)) == combine(k));
    CHECK(nist::encode(multiply_base(detail::LoopGroup<4>{}, table, k)) == combine(k));
  }
}

TEST_CASE_FIXTURE(OnP384, "P-384 ECDH gives OpenSSL's secrets, also where x is 0 or -1") {
  REQUIRE(read_pair(point_from(minus_one))[0] == minus_one);
  std::vector<P384::Exchange> requests;
  const std::array points{combine({1}), point_from({}), point_from(minus_one)};
  for (const U384& k : edge_scalars()) {
    requests.push_back({write_number<P384::PrivateKey>(k), points.at(requests.size() % 3)});
  }
  for (const auto& point : points) {
    requests.push_back({write_number<P384::PrivateKey>(P384::b()), point});
  }
  for_each_answer<nist::Derive<P384>>(requests, [&](const auto& keys, Status status,
                                                    const auto& secret) {
    CHECK(status == Status::ok);
    CHECK(read_number(secret) == read_pair(combine({}, read_number(keys.mine), keys.theirs))[0]);
  });
}

TEST_CASE_FIXTURE(OnP384, "P-384 ECDH refuses keys that are out of range or off the curve") {
  const auto good = write_number<P384::PrivateKey>({7});
  const U384 y = read_pair(point_from({}))[1];
  for_each_answer<nist::Derive<P384>>(
      {{{}, combine({1})},
       {write_number<P384::PrivateKey>(n.prime), combine({1})},
       {good, write_pair<PublicKey>(p.prime, y)},
       {good, write_pair<PublicKey>({}, p.add(y, {1}))}},
      [](const auto&, Status status, const auto&) { CHECK(status == Status::invalid_input); });
}

TEST_CASE_FIXTURE(OnP384, "OpenSSL accepts P-384 signatures, online and from precomputed nonces") {
  check_signatures<nist::SignOnline<P384>>();
  check_signatures<nist::SignPrecomputed<P384>>();
}

TEST_CASE_FIXTURE(OnP384, "P-384 verification gives OpenSSL's verdict in the exceptional cases") {
  auto cases = exceptional_claims();
  const PublicKey key = point_from(minus_one);
  cases.push_back({claim(key, {5}, P384::b(), read_pair(combine({5}, P384::b(), key))[0]), true});
  std::vector<Claim> claims;
  for (const Case& one : cases) {
    CHECK(support::verifies(reference, one.claim) == one.valid);
    claims.push_back(one.claim);
  }
  for_each_answer<nist::Verify<P384>>(claims, [&](const Claim& given, Status status, Nothing) {
    const bool valid = cases.at(static_cast<std::size_t>(&given - claims.data())).valid;
    CHECK(status == (valid ? Status::ok : Status::bad_signature));
  });
}

TEST_CASE_FIXTURE(OnP384, "P-384's field multiplies as OpenSSL does, with long carry chains") {
  using F = nist::Fe<P384>;
  const std::array<u32, 4> usual{0, ~0U, 1, ~1U};
  const auto pattern = [&] {
    U384 limbs{};
    for (u32& limb : limbs)
      limb = random() % 6 == 0 ? static_cast<u32>(random()) : usual.at(random() % 4);
    return limbs;
  };
  const U384 over_radix = p.invert(F::one().limbs);
  for (int i = 0; i < 3000; ++i) {
    const U384 a = pattern();
    const F b{p.reduce(pattern())};
    REQUIRE(b.times_plain(a) == p.multiply(p.multiply(a, b.limbs), over_radix));
    REQUIRE(p.reduce(P384::Prime::divide_by_radix(a)) == p.multiply(a, over_radix));
  }
}

// A windowed method adds equal or opposite points only for keys within two windows of 0 or n.
TEST_CASE_FIXTURE(OnP384, "random P-384 keys, and those near 0 and n, derive what OpenSSL does") {
  const auto pairs =
      run_both<Online<p384::Keygen::Kernel>>(random_records<Draw>(random_cases() / 50 + 4))
          .responses;
  std::vector<P384::Exchange> requests;
  requests.reserve(pairs.size());
  for (const auto& pair : pairs)
    requests.push_back({pair.private_key, pairs[requests.size() / 2].public_key});
  const bool is_quick = on_card || on_multibuffer;
  for (u32 i = 0; i < (is_quick ? 130 * 20 : 8); ++i) {
    for (const U384& key : {U384{1 + i % 130}, n.subtract({}, {1 + i % 130})}) {
      requests.push_back(
          {write_number<P384::PrivateKey>(key), pairs[i / 130 % pairs.size()].public_key});
    }
  }
  const auto secrets = run_both<p384::Derive>(requests).responses;
  CHECK(disagreements(requests.size(), [&](const support::Library& library, std::size_t i) {
          return support::derive(library, requests[i]) == secrets[i];
        }) == 0);
}

TEST_CASE_FIXTURE(OnP384, "random P-384 claims, half with one bit flipped, get OpenSSL's verdict") {
  const auto key = *p384::SigningKey::prepare(write_number<P384::PrivateKey>(P384::b()));
  std::vector<p384::KeyAndDigest> requests;
  for (const auto& digest : random_records<P384::Digest>(random_cases() / 50 + 12))
    requests.push_back({key, digest});
  const P384::PublicKey public_key = key.public_key();
  std::vector<Claim> claims;
  for (const auto& signature : run<p384::Sign>(requests).responses) {
    claims.push_back({public_key, signature, requests[claims.size()].digest});
    if (claims.size() % 2 == 0) flip_a_bit(random, std::span{&claims.back(), 1});
  }
  const auto statuses = run_both<p384::Verify>(claims).statuses;
  CHECK(disagreements(claims.size(), [&](const support::Library& library, std::size_t i) {
          return (statuses[i] == Status::ok) == (i % 2 == 0) &&
                 support::verifies(library, claims[i]) == (i % 2 == 0);
        }) == 0);
}

std::vector<Vector> p384_vectors(const char* file) {
  auto vectors = read_vectors(file);
  std::erase_if(vectors, [](const Vector& vector) { return vector.fields.at("curve") != "p384"; });
  return vectors;
}

TEST_CASE_FIXTURE(OnP384, "NIST's and RFC 6979's P-384 records" * doctest::test_suite("vectors")) {
  using namespace p384;
  std::size_t records = 0;
  const auto each = [&](const char* file, auto check) {
    for (const Vector& vector : p384_vectors(file)) {
      CAPTURE(vector.fields.at("id"));
      check(vector);
      ++records;
    }
  };
  each("ec_keycheck.txt", [](const Vector& vector) {
    const bool fits = vector.bytes("qx").size() == 48 && vector.bytes("qy").size() == 48;
    CHECK((fits && is_valid(vector.bytes<PublicKey>("qx", "qy"))) == vector.is_valid());
  });
  each("ec_keygen.txt", [](const Vector& vector) {
    CHECK(SigningKey::prepare(vector.bytes<PrivateKey>("d"))->public_key() ==
          vector.bytes<PublicKey>("qx", "qy"));
  });
  const auto claim_of = [](const Vector& vector) {
    return Claim{vector.bytes<PublicKey>("qx", "qy"), vector.bytes<Signature>("r", "s"),
                 to_digest(vector.bytes("digest"))};
  };
  for (const Shape shape : both_shapes) {
    For<Derive> derive{backend, {.shape = shape}};
    For<Verify> verify{backend, {.shape = shape}};
    each("ecdh.txt", [&](const Vector& vector) {
      CHECK(*derive.call(
                {vector.bytes<PrivateKey>("d"), vector.bytes<PublicKey>("peer_x", "peer_y")}) ==
            vector.bytes<SharedSecret>("z"));
    });
    each("ecdsa_verify.txt", [&](const Vector& vector) {
      CHECK(verify.call(claim_of(vector)).status() ==
            (vector.is_valid() ? Status::ok : Status::bad_signature));
    });
  }
  for (const char* file : {"ecdsa_sign.txt", "ecdsa_sign_deterministic.txt", "ecdsa_rfc6979.txt"}) {
    each(file, [&](const Vector& vector) {
      const U384 k = read_number(vector.bytes<PrivateKey>("k"));
      auto nonce = nist::to_nonce(
          k,
          multiply_base(detail::LoopGroup<1>{}, detail::built_table<nist::BaseTable<P384>>(), k));
      const Claim claim = claim_of(vector);
      Signature signature{};
      CHECK(SignPrecomputedUnsafeIfCloned::finish(
                Once{nonce}, {*SigningKey::prepare(vector.bytes<PrivateKey>("d")), claim.digest},
                signature) == Status::ok);
      CHECK(signature == claim.signature);
    });
  }
  CHECK(records > 100);
}

}  // namespace
}  // namespace gbp::test::of_p384
