// The NIST-curve templates are general: given P-384's parameters, they agree with OpenSSL. Only
// this test has those parameters, so it always runs on the host.

#include <openssl/ec.h>

#include <algorithm>
#include <vector>

#include "gbp/host.hpp"
#include "gbp/ops/detail/kat/hex.hpp"
#include "gbp/ops/detail/nist_operations.hpp"
#include "nist_cases.hpp"
#include "operations.hpp"
#include "testing.hpp"

namespace gbp::test::of_nist_template {

using U384 = detail::UInt<12>;

// SP 800-186, section 3.2.1.4.
struct P384 {  // NOLINT(misc-use-internal-linkage): the templates look up its optional members
  using PrivateKey = Bytes<48, struct PrivateKeyTag>;
  using PublicKey = Bytes<96, struct PublicKeyTag>;
  using SharedSecret = Bytes<48, struct SharedSecretTag>;
  using Digest = Bytes<48, struct DigestTag>;
  using Signature = Bytes<96, struct SignatureTag>;
  struct KeyPair {
    PrivateKey private_key;
    PublicKey public_key;
  };
  struct Exchange {
    PrivateKey mine;
    PublicKey theirs;
  };
  struct Claim {
    PublicKey public_key;
    Signature signature;
    Digest digest;
  };

  struct Prime {
    static constexpr U384 value() {
      return {~0U, 0, 0, ~0U, 0xfffffffe, ~0U, ~0U, ~0U, ~0U, ~0U, ~0U, ~0U};
    }
  };
  struct Order {
    static constexpr U384 value() {
      return {0xccc52973, 0xecec196a, 0x48b0a77a, 0x581a0db2, 0xf4372ddf, 0xc7634d81,
              ~0U,        ~0U,        ~0U,        ~0U,        ~0U,        ~0U};
    }
  };
  static constexpr U384 b() {
    return {0xd3ec2aef, 0x2a85c8ed, 0x8a2ed19d, 0xc656398d, 0x5013875a, 0x0314088f,
            0xfe814112, 0x181d9c6e, 0xe3f82d19, 0x988e056b, 0xe23ee7e4, 0xb3312fa7};
  }
  static constexpr U384 generator_x() {
    return {0x72760ab7, 0x3a545e38, 0xbf55296c, 0x5502f25d, 0x82542a38, 0x59f741e0,
            0x8ba79b98, 0x6e1d3b62, 0xf320ad74, 0x8eb1c71e, 0xbe8b0537, 0xaa87ca22};
  }
  static constexpr U384 generator_y() {
    return {0x90ea0e5f, 0x7a431d7c, 0x1d7e819d, 0x0a60b1ce, 0xb5f0b8c0, 0xe9da3113,
            0x289a147c, 0xf8f41dbd, 0x9292dc29, 0x5d9e98bf, 0x96262c6f, 0x3617de4a};
  }
  static constexpr bool has_horizontal_tangent = true;
};

}  // namespace gbp::test::of_nist_template

namespace gbp::detail::nist {

template <>
struct Listing<test::of_nist_template::P384> {
  static constexpr Family family = Family::p256;
  static constexpr std::uint32_t first_wire_id = 0;
  static constexpr NameAndCost keygen{"test_keygen", 1};
  static constexpr NameAndCost derive{"test_ecdh", 1};
  static constexpr NameAndCost sign{"test_sign", 1};
  static constexpr NameAndCost verify{"test_verify", 1};
};

// Computed with Python's integers. The key is SHA-384 of "key", and the digest that of "sample".
template <>
struct Known<test::of_nist_template::P384> {
  using Curve = test::of_nist_template::P384;
  static constexpr auto private_key = from_hex<Curve::PrivateKey>(
      "1b745a0d500302e629864e2a6ccc4b8ff4cd2b9e66d4005f"
      "288b13b52d70735755f875182516379fb413e775a1afbdb5");
  static constexpr auto public_key = from_hex<Curve::PublicKey>(
      "d5136d1655c65b914e665c9ed35e4e01d1d8da847736957a"
      "6a751ea4cf2f80a1380f08c2ae239bc498d1b1bb3fba744f"
      "0e746b1ce69a33ebe8e8a90604f1b2804397cf0410fed1be"
      "b08a12e00f8e7f3ec07a6774569844826d0370826f7f1f9f");
  static constexpr auto digest = from_hex<Curve::Digest>(
      "9a9083505bc92276aec4be312696ef7bf3bf603f4bbd3811"
      "96a029f340585312313bca4a9b5b890efee42c77b1ee25fe");
  static constexpr auto drawn_scalar = from_hex<Curve::PrivateKey>(
      "374ad8b83fe02477ab00e75b0484f34e0b117979d7d2b069"
      "98bffe7359b0b899b75f9fdb3427dd56ae833029e3bc75d8");
  static constexpr auto drawn_point = from_hex<Curve::PublicKey>(
      "58db12d3d0d67a417ae75c70e50839995eed9a8a94ed2829"
      "4006c1fd45e383a83b564d17914f61aaaa67306e15a617e0"
      "9a44e5b422d88531d6f80c80b644d1501a11a12e0ed4910e"
      "832e31a35f1b042f7e15d057034842abc6b5a65f012600e0");
  static constexpr auto shared_secret = from_hex<Curve::SharedSecret>(
      "394db92b6080ed50ef7bbfc7f55c7fc5ebc5da34cf63acc3"
      "92a108ff68b4d26c665c95c3ead3c34f120dffe908d41167");
  static constexpr auto drawn_signature = from_hex<Curve::Signature>(
      "58db12d3d0d67a417ae75c70e50839995eed9a8a94ed2829"
      "4006c1fd45e383a83b564d17914f61aaaa67306e15a617e0"
      "210978015d7c0228f8b6dacbeb23930a9769442de69ff0fb"
      "1cc278cc81ec5be50462facaab65e1aa0d589ab6d0e8ce50");
  static constexpr auto hedged_signature = from_hex<Curve::Signature>(
      "b8635a74c5a8f0456d95336689ffd54cd4e5206ddf98820d"
      "7e18204130b8563b238db0bea15315c03833f76e6a3aff42"
      "f1cd5a449fc18ba4f850c191c631cec7fc6b8c361dc9ce74"
      "427bf02a7b12bd1b6d2c000203ee3e2cff3f65a3aa7d3438");
};

}  // namespace gbp::detail::nist

namespace gbp::test::of_nist_template {
namespace {

namespace nist = detail::nist;
using nist::read_number;
using nist::read_pair;
using nist::write_number;
using nist::write_pair;

struct OnP384 : NistCases<P384, NID_secp384r1> {
  Host host;
  const U384 minus_one = p.subtract({}, {1});

  // Calls check(request, status, response) for each request, in both shapes.
  template <class Op>
  void for_each_answer(const std::vector<typename Op::Request>& requests, auto check) {
    for (const Shape shape : {Shape::throughput, Shape::latency}) {
      Dispatcher<Op, Host> dispatcher{host, {.shape = shape}};
      const auto answers = run_all(dispatcher, requests);
      for (std::size_t i = 0; i < requests.size(); ++i) {
        CAPTURE(i);
        check(requests[i], answers.statuses[i], answers.responses[i]);
      }
    }
  }

  static bool openssl_verifies(const Claim& claim) {
    std::array<std::uint8_t, 97> point{POINT_CONVERSION_UNCOMPRESSED};
    std::ranges::copy(claim.public_key, point.begin() + 1);
    const support::Key key{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-384")};
    REQUIRE(EVP_PKEY_set1_encoded_public_key(key.get(), point.data(), point.size()) == 1);

    const auto [r, s] = read_pair(claim.signature);
    const support::Handle<ECDSA_SIG, ECDSA_SIG_free> pair{ECDSA_SIG_new()};
    REQUIRE(ECDSA_SIG_set0(pair.get(), to_number(r).release(), to_number(s).release()) == 1);
    std::array<std::uint8_t, 104> der{};
    std::uint8_t* end = der.data();
    const auto size = static_cast<std::size_t>(i2d_ECDSA_SIG(pair.get(), &end));

    const support::KeyContext context{EVP_PKEY_CTX_new_from_pkey(nullptr, key.get(), nullptr)};
    REQUIRE(EVP_PKEY_verify_init(context.get()) == 1);
    const int verdict =
        EVP_PKEY_verify(context.get(), der.data(), size, claim.digest.data(), claim.digest.size());
    ERR_clear_error();
    return verdict == 1;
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
      CHECK(openssl_verifies({combine(d), signature, request.digest}));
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
    CHECK(openssl_verifies(one.claim) == one.valid);
    claims.push_back(one.claim);
  }
  for_each_answer<nist::Verify<P384>>(claims, [&](const Claim& given, Status status, Nothing) {
    const bool valid = cases.at(static_cast<std::size_t>(&given - claims.data())).valid;
    CHECK(status == (valid ? Status::ok : Status::bad_signature));
  });
}

}  // namespace
}  // namespace gbp::test::of_nist_template
