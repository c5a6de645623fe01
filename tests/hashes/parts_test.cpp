#include <cstring>

#include "subjects.hpp"

namespace gbp::test::of_hashes {
namespace {

// Each span ends where its allocation does, for AddressSanitizer to watch.
template <std::size_t N>
void check_word_moves(std::mt19937& random) {
  for (std::size_t offset = 0; offset <= 16; ++offset) {
    for (std::size_t size = 0; size <= 4 * N + 4; ++size) {
      ByteString memory = random_bytes(random, offset + size);
      const auto bytes = std::span{memory}.subspan(offset);
      const std::size_t moved = std::min(size, 4 * N);
      std::array<std::uint8_t, 4 * N> held{};
      std::ranges::copy(bytes.first(moved), held.begin());
      REQUIRE((detail::load_words<N>(bytes) == std::bit_cast<std::array<u32, N>>(held)));

      randomise(random, held);
      ByteString expected = memory;
      std::ranges::copy(std::span{held}.first(moved), std::span{expected}.subspan(offset).begin());
      detail::store_words(bytes, std::bit_cast<std::array<u32, N>>(held));
      REQUIRE((memory == expected));
    }
  }
}

TEST_CASE("words move at every alignment and size, and no other byte does") {
  UnderTest test;
  check_word_moves<1>(test.random);
  check_word_moves<2>(test.random);
  check_word_moves<16>(test.random);
}

TEST_CASE("a word from any position has zeros beyond the end") {
  const ByteString bytes{1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
  CHECK(detail::load_u64_at(bytes, 1) == 0x0908070605040302);
  CHECK(detail::load_u64_at(bytes, 7) == 0x0a0908);
  CHECK(detail::load_u64_at(bytes, 10) == 0);
  CHECK(detail::load_u64_at(bytes, SIZE_MAX) == 0);
  CHECK(detail::load_u64_at({}, 0) == 0);
}

template <Hash H>
void check_hasher(std::mt19937& random) {
  const support::Library stock;
  const Subject& subject = subject_named(sha::Compute<H>::name);
  sha::Hasher<H> hasher;
  for (Case all; all.message.size() < 8000;) {
    REQUIRE(std::ranges::equal(hasher.digest().bytes(), subject.expected(stock, all).bytes));
    const ByteString piece = random_bytes(random, random() % (2U << random() % 9));
    hasher.update(piece);
    all.message.insert(all.message.end(), piece.begin(), piece.end());
  }
}

TEST_CASE("a Hasher gives the digest of the pieces so far") {
  UnderTest test;
  check_hasher<Hash::sha1>(test.random);
  check_hasher<Hash::sha224>(test.random);
  check_hasher<Hash::sha512_256>(test.random);
}

TEST_CASE("a length of 2^32 bits or more fills both of its words") {
  detail::sha2::Block<u32> block{};
  detail::fips180::pad(block, -1, 0x0123456789abcdef);
  CHECK((block == detail::sha2::Block<u32>{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x091a2b3c,
                                           0x4d5e6f78}));
}

TEST_CASE("a MAC matches all of itself and nothing else") {
  UnderTest test;
  UnderTest::For<hmac::Compute<Hash::sha256>> authenticate{test.backend};
  const auto mac = *authenticate.call({ByteString{1}, ByteString{2}});
  ByteString claimed(mac.bytes().begin(), mac.bytes().end());
  CHECK(mac.matches(claimed));
  CHECK(!mac.matches(std::span{claimed}.first(31)));
  CHECK(!mac.matches({}));
  for (std::uint8_t& byte : claimed) {
    byte ^= 0x80;
    CHECK(!mac.matches(claimed));
    byte ^= 0x80;
  }
}

}  // namespace
}  // namespace gbp::test::of_hashes
