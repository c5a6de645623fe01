// Requests that must fail, each alone and with no output.

#include <functional>

#include "cases.hpp"

namespace gbp::test::of_aes {
namespace {

// Spoilt copies of one case, each followed by the case itself.
template <class Op>
class Spoilt {
 public:
  explicit Spoilt(Case sound) : sound_{std::move(sound)} {}

  void add(Status expected, const std::function<void(Case&)>& spoil) {
    spoil(cases_.emplace_back(sound_));
    cases_.push_back(sound_);
    expected_.insert(expected_.end(), {expected, Status::ok});
  }

  void check(UnderTest& test) const { check_cases<Op>(test, cases_, expected_); }

 private:
  Case sound_;
  std::vector<Case> cases_;
  std::vector<Status> expected_;
};

TEST_CASE("GCM opens nothing that has been changed") {
  UnderTest test;
  for (const std::uint32_t tag_size : tag_sizes) {
    Case sound{random_data(test.random, 16), random_data(test.random, 12),
               random_data(test.random, 37), random_data(test.random, 21), tag_size};
    sound.associated_data.back() = 0;  // so that only its length tells if it is dropped
    Spoilt<GcmOpen> spoilt{answered<GcmOpen>(sound)};
    const auto add = [&](const auto& spoil) { spoilt.add(Status::bad_tag, spoil); };

    for (std::size_t bit = 0; bit < 8UL * tag_size; ++bit) {
      add([&](Case& one) { one.ciphertext[37 + bit / 8] ^= std::uint8_t(1U << bit % 8); });
    }
    for (const auto part : {&Case::key, &Case::iv, &Case::associated_data, &Case::ciphertext}) {
      add([&](Case& one) { (one.*part).front() ^= 0x80; });
      add([&](Case& one) { (one.*part).back() ^= 1; });
      add([&](Case& one) { (one.*part).resize((one.*part).size() + 8); });
    }
    for (const auto part : {&Case::iv, &Case::associated_data, &Case::ciphertext}) {
      add([&](Case& one) { (one.*part).pop_back(); });
    }
    add([](Case& one) { one.associated_data.clear(); });
    add([](Case& one) { one.ciphertext[36] ^= 1; });
    add([](Case& one) {
      one.ciphertext.erase(one.ciphertext.begin(), one.ciphertext.begin() + 37);
    });
    add([](Case& one) { std::fill(one.ciphertext.begin() + 37, one.ciphertext.end(), 0); });
    add([](Case& one) { one.tag_size = one.tag_size == 16 ? 12 : 16; });
    spoilt.check(test);
  }
}

TEST_CASE("GCM's tag covers every lane's blocks, and an empty message") {
  UnderTest test;
  Spoilt<GcmOpen> of_many{random_case<GcmOpen>(test.random, 70UL * 16)};
  for (std::size_t block = 0; block < 70; ++block) {
    of_many.add(Status::bad_tag, [&](Case& one) { one.ciphertext[16 * block] ^= 1; });
  }
  of_many.check(test);
  Spoilt<GcmOpen> of_none{random_case<GcmOpen>(test.random, 0)};
  of_none.add(Status::bad_tag, [](Case& one) { one.ciphertext[0] ^= 1; });
  of_none.check(test);
}

TEST_CASE_TEMPLATE("wrong sizes are refused", Op, Ctr, CbcEncrypt, CbcDecrypt, GcmSeal, GcmOpen) {
  UnderTest test;
  const Case sound = random_case<Op>(test.random, 48);
  Spoilt<Op> spoilt{sound};
  const auto resize = [&](Status expected, Data Case::* part, std::size_t size) {
    spoilt.add(expected, [&](Case& one) { (one.*part).resize(size); });
  };
  const auto input = decrypts<Op> ? &Case::ciphertext : &Case::plaintext;
  const std::size_t tag = std::is_same_v<Op, GcmOpen> ? sound.tag_size : 0;

  for (const std::size_t size : {0U, 8U, 15U, 17U, 20U, 31U, 33U, 64U}) {
    resize(Status::invalid_input, &Case::key, size);
  }
  resize(Status::invalid_input, &Case::iv, 0);
  resize(Status::too_large, input, longest_message + tag + (is_cbc<Op> ? 16 : 1));
  if constexpr (is_gcm<Op>) {
    for (const std::uint32_t size : {0U, 1U, 3U, 5U, 7U, 9U, 11U, 17U, ~0U}) {
      spoilt.add(Status::invalid_input, [&](Case& one) { one.tag_size = size; });
    }
    resize(Status::too_large, &Case::associated_data, longest_message - sound.iv.size() + 1);
  } else {
    for (const std::size_t size : {12U, 15U, 17U}) resize(Status::invalid_input, &Case::iv, size);
  }
  if constexpr (is_cbc<Op>) {
    for (const std::size_t size : {1U, 15U, 17U, 40U}) resize(Status::invalid_input, input, size);
  }
  if (tag != 0) resize(Status::invalid_input, input, tag - 1);
  spoilt.check(test);
}

TEST_CASE("a message over the limit is refused as it is submitted") {
  UnderTest test;
  UnderTest::For<Ctr> ctr{test.backend};
  const Message message{Data(16), Data(16), Data(longest_message + 1)};
  CHECK(ctr.submit(message, [](auto) { FAIL("it was accepted"); }).status() == Status::too_large);
}

TEST_CASE("a request is long if its message or its associated data is") {
  const Data edge(std::size_t{64} << 10);
  const Data over(edge.size() + 1);
  CHECK_FALSE(Ctr::is_long({Data(32), Data(16), edge}));
  CHECK(Ctr::is_long({Data(32), Data(16), over}));
  CHECK_FALSE(GcmOpen::is_long({Data(32), Data(12), over}));
  CHECK(GcmSeal::is_long({Data(32), Data(12), over}));
  CHECK(GcmSeal::is_long({Data(32), Data(12), {}, over}));
}

}  // namespace
}  // namespace gbp::test::of_aes
