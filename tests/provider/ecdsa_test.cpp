// The provider's answers for ECDSA, beside the default provider's.

#include <array>
#include <tuple>
#include <vector>

#include "ec_fixture.hpp"

namespace gbp::test::evp {
namespace {

TEST_CASE_FIXTURE(Ec, "ECDSA signs and verifies digests of any length") {
  std::vector digests{Blob(32, 0), Blob(32, 0xff), n};
  for (const std::size_t size : {0U, 1U, 20U, 31U, 32U, 33U, 64U, 100U})
    digests.push_back(draw(size));
  for (const Blob& each : digests) {
    CHECK(verdict(q, sign_digest(offloaded, key(offloaded), each).bytes, each) == 1);
  }
  CHECK(count("p256_sign") == Counts{.backend = digests.size()});
  CHECK(count("p256_verify") == Counts{.backend = digests.size()});
  CHECK(verdict(q, sign_digest(unmodified, key(unmodified), digest).bytes, draw(32)) == 0);
}

TEST_CASE_FIXTURE(Ec, "ECDSA signatures with leading zeros are strict DER") {
  const KeyContext signer = begin(offloaded, key(offloaded), EVP_PKEY_sign_init);
  const KeyContext verifier = begin(unmodified, key(unmodified), EVP_PKEY_verify_init);
  int found = 0;
  for (int i = 0; i < 20000 && found < 2; ++i) {
    const Blob signature = sign(signer, digest).bytes;
    REQUIRE(verify(verifier, signature, digest) == 1);
    if (signature.at(3) < 32 || signature.at(5U + signature[3]) < 32) ++found;
  }
  CHECK(found == 2);
}

TEST_CASE_FIXTURE(Ec, "ECDSA refuses all but strict DER") {
  const Blob point = combine(draw(32));
  const Blob s = join({0x80}, draw(31));
  const Blob signer = recover(point, s, digest);
  const Blob good = der(x(point), s);
  REQUIRE(verdict(signer, good, digest) == 1);

  const auto element = [](std::uint8_t tag, const Blob& contents) {
    return join({tag, static_cast<std::uint8_t>(contents.size())}, contents);
  };
  const Blob body{good.begin() + 2, good.end()};
  const Blob r{body.begin(), body.end() - 35};
  std::vector<Blob> malformed{
      join(good, Blob{0}),
      join({0x30, 0x81, good[1]}, body),
      join({0x30, 0x80}, body, Blob{0, 0}),
      element(0x31, body),
      element(0x30, r),
      element(0x30, join(body, r)),
      element(0x30, join(r, element(2, s))),
      element(0x30, join(r, element(2, join({0, 0}, s)))),
      element(0x30, join(r, element(2, {}))),
      element(0x30, join(r, element(3, join({0}, s)))),
      element(0x30, join(r, Blob{2, 0x81, 33, 0}, s)),
  };
  for (auto end = good.begin(); end != good.end(); ++end) malformed.emplace_back(good.begin(), end);
  for (const Blob& signature : malformed) CHECK(verdict(signer, signature, digest) == -1);
  CHECK(count("p256_verify") == Counts{.backend = 1, .cpu = malformed.size()});

  for (std::size_t bit = 0; bit < 8 * good.size(); bit += 3) {
    Blob flipped = good;
    flipped[bit / 8] ^= static_cast<std::uint8_t>(1U << bit % 8);
    CHECK(verdict(signer, flipped, digest) != 1);
  }
  same([&](const Library& library) {
    return Scheme{key(library), "SHA256"}.verify(library, {}, digest);
  });
}

TEST_CASE_FIXTURE(Ec, "ECDSA takes r and s from 1 to n - 1 alone") {
  const Blob point = first_above({0});
  const Blob r = x(point);
  for (const Blob& s : {Blob{1}, Blob{0x80}, minus({0}, {1})}) {
    const Blob signer = recover(point, s, digest);
    CHECK(verdict(signer, der(r, s), digest) == 1);
    CHECK(verdict(signer, der(plus(r, n), s), digest) == 0);
    CHECK(verdict(signer, der(r, plus(s, n)), digest) == 0);
    for (const Blob& bad : {Blob{0}, n, Blob(32, 0xff), Blob(40, 1)}) {
      CHECK(verdict(signer, der(bad, s), digest) == 0);
      CHECK(verdict(signer, der(r, bad), digest) == 0);
    }
  }

  const Blob beyond = first_above(n);  // its x is reduced
  CHECK(verdict(recover(beyond, d, digest), der(minus(x(beyond), n), d), digest) == 1);
  CHECK(verdict(recover(beyond, d, digest), der(x(beyond), d), digest) == 0);
}

TEST_CASE_FIXTURE(Ec, "ECDSA verification may double, or reach infinity, in its last addition") {
  for (const Blob& secret_key : {d, Blob{1}, Blob{2}, minus({0}, {1})}) {
    const Blob k = draw(32);
    const Blob r = x(combine(k));
    const Blob e = times(r, secret_key);
    const Blob signature = der(r, over(times(e, {2}), k));
    CHECK(verdict(combine(secret_key), signature, e) == 1);
    CHECK(verdict(combine(secret_key), signature, minus({0}, e)) == -1);
  }
  CHECK(count("p256_verify") == Counts{.backend = 8});
}

TEST_CASE_FIXTURE(Ec, "a message may come in parts, and its context be copied and used again") {
  const Library on_cpu = load({{"GBP_OFFLOAD", "never"}});
  const Blob head = draw(100);
  const Blob tail = draw(5000);
  const Key judge = key(unmodified);
  for (const Library* library : {&offloaded, &on_cpu}) {
    for (const char* hash : {"SHA1", "SHA256", "SHA3-512", static_cast<const char*>(nullptr)}) {
      const Key mine = key(*library);
      const HashContext original = Scheme{mine, hash}.begin(*library, EVP_DigestSignInit_ex);
      const HashContext copy{EVP_MD_CTX_new()};
      REQUIRE(EVP_DigestSignUpdate(original.get(), head.data(), head.size()) == 1);
      REQUIRE(EVP_MD_CTX_copy_ex(copy.get(), original.get()) == 1);
      const Blob signature = Scheme::sign(copy, tail).bytes;
      CHECK(Scheme{judge, hash}.verify(unmodified, signature, join(head, tail)) == 1);
      CHECK(Scheme{mine, hash}.verify(*library, signature, join(head, tail)) == 1);
      CHECK(Scheme{mine, hash}.verify(*library, signature, head) == 0);

      EVP_MD_CTX_set_flags(original.get(), EVP_MD_CTX_FLAG_FINALISE);
      CHECK(Scheme{judge, hash}.verify(unmodified, Scheme::sign(original, {}).bytes, head) == 1);
      REQUIRE(EVP_DigestSignInit(original.get(), nullptr, EVP_sha384(), nullptr, nullptr) == 1);
      CHECK(Scheme{judge, "SHA384"}.verify(unmodified, Scheme::sign(original, tail).bytes, tail) ==
            1);
    }
  }
  CHECK(count("p256_sign") == Counts{.backend = 12});
  CHECK(count("p256_verify") == Counts{.backend = 8});
  CHECK(counts(on_cpu, "p256_sign") == Counts{.cpu = 12});
  CHECK(counts(on_cpu, "p256_verify") == Counts{.cpu = 8});
}

TEST_CASE_FIXTURE(Ec, "ECDSA takes the NULL hash where OpenSSL does") {
  const Blob signature = sign_digest(unmodified, key(unmodified), {}).bytes;
  same([&](const Library& library) {
    const Key mine = key(library);
    const HashContext probe{EVP_MD_CTX_new()};
    if (EVP_DigestSignInit_ex(probe.get(), nullptr, "NULL", library.get(), nullptr, mine.get(),
                              nullptr) != 1) {
      return false;
    }
    CHECK(verify_digest(unmodified, key(unmodified), Scheme::sign(probe, digest).bytes, {}) == 1);
    CHECK(Scheme{mine, "NULL"}.verify(library, signature, digest) == 1);
    return true;
  });
}

}  // namespace
}  // namespace gbp::test::evp
