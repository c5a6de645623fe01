#include "support/x25519.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "curve_kernels.hpp"
#include "under_test.hpp"
#include "vectors.hpp"
#include "weak_points.hpp"

namespace gbp::test::of_x25519 {
namespace {

using namespace x25519;

void check_against_openssl(const std::vector<Exchange>& requests, const Answers<Derive>& answers) {
  CHECK(disagreements(requests.size(), [&](const support::Library& stock, std::size_t i) {
          const auto secret = support::derive(stock, requests[i]);
          return answers.statuses[i] == (secret ? Status::ok : Status::invalid_input) &&
                 answers.responses[i] == secret.value_or(SharedSecret{});
        }) == 0);
}

TEST_CASE_FIXTURE(UnderTest, "random derivations equal OpenSSL's, in both shapes") {
  const auto requests = random_records<Exchange>(random_cases());
  check_against_openssl(requests, run_both<Derive>(requests));
}

TEST_CASE_FIXTURE(UnderTest, "small-order points fail alone, and non-canonical ones are reduced") {
  std::vector<PublicKey> points = small_order_points();
  const std::size_t weak = points.size();
  for (int offset = -3; offset <= 18; ++offset) {
    if (offset < -1 || offset > 1) points.push_back(p_plus(offset));
  }
  PrivateKey ones{};
  ones.fill(0xff);
  std::vector<Exchange> requests;
  for (const PublicKey& point : points) {
    for (const PrivateKey& mine : {PrivateKey{}, ones, random_records<PrivateKey>(1)[0]}) {
      requests.push_back({mine, point});
    }
    requests.push_back(random_records<Exchange>(1)[0]);
  }
  for (const Shape shape : both_shapes) {
    const auto answers = run<Derive>(requests, {.shape = shape});
    check_against_openssl(requests, answers);
    CHECK(std::ranges::count(answers.statuses, Status::invalid_input) == 3 * weak);
  }
}

TEST_CASE_FIXTURE(UnderTest, "batch sizes around a wave and around the maximum") {
  const u32 most = on_card ? Options{}.max_batch : 40;
  const auto all = random_records<Exchange>(most + 1);
  const auto reference = run<Derive>(all, {.max_batch = most});
  check_against_openssl(all, reference);
  for (const Shape shape : both_shapes) {
    For<Derive> derive{backend, {.max_batch = most, .shape = shape}};
    For<Keygen> keygen{backend, {.max_batch = most, .shape = shape}};
    for (const u32 count : {1U, 31U, 32U, 33U, most, most + 1}) {
      CAPTURE(count);
      CHECK(std::ranges::equal(run_all(derive, {all.begin(), all.begin() + count}).responses,
                               std::span{reference.responses}.first(count)));
      const auto pairs = run_all(keygen, std::vector<Nothing>(count)).responses;
      CHECK(disagreements(count, [&](const support::Library& stock, std::size_t i) {
              return support::is_pair(stock, pairs[i].private_key, pairs[i].public_key);
            }) == 0);
    }
  }
}

TEST_CASE_FIXTURE(UnderTest, "generated keys are clamped, distinct, and pairs to OpenSSL") {
  const auto pairs = run<Keygen>(std::vector<Nothing>(random_cases())).responses;
  CHECK(disagreements(pairs.size(), [&](const support::Library& stock, std::size_t i) {
          const PrivateKey& mine = pairs[i].private_key;
          return mine.front() % 8 == 0 && mine.back() / 64 == 1 &&
                 support::is_pair(stock, mine, pairs[i].public_key);
        }) == 0);
  std::set<PrivateKey> distinct;
  for (const KeyPair& pair : pairs) distinct.insert(pair.private_key);
  CHECK(distinct.size() == pairs.size());
}

TEST_CASE_FIXTURE(UnderTest,
                  "a draw expands to ChaCha20's block, and makes one key in both shapes") {
  auto draws = random_records<Draw>(40);
  const auto expanded = run<Online<TokenKernel>>(draws).responses;
  for (std::size_t i = 0; i < draws.size(); ++i) {
    const support::Handle<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free> cipher{EVP_CIPHER_CTX_new()};
    const std::array<u32, 4> counter{draws[i].index};
    Seed block{};
    int size = 0;
    EVP_EncryptInit(cipher.get(), EVP_chacha20(), draws[i].seed.data(),
                    reinterpret_cast<const unsigned char*>(counter.data()));
    EVP_EncryptUpdate(cipher.get(), block.data(), &size, block.data(), 32);
    CHECK(detail::to_limbs(block) == expanded[i]);
  }
  for (const Shape shape : both_shapes) {
    const auto pairs = run<Online<Keygen::Kernel>>(draws, {.shape = shape}).responses;
    for (std::size_t i = 0; i < draws.size(); ++i) {
      CHECK(detail::to_limbs(pairs[i].private_key) == detail::curve25519::clamp(expanded[i]));
    }
  }
}

TEST_CASE_FIXTURE(UnderTest, "fixed-base multiplication with every digit in every window") {
  std::vector<PrivateKey> keys;
  for (const auto& scalar : every_digit_in_every_window())
    keys.push_back(detail::to_bytes<PrivateKey>(scalar));
  for (const Shape shape : both_shapes) {
    const auto found = run<Online<PublicKeyKernel>>(keys, {.shape = shape}).responses;
    CHECK(disagreements(keys.size(), [&](const support::Library& stock, std::size_t i) {
            return support::is_pair(stock, keys[i], found[i]);
          }) == 0);
  }
}

TEST_SUITE("vectors") {
  TEST_CASE_FIXTURE(UnderTest, "NIST's and RFC 7748's vectors") {
    for (const Shape shape : both_shapes) {
      For<Derive> derive{backend, {.shape = shape}};
      For<Online<PublicKeyKernel>> fixed_base{backend, {.shape = shape}};
      int from_the_base_point = 0;
      for (const char* file : {"x25519.txt", "x25519_rfc7748.txt"}) {
        for (const Vector& vector : read_vectors(file)) {
          CAPTURE(vector.fields.at("id"));
          const Exchange keys{vector.bytes<PrivateKey>("scalar"), vector.bytes<PublicKey>("u")};
          CHECK(*derive.call(keys) == vector.bytes<SharedSecret>("out"));
          if (keys.theirs != PublicKey{{9}}) continue;
          CHECK(*fixed_base.call(keys.mine) == vector.bytes<PublicKey>("out"));
          ++from_the_base_point;
        }
      }
      CHECK(from_the_base_point > 0);
    }
  }

  TEST_CASE_FIXTURE(UnderTest, "RFC 7748's iterations, up to 1,000") {
    for (const Shape shape : both_shapes) {
      For<Derive> derive{backend, {.shape = shape}};
      Exchange keys{{{9}}, {{9}}};
      int done = 0;
      for (const Vector& vector : read_vectors("x25519_rfc7748_iterated.txt")) {
        const int wanted = std::stoi(vector.fields.at("iterations"));
        if (wanted > 1000) continue;
        for (; done < wanted; ++done) keys = {{*derive.call(keys)}, {keys.mine}};
        CHECK(keys.mine == vector.bytes<PrivateKey>("out"));
      }
      CHECK(done == 1000);
    }
  }
}

}  // namespace
}  // namespace gbp::test::of_x25519
