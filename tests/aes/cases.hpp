// AES requests, and what OpenSSL answers.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#include "gbp/ops/aes.hpp"
#include "support/handles.hpp"
#include "under_test.hpp"

namespace gbp::test::of_aes {

using namespace aes;
using Data = std::vector<std::uint8_t>;

template <class Op>
inline constexpr bool is_gcm = std::is_same_v<typename Op::Request, GcmMessage>;
template <class Op>
inline constexpr bool is_cbc = std::is_same_v<Op, CbcEncrypt> || std::is_same_v<Op, CbcDecrypt>;
template <class Op>
inline constexpr bool decrypts = std::is_same_v<Op, CbcDecrypt> || std::is_same_v<Op, GcmOpen>;

inline constexpr std::array tag_sizes{4U, 8U, 12U, 13U, 14U, 15U, 16U};

inline Data random_data(std::mt19937& random, std::size_t size) {
  Data data(size);
  std::ranges::generate(data, [&] { return static_cast<std::uint8_t>(random()); });
  return data;
}

inline Data data_of(const Buffer& buffer) { return {buffer.bytes().begin(), buffer.bytes().end()}; }

struct Case {
  Data key;
  Data iv;
  Data plaintext;
  Data associated_data{};
  std::uint32_t tag_size = 16;
  Data ciphertext{};  // and the tag
};

// The ciphertext in the mode that OpenSSL names so, and any tag.
inline Data stock_encrypt(const std::string& mode, const Case& one) {
  const support::Handle<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free> owner{EVP_CIPHER_CTX_new()};
  EVP_CIPHER_CTX* const context = owner.get();
  const auto size_of = [](const Data& data) { return static_cast<int>(data.size()); };
  const auto ok = [](int result) { support::require(result == 1, "OpenSSL failed to encrypt"); };
  const std::string name = "AES-" + std::to_string(8 * one.key.size()) + "-" + mode;
  const bool has_tag = mode == "GCM";
  int written = 0;
  ok(EVP_EncryptInit_ex(context, EVP_get_cipherbyname(name.c_str()), nullptr, nullptr, nullptr));
  if (has_tag) ok(EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_IVLEN, size_of(one.iv), nullptr));
  ok(EVP_EncryptInit_ex(context, nullptr, nullptr, one.key.data(), one.iv.data()));
  ok(EVP_CIPHER_CTX_set_padding(context, 0));
  if (!one.associated_data.empty()) {
    ok(EVP_EncryptUpdate(context, nullptr, &written, one.associated_data.data(),
                         size_of(one.associated_data)));
  }
  Data output(one.plaintext.size() + 16);
  std::uint8_t* const end = &output[one.plaintext.size()];
  ok(EVP_EncryptUpdate(context, output.data(), &written, one.plaintext.data(),
                       size_of(one.plaintext)));
  ok(EVP_EncryptFinal_ex(context, end, &written));
  if (has_tag) ok(EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, 16, end));
  output.resize(one.plaintext.size() + (has_tag ? one.tag_size : 0));
  return output;
}

// Fills in the ciphertext.
template <class Op>
Case answered(Case one) {
  const char* const without_tag = is_cbc<Op> ? "CBC" : "CTR";
  one.ciphertext = stock_encrypt(is_gcm<Op> ? "GCM" : without_tag, one);
  return one;
}

// CBC's size is rounded down to whole blocks.
template <class Op>
Case random_case(std::mt19937& random, std::size_t size) {
  Case one{random_data(random, 16 + random() % 3 * 8), random_data(random, 16),
           random_data(random, is_cbc<Op> ? size / 16 * 16 : size)};
  if constexpr (is_gcm<Op>) {
    one.iv = random_data(random, random() % 2 == 0 ? 12 : 1 + random() % 128);
    one.associated_data = random_data(random, random() % (std::size_t{1} << random() % 11));
    one.tag_size = tag_sizes[random() % tag_sizes.size()];
  }
  return answered<Op>(std::move(one));
}

template <class Op>
const Data& input_of(const Case& one) {
  return decrypts<Op> ? one.ciphertext : one.plaintext;
}
template <class Op>
const Data& output_of(const Case& one) {
  return decrypts<Op> ? one.plaintext : one.ciphertext;
}

template <class Op>
typename Op::Request request_of(const Case& one) {
  if constexpr (is_gcm<Op>) {
    return {one.key, one.iv, input_of<Op>(one), one.associated_data, one.tag_size};
  } else {
    return {one.key, one.iv, input_of<Op>(one)};
  }
}

// Runs the cases in one call. Each must give its output if it is expected to be `ok`, and else
// none.
template <class Op>
void check_cases(UnderTest& test, const std::vector<Case>& cases, Shape shape,
                 const std::vector<Status>& expected) {
  std::vector<typename Op::Request> requests(cases.size());
  std::ranges::transform(cases, requests.begin(), &request_of<Op>);
  const auto answers = test.run<Op>(requests, {.shape = shape});
  for (std::size_t i = 0; i < cases.size(); ++i) {
    CAPTURE(i);
    REQUIRE(answers.statuses[i] == expected[i]);
    REQUIRE(data_of(answers.responses[i]) ==
            (expected[i] == Status::ok ? output_of<Op>(cases[i]) : Data{}));
  }
}

template <class Op>
void check_cases(UnderTest& test, const std::vector<Case>& cases,
                 const std::vector<Status>& expected) {
  for (const Shape shape : both_shapes) check_cases<Op>(test, cases, shape, expected);
}

template <class Op>
void check_cases(UnderTest& test, const std::vector<Case>& cases) {
  check_cases<Op>(test, cases, std::vector(cases.size(), Status::ok));
}

}  // namespace gbp::test::of_aes
