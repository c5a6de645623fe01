#include "support/nist.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "curve_kernels.hpp"
#include "nist_cases.hpp"
#include "under_test.hpp"
#include "vectors.hpp"

namespace gbp::test::of_p256 {
namespace {

using namespace p256;
using detail::U256;
using detail::nist::read_pair;
using detail::nist::write_number;
using detail::nist::write_pair;
using support::Library;

constexpr U256 all_ones{~0U, ~0U, ~0U, ~0U, ~0U, ~0U, ~0U, ~0U};

struct P256 : UnderTest, P256Cases {
  std::vector<KeyPair> random_pairs(std::size_t count) {
    return run_both<Online<Keygen::Kernel>>(random_records<Draw>(count)).responses;
  }

  std::vector<KeyAndDigest> random_digests(const std::vector<KeyPair>& pairs) {
    const auto digests = random_records<Digest>(pairs.size());
    std::vector<KeyAndDigest> requests(pairs.size());
    for (std::size_t i = 0; i < pairs.size(); ++i)
      requests[i] = {*SigningKey::prepare(pairs[i].private_key), digests[i]};
    return requests;
  }

  // Returns the statuses, having compared each answer with OpenSSL's.
  std::vector<Status> derive_as_openssl(const std::vector<Exchange>& requests) {
    const auto answers = run_both<Derive>(requests);
    CHECK(disagreements(requests.size(), [&](const Library& stock, std::size_t i) {
            const auto secret = support::derive(stock, requests[i]);
            return answers.statuses[i] == (secret ? Status::ok : Status::invalid_input) &&
                   answers.responses[i] == secret.value_or(SharedSecret{});
          }) == 0);
    return answers.statuses;
  }
  std::vector<Status> verify_as_openssl(const std::vector<Claim>& claims) {
    auto statuses = run_both<Verify>(claims).statuses;
    CHECK(disagreements(claims.size(), [&](const Library& stock, std::size_t i) {
            const Status refusal =
                is_valid(claims[i].public_key) ? Status::bad_signature : Status::invalid_input;
            return statuses[i] == (support::verifies(stock, claims[i]) ? Status::ok : refusal);
          }) == 0);
    return statuses;
  }

  template <class Op>
  void check_signatures(const std::vector<KeyPair>& pairs,
                        const std::vector<KeyAndDigest>& requests, const Options& options = {}) {
    const auto signatures = run<Op>(requests, options).responses;
    CHECK(disagreements(pairs.size(), [&](const Library& stock, std::size_t i) {
            return support::verifies(stock,
                                     {pairs[i].public_key, signatures[i], requests[i].digest});
          }) == 0);
    std::set<U256> nonces;
    for (const Signature& signature : signatures) nonces.insert(read_pair(signature)[0]);
    CHECK(nonces.size() == signatures.size());
  }
};

TEST_CASE_FIXTURE(P256, "random P-256 keys are pairs to OpenSSL, and derive what it does") {
  const auto pairs = random_pairs(random_cases());
  CHECK(disagreements(pairs.size(), [&](const Library& stock, std::size_t i) {
          return support::is_pair(stock, pairs[i].private_key, pairs[i].public_key);
        }) == 0);
  std::vector<Exchange> requests(pairs.size());
  for (std::size_t i = 0; i < pairs.size(); ++i)
    requests[i] = {pairs[i].private_key, pairs[(i + 1) % pairs.size()].public_key};
  CHECK(std::ranges::count(derive_as_openssl(requests), Status::ok) == requests.size());
}

TEST_CASE_FIXTURE(P256, "OpenSSL accepts random ECDSA signatures, hybrid and online") {
  const auto pairs = random_pairs(random_cases());
  const auto requests = random_digests(pairs);
  check_signatures<SignPrecomputedUnsafeIfCloned>(pairs, requests);
  check_signatures<SignOnline>(pairs, requests);
}

TEST_CASE_FIXTURE(P256, "random ECDSA claims, half with one bit flipped, get OpenSSL's verdict") {
  const auto pairs = random_pairs(random_cases());
  const auto requests = random_digests(pairs);
  const auto signatures = run<Sign>(requests).responses;
  std::vector<Claim> claims(pairs.size());
  for (std::size_t i = 0; i < claims.size(); ++i) {
    claims[i] = {pairs[i].public_key, signatures[i], requests[i].digest};
    if (i % 2 == 1) flip_a_bit(random, std::span{&claims[i], 1});
  }
  CHECK(std::ranges::count(verify_as_openssl(claims), Status::ok) == (claims.size() + 1) / 2);
}

TEST_CASE_FIXTURE(P256, "fixed-base multiplication on P-256, at the edges and with every digit") {
  std::vector<U256> scalars = edge_scalars();
  for (const U256& pattern : every_digit_in_every_window()) {
    if (pattern != U256{}) scalars.push_back(n.reduce(pattern));
  }
  std::vector<PrivateKey> keys(scalars.size());
  std::ranges::transform(scalars, keys.begin(), &write_number<PrivateKey>);
  const auto found = run_both<Online<ChosenScalarKernel>>(keys).responses;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    CHECK(found[i].point == combine(scalars[i]));
    CHECK(n.multiply(found[i].nonce.inverse, scalars[i]) ==
          detail::nist::Scalar<detail::nist::P256>::radix().limbs);
  }
}

TEST_CASE_FIXTURE(P256, "ECDH with scalars at the ladder's edges, and the point with x = 0") {
  std::vector<Exchange> requests;
  for (const PublicKey& point : {combine({1}), point_from({}), point_from(n.prime)}) {
    for (const U256& scalar : edge_scalars())
      requests.push_back({write_number<PrivateKey>(scalar), point});
  }
  CHECK(std::ranges::count(derive_as_openssl(requests), Status::ok) == requests.size());
}

// A windowed method adds equal or opposite points only for keys within two windows of 0 or n.
// Whether it notices can depend on the point, so each key meets many.
TEST_CASE_FIXTURE(P256, "ECDH with keys near 0, n and each power of two, and many peers") {
  std::vector<U256> scalars;
  for (std::uint32_t distance = 1; distance <= 130; ++distance) scalars.push_back({distance});
  for (std::size_t bit = 8; bit < 256; bit += on_card || on_multibuffer ? 1 : 31) {
    scalars.emplace_back()[bit / 32] = 1U << bit % 32;
  }
  const std::size_t peers_each = on_card || on_multibuffer ? 200 : 1;
  const auto peers = random_pairs(peers_each + 20);
  std::vector<Exchange> requests;
  for (const U256& scalar : scalars) {
    for (const U256& key : {scalar, n.subtract({}, scalar)}) {
      for (std::size_t i = 0; i < peers_each; ++i) {
        requests.push_back(
            {write_number<PrivateKey>(key), peers[requests.size() % peers.size()].public_key});
      }
    }
  }
  CHECK(std::ranges::count(derive_as_openssl(requests), Status::ok) == requests.size());
}

// The peer chooses x, and so can give it long runs of zeros or ones in any implementation's limbs,
// with or without Montgomery's factor, which is 2^256 for 64-bit limbs and 2^260 for 52-bit ones.
TEST_CASE_FIXTURE(P256, "ECDH with points whose x has long carry chains") {
  const PrivateKey mine = random_pairs(1)[0].private_key;
  const U256 two_to_256 = p.add(p.reduce(all_ones), {1});
  std::vector<Exchange> requests;
  for (const U256& factor : {U256{1}, two_to_256, p.multiply(two_to_256, {16})}) {
    for (std::size_t bit = 0; bit < 256; bit += on_card || on_multibuffer ? 1 : 26) {
      U256 power{};
      power[bit / 32] = 1U << bit % 32;
      for (const U256& start : {power, p.subtract(power, {16}), p.subtract({}, power)}) {
        U256 limbs = start;
        const auto x = [&] { return p.multiply(limbs, p.invert(factor)); };
        while (read_pair(point_from(x()))[0] != x()) limbs = p.add(limbs, {1});
        requests.push_back({mine, point_from(x())});
      }
    }
  }
  CHECK(std::ranges::count(derive_as_openssl(requests), Status::ok) == requests.size());
}

TEST_CASE_FIXTURE(P256, "a bad point or private key fails alone") {
  const KeyPair good = random_pairs(1)[0];
  const auto [x, y] = read_pair(point_from({}));
  std::vector<Exchange> requests;
  for (const PublicKey& point :
       {PublicKey{}, write_pair<PublicKey>(p.prime, y), write_pair<PublicKey>(x, p.add(y, {1})),
        write_pair<PublicKey>(x, p.prime), write_pair<PublicKey>(all_ones, all_ones)}) {
    CHECK_FALSE(is_valid(point));
    requests.insert(requests.end(),
                    {{good.private_key, point}, {good.private_key, good.public_key}});
  }
  CHECK(std::ranges::count(derive_as_openssl(requests), Status::ok) == requests.size() / 2);

  for (const U256& scalar : {U256{}, n.prime, all_ones}) {
    const auto key = write_number<PrivateKey>(scalar);
    CHECK(SigningKey::prepare(key).status() == Status::invalid_input);
    const auto answers =
        run_both<Derive>({{key, good.public_key}, {good.private_key, good.public_key}});
    CHECK(answers.statuses == std::vector{Status::invalid_input, Status::ok});
    CHECK(answers.responses[0] == SharedSecret{});
  }
}

TEST_CASE_FIXTURE(P256, "ECDSA verification in the exceptional cases of the addition") {
  const auto cases = exceptional_claims();
  std::vector<Claim> claims(cases.size());
  std::ranges::transform(cases, claims.begin(), &Case::claim);
  const auto statuses = verify_as_openssl(claims);
  for (std::size_t i = 0; i < cases.size(); ++i) {
    CAPTURE(i);
    CHECK(statuses[i] == (cases[i].valid ? Status::ok : Status::bad_signature));
  }
}

// With r and s this small, r + n and s + n still fit.
TEST_CASE_FIXTURE(P256, "ECDSA takes r and s from 1 to n - 1 alone, and any digest") {
  const PublicKey sum = point_from({1});
  const U256 r = read_pair(sum)[0];
  const U256 s{7};
  const U256 e{9};
  const PublicKey key =
      combine(n.multiply(n.subtract({}, e), n.invert(r)), n.multiply(s, n.invert(r)), sum);
  const auto plus_n = [&](U256 value) {
    detail::add_to(value, n.prime);
    return value;
  };
  const auto claim = [&](const U256& digest, const U256& first, const U256& second) {
    return Claim{key, write_pair<Signature>(first, second), write_number<Digest>(digest)};
  };
  std::vector claims{claim(e, r, s), claim(e, r, n.subtract({}, s)), claim(plus_n(e), r, s),
                     claim(e, plus_n(r), s), claim(e, r, plus_n(s))};
  for (const U256& bad : {U256{}, n.prime, all_ones}) {
    claims.insert(claims.end(), {claim(e, bad, s), claim(e, r, bad), claim({}, bad, bad)});
  }
  std::vector expected(claims.size(), Status::bad_signature);
  std::fill_n(expected.begin(), 3, Status::ok);
  CHECK(verify_as_openssl(claims) == expected);
}

TEST_CASE_FIXTURE(P256, "ECDSA signs the extreme digests, and refuses an unprepared key") {
  const auto pairs = random_pairs(3);
  auto requests = random_digests(pairs);
  requests[0].digest = {};
  requests[1].digest = write_number<Digest>(n.prime);
  requests[2].digest = write_number<Digest>(all_ones);
  for (const Shape shape : both_shapes) {
    check_signatures<SignPrecomputedUnsafeIfCloned>(pairs, requests, {.shape = shape});
    check_signatures<SignOnline>(pairs, requests, {.shape = shape});
  }
  requests[1].key = {};
  const std::vector expected{Status::ok, Status::invalid_input, Status::ok};
  CHECK(run<SignPrecomputedUnsafeIfCloned>(requests).statuses == expected);
  CHECK(run<SignOnline>(requests).statuses == expected);
}

TEST_CASE_FIXTURE(P256, "a wiped nonce, or one that makes s zero, gives no signature") {
  const auto seven = write_number<PrivateKey>({7});
  auto nonce = run<Online<ChosenScalarKernel>>({seven}).responses[0].nonce;
  const KeyAndDigest request{*SigningKey::prepare(seven),
                             write_number<Digest>(n.subtract({}, n.multiply(nonce.r, {7})))};
  Signature signature{};
  CHECK(SignPrecomputedUnsafeIfCloned::finish(Once{nonce}, request, signature) ==
        Status::invalid_input);
  CHECK(SignPrecomputedUnsafeIfCloned::finish(Once{nonce}, {request.key, {{1}}}, signature) ==
        Status::invalid_input);
  CHECK(signature == Signature{});
}

TEST_CASE_FIXTURE(P256,
                  "an online nonce changes with the key and the digest, though the seed repeats") {
  const SignOnline::Kernel::In first{{}, {{1}}, {{1}}};
  const auto signatures =
      run_both<Online<SignOnline::Kernel>>(
          {first, first, {{}, {{2}}, {{1}}}, {{}, {{1}}, {{2}}}, {{{}, 1}, {{1}}, {{1}}}})
          .responses;
  CHECK(signatures[0] == signatures[1]);
  std::set<U256> nonces;
  for (const Signature& signature : signatures) nonces.insert(read_pair(signature)[0]);
  CHECK(nonces.size() == 4);
}

std::vector<Vector> p256_vectors(const char* file) {
  auto vectors = read_vectors(file);
  std::erase_if(vectors, [](const Vector& vector) { return vector.fields.at("curve") != "p256"; });
  REQUIRE(!vectors.empty());
  return vectors;
}

TEST_SUITE("vectors") {
  TEST_CASE_FIXTURE(UnderTest, "NIST's P-256 keys and secrets") {
    for (const Vector& vector : p256_vectors("ec_keycheck.txt")) {
      CAPTURE(vector.fields.at("id"));
      const bool fits = vector.bytes("qx").size() == 32 && vector.bytes("qy").size() == 32;
      CHECK((fits && is_valid(vector.bytes<PublicKey>("qx", "qy"))) == vector.is_valid());
    }
    for (const Shape shape : both_shapes) {
      For<Online<ChosenScalarKernel>> fixed_base{backend, {.shape = shape}};
      For<Derive> derive{backend, {.shape = shape}};
      for (const Vector& vector : p256_vectors("ec_keygen.txt")) {
        CHECK(fixed_base.call(vector.bytes<PrivateKey>("d"))->point ==
              vector.bytes<PublicKey>("qx", "qy"));
      }
      for (const Vector& vector : p256_vectors("ecdh.txt")) {
        CHECK(*derive.call(
                  {vector.bytes<PrivateKey>("d"), vector.bytes<PublicKey>("peer_x", "peer_y")}) ==
              vector.bytes<SharedSecret>("z"));
      }
    }
  }

  TEST_CASE_FIXTURE(UnderTest, "NIST's and RFC 6979's ECDSA signatures") {
    const auto claim_of = [](const Vector& vector) {
      return Claim{vector.bytes<PublicKey>("qx", "qy"), vector.bytes<Signature>("r", "s"),
                   to_digest(vector.bytes("digest"))};
    };
    for (const Shape shape : both_shapes) {
      For<Online<ChosenScalarKernel>> fixed_base{backend, {.shape = shape}};
      For<Verify> verify{backend, {.shape = shape}};
      for (const char* file :
           {"ecdsa_sign.txt", "ecdsa_sign_deterministic.txt", "ecdsa_rfc6979.txt"}) {
        for (const Vector& vector : p256_vectors(file)) {
          CAPTURE(vector.fields.at("id"));
          const Claim claim = claim_of(vector);
          auto nonce = fixed_base.call(vector.bytes<PrivateKey>("k"))->nonce;
          Signature signature{};
          CHECK(SignPrecomputedUnsafeIfCloned::finish(
                    Once{nonce},
                    {*SigningKey::prepare(vector.bytes<PrivateKey>("d")), claim.digest},
                    signature) == Status::ok);
          CHECK(signature == claim.signature);
          CHECK(verify.call(claim).status() == Status::ok);
        }
      }
      for (const Vector& vector : p256_vectors("ecdsa_verify.txt")) {
        CAPTURE(vector.fields.at("id"));
        CHECK(verify.call(claim_of(vector)).status() ==
              (vector.is_valid() ? Status::ok : Status::bad_signature));
      }
    }
  }
}

}  // namespace
}  // namespace gbp::test::of_p256
