// ML-KEM and Kyber, with no other implementation at hand.

#include <openssl/evp.h>
#include <set>

#include "cases.hpp"
#include "painted_stack.hpp"

namespace gbp::test::of_mlkem {
namespace {

using namespace fips203;

// Algorithm 18's J(z || c), or round 3's KDF(z || H(c)), by OpenSSL.
template <class P>
SharedSecret rejection_of(const PrivateKey<P>& seed, std::span<const std::uint8_t> ciphertext) {
  Digest hash{};  // NOLINT(misc-const-correctness): round 3 writes it
  if constexpr (P::is_round_3) {
    EVP_Digest(ciphertext.data(), ciphertext.size(), hash.data(), nullptr, EVP_sha3_256(), nullptr);
    ciphertext = hash;
  }
  const support::DigestContext context{EVP_MD_CTX_new()};
  SharedSecret secret{};
  EVP_DigestInit(context.get(), EVP_shake256());
  EVP_DigestUpdate(context.get(), seed.data() + 32, 32);
  EVP_DigestUpdate(context.get(), ciphertext.data(), ciphertext.size());
  REQUIRE(EVP_DigestFinalXOF(context.get(), secret.data(), secret.size()) == 1);
  return secret;
}

TEST_CASE_TEMPLATE("both sides agree, and with the code for one thread", P, Set512, Set768, Set1024,
                   Kyber768) {
  UnderTest test;
  const Exchanges<P> all{test, 33};
  std::vector<Ciphertext<P>> ciphertexts;
  ciphertexts.reserve(all.sent.size());
  for (const auto& one : all.sent) ciphertexts.push_back(one.ciphertext);
  flip_a_bit(test.random, std::span{ciphertexts[7]});
  const auto secrets = all.open(test, ciphertexts);

  const auto cpu = std::make_unique<CpuKey<P>>();
  for (std::size_t i = 0; i < secrets.size(); ++i) {
    CHECK((secrets[i] == all.sent[i].secret) == (i != 7));
    Encapsulation<P> sent{};
    REQUIRE(cpu->import(public_key_of(all.keys[i])));
    cpu->encapsulate(all.messages[i], sent);
    CHECK(std::ranges::equal(view(sent), view(all.sent[i])));

    if (i % 2 == 0) cpu->generate(all.seeds[i]);
    if (i % 2 == 1) REQUIRE(cpu->import(all.keys[i]));
    CHECK(cpu->expanded_key() == all.keys[i]);
    SharedSecret secret{};
    cpu->decapsulate(ciphertexts[i], secret);
    CHECK(secret == secrets[i]);
  }
}

TEST_CASE_TEMPLATE("a change in any word of a ciphertext is rejected implicitly", P, Set512, Set768,
                   Set1024, Kyber768) {
  UnderTest test;
  const Exchanges<P> one{test, 1};
  std::vector<typename DecapsExpanded<P>::Request> requests;
  for (std::size_t at = 0; at < sizeof(Ciphertext<P>); at += 4) {
    requests.push_back({one.keys[0], one.sent[0].ciphertext});
    flip_a_bit(test.random, std::span{requests.back().ciphertext}.subspan(at, 4));
  }
  const auto answers = test.run_both<DecapsExpanded<P>>(requests);
  for (std::size_t i = 0; i < requests.size(); ++i) {
    REQUIRE(answers.responses[i] == rejection_of(one.seeds[0], requests[i].ciphertext));
  }
}

TEST_CASE_TEMPLATE("a public key with a coefficient of q or more fails alone", P, Set512, Set768,
                   Set1024) {
  UnderTest test;
  const auto good = public_key_of(Exchanges<P>{test, 1}.keys[0]);
  std::vector<typename Encaps<P>::Request> requests;
  for (std::size_t place = 0; place < std::size_t{degree} * P::k; ++place) {
    auto key = good;
    set_coefficient(key, place, place % 2 == 0 ? q : 4095);
    REQUIRE(!mlkem::is_valid(key));
    if (place % 61 != 0 && place + 1 != degree * P::k) continue;
    requests.push_back({key});
    set_coefficient(key, place, q - 1);
    REQUIRE(mlkem::is_valid(key));
    requests.push_back({key});
  }
  for (const Shape shape : both_shapes) {
    const auto answers = test.run<Encaps<P>>(requests, {.shape = shape});
    for (std::size_t i = 0; i < requests.size(); ++i) {
      CHECK(answers.statuses[i] == (i % 2 == 0 ? Status::invalid_input : Status::ok));
      CHECK(std::ranges::equal(view(answers.responses[i]), view(Encapsulation<P>{})) ==
            (i % 2 == 0));
    }
  }
  CHECK(!std::make_unique<CpuKey<P>>()->import(requests[0].public_key));
}

TEST_CASE_FIXTURE(UnderTest, "an expanded key with a false hash fails alone") {
  const Exchanges<Set768> one{*this, 1};
  std::vector<mlkem::DecapsExpanded<768>::Request> requests(9,
                                                            {one.keys[0], one.sent[0].ciphertext});
  for (std::size_t word = 0; word < 8; ++word) {
    requests[word].key[offsetof(KeyParts<Set768>, hash) + 4 * word] ^= 0x80;
    CHECK(!std::make_unique<CpuKey<Set768>>()->import(requests[word].key));
  }
  const auto answers = run_both<mlkem::DecapsExpanded<768>>(requests);
  CHECK(std::ranges::count(answers.statuses, Status::invalid_input) == 8);
  CHECK(std::ranges::count(answers.responses, SharedSecret{}) == 8);
  CHECK(answers.responses[8] == one.sent[0].secret);
}

TEST_CASE_FIXTURE(UnderTest, "where the standards check nothing, a coefficient counts modulo q") {
  const Exchanges<Kyber768> one{*this, 1};
  std::vector<kyber768::DecapsExpanded::Request> requests{{one.keys[0], one.sent[0].ciphertext}};
  std::size_t raised = 0;
  for (unsigned i = 0; i < 3 * degree; ++i) {
    const i32 x =
        decode<12>(detail::LoopGroup<1>{}, element<12>(one.keys[0], i / degree))[0][i % degree];
    if (x + q >= 4096) continue;
    set_coefficient(requests[0].key, i, static_cast<unsigned>(x + q));
    ++raised;
  }
  CHECK(raised > 0);
  CHECK(run_both<kyber768::DecapsExpanded>(requests).responses[0] == one.sent[0].secret);

  kyber768::PublicKey ones{};
  ones.fill(0xff);
  CHECK(run_both<kyber768::Encaps>({{ones, Message{}}}).overall == Status::ok);
}

TEST_CASE_TEMPLATE("fresh keys and secrets are distinct, and work", P, Set512, Set768, Set1024,
                   Kyber768) {
  UnderTest test;
  const auto pairs = test.run<Keygen<P>>(std::vector<Nothing>(10), {.max_batch = 4}).responses;
  std::vector<typename Encaps<P>::Request> requests;
  requests.reserve(2 * pairs.size());
  for (std::size_t i = 0; i < 2 * pairs.size(); ++i) requests.push_back({pairs[i / 2].public_key});
  const auto sent = test.run<Encaps<P>>(requests, {.max_batch = 7}).responses;

  const auto cpu = std::make_unique<CpuKey<P>>();
  std::set<std::vector<std::uint8_t>> seen;
  for (std::size_t i = 0; i < sent.size(); ++i) {
    const PrivateKey<P>& seed = pairs[i / 2].private_key;
    cpu->generate(seed);
    CHECK(cpu->public_key() == requests[i].public_key);
    SharedSecret secret{};
    cpu->decapsulate(sent[i].ciphertext, secret);
    CHECK(secret == sent[i].secret);
    seen.emplace(secret.begin(), secret.end());
    seen.emplace(seed.begin() + i % 2 * 32, seed.begin() + i % 2 * 32 + 32);
  }
  CHECK(seen.size() == 2 * sent.size());
}

TEST_CASE("an encapsulation's slot keeps only the public key when it is released") {
  using Op = Encaps<Set768>;
  detail::Producer producer{detail::pooled_type<detail::SlotFor<Op>>, 1};
  auto& slot = *producer.acquire<Op>();
  slot.request.public_key.fill(1);
  slot.request.randomness.emplace().fill(2);
  slot.response.secret.fill(3);
  slot.release();
  CHECK(slot.request.public_key.back() == 1);
  const auto is_zero = [](std::byte byte) { return byte == std::byte{}; };
  CHECK(std::ranges::all_of(
      std::as_bytes(std::span{&slot.request, 1}).subspan(sizeof slot.request.public_key), is_zero));
  CHECK(std::ranges::all_of(std::as_bytes(std::span{&slot.response, 1}), is_zero));
}

#ifndef GBP_ADDRESS_SANITIZER
TEST_CASE_TEMPLATE("the code for one thread wipes all the stack that it uses", P, Set512, Set768,
                   Set1024, Kyber768) {
  const auto work = [] {
    const auto cpu = std::make_unique<CpuKey<P>>();
    const auto sent = std::make_unique<Encapsulation<P>>();
    cpu->generate({});
    cpu->encapsulate({}, *sent);
    cpu->decapsulate(sent->ciphertext, sent->secret);
    const auto expanded = std::make_unique<ExpandedKey<P>>(cpu->expanded_key());
    CHECK(cpu->import(*expanded));
    CHECK(cpu->import(cpu->public_key()));
    CHECK(cpu->public_key() == public_key_of(*expanded));
  };
  CHECK(wipes_all_its_stack(work));
}
#endif

}  // namespace
}  // namespace gbp::test::of_mlkem
