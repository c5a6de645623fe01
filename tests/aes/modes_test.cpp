// The modes against OpenSSL.

#include <openssl/modes.h>

#include "cases.hpp"
#include "field.hpp"

namespace gbp::test::of_aes {
namespace {

// Counts of blocks at which a counter passes to another lane, register or pass, in either shape.
constexpr std::array wrap_distances{0U, 1U, 2U, 3U, 4U, 5U, 31U, 32U, 33U, 255U, 256U, 257U};
constexpr std::size_t wrapping_size = 260 * 16 + 5;

Element stock_block(const Data& key, const Element& block) {
  Element encrypted{};
  std::ranges::copy(stock_encrypt("ECB", {key, {}, {block.begin(), block.end()}}),
                    encrypted.begin());
  return encrypted;
}

// Sets the last `bytes` bytes so that they are all ones after so many steps.
void set_before_wrap(std::span<std::uint8_t> counter, std::size_t bytes, unsigned steps) {
  std::ranges::fill(counter.last(bytes), 0xff);
  counter[14] = static_cast<std::uint8_t>(~steps >> 8);
  counter[15] = static_cast<std::uint8_t>(~steps);
}

// One block of IV is hashed to (IV H + its length) H.
Data iv_that_hashes_to(const Data& key, const Element& first_counter) {
  const Element over_h = inverse(stock_block(key, {}));
  Element length{};
  length.back() = 128;
  const Element iv = times(plus(times(first_counter, over_h), length), over_h);
  return {iv.begin(), iv.end()};
}

// EVP takes an IV of at most 128 bytes, and this older interface any.
Data seal_with_any_iv(Case one) {
  const block128_f cipher = [](const unsigned char* in, unsigned char* out, const void* key) {
    Element block{};
    std::copy_n(in, block.size(), block.begin());
    std::ranges::copy(stock_block(*static_cast<const Data*>(key), block), out);
  };
  const support::Handle<GCM128_CONTEXT, CRYPTO_gcm128_release> gcm{
      CRYPTO_gcm128_new(&one.key, cipher)};
  const std::size_t size = one.plaintext.size();
  Data sealed(size + one.tag_size);
  CRYPTO_gcm128_setiv(gcm.get(), one.iv.data(), one.iv.size());
  REQUIRE(CRYPTO_gcm128_aad(gcm.get(), one.associated_data.data(), one.associated_data.size()) ==
          0);
  REQUIRE(CRYPTO_gcm128_encrypt(gcm.get(), one.plaintext.data(), sealed.data(), size) == 0);
  CRYPTO_gcm128_tag(gcm.get(), &sealed[size], one.tag_size);
  return sealed;
}

void check_gcm(UnderTest& test, const std::vector<Case>& cases) {
  check_cases<GcmSeal>(test, cases);
  check_cases<GcmOpen>(test, cases);
}

TEST_SUITE("openssl") {
  TEST_CASE_TEMPLATE("random messages of mixed sizes", Op, Ctr, CbcEncrypt, CbcDecrypt, GcmSeal,
                     GcmOpen) {
    UnderTest test;
    std::vector<Case> cases(std::min<std::size_t>(test.random_cases(), 50'000));
    for (Case& one : cases) {
      const std::size_t limit = std::size_t{1} << test.random() % 15;
      one = random_case<Op>(test.random, test.random() % limit);
    }
    check_cases<Op>(test, cases);
  }

  TEST_CASE_TEMPLATE("sizes around a block and a pass, and long ones among them", Op, Ctr,
                     CbcEncrypt, CbcDecrypt, GcmSeal, GcmOpen) {
    UnderTest test;
    std::vector<Case> cases;
    for (std::size_t size = 0; size <= 80; ++size) {
      cases.push_back(random_case<Op>(test.random, size));
    }
    for (const std::size_t edge : {464U, 512U, 1024U, 3600U, 4096U, 8192U, 65536U}) {
      for (const std::size_t size : {edge - 16, edge - 1, edge, edge + 1, edge + 16}) {
        cases.push_back(random_case<Op>(test.random, size));
      }
    }
    std::ranges::shuffle(cases, test.random);
    check_cases<Op>(test, cases);
  }

  TEST_CASE("CTR carries through all 128 bits, and wraps") {
    UnderTest test;
    std::vector<Case> cases;
    for (const std::size_t bytes : {4U, 8U, 12U, 16U}) {
      for (const unsigned distance : wrap_distances) {
        Case one = random_case<Ctr>(test.random, wrapping_size);
        set_before_wrap(one.iv, bytes, distance);
        cases.push_back(answered<Ctr>(one));
      }
    }
    check_cases<Ctr>(test, cases);
  }

  TEST_CASE("GCM wraps in 32 bits") {
    UnderTest test;
    std::vector<Case> cases;
    for (const unsigned distance : wrap_distances) {
      Case one = random_case<GcmSeal>(test.random, wrapping_size);
      Element counter = test.random_records<Element>(1)[0];
      set_before_wrap(counter, 4, distance);
      one.iv = iv_that_hashes_to(one.key, counter);
      std::ranges::fill(one.plaintext, 0);
      cases.push_back(answered<GcmSeal>(one));

      std::ranges::fill(std::span{counter}.last(4), 0);
      const auto after_wrap = std::span{cases.back().ciphertext}.subspan(16UL * distance, 16);
      REQUIRE(std::ranges::equal(after_wrap, stock_block(one.key, counter)));
    }
    check_gcm(test, cases);
  }

  TEST_CASE("GCM takes an IV and associated data of any size") {
    UnderTest test;
    std::vector<std::size_t> sizes{511, 512, 513, 1000, 70'000};
    for (std::size_t size = 1; size <= 66; ++size) sizes.push_back(size);
    std::vector<Case> cases;
    for (const std::size_t size : sizes) {
      for (const auto part : {&Case::iv, &Case::associated_data}) {
        Case one = random_case<GcmSeal>(test.random, size % 3 * 20);
        one.*part = random_data(test.random, size);
        one.ciphertext = seal_with_any_iv(one);
        cases.push_back(one);
      }
    }
    check_gcm(test, cases);
  }
}

TEST_SUITE("longest") {
  TEST_CASE_TEMPLATE("a message at the limit", Op, Ctr, CbcEncrypt, CbcDecrypt, GcmSeal, GcmOpen) {
    UnderTest test;
    const Case one{random_data(test.random, 32), random_data(test.random, 16),
                   random_data(test.random, longest_message),
                   random_data(test.random, is_gcm<Op> ? longest_message - 16 : 0)};
    check_cases<Op>(test, {answered<Op>(one)}, Shape::automatic, {Status::ok});
  }
}

}  // namespace
}  // namespace gbp::test::of_aes
