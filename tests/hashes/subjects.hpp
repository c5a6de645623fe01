// Every hash, MAC and XOF behind one signature, beside OpenSSL's.
#pragma once

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "gbp/ops/hmac.hpp"
#include "gbp/ops/sha3.hpp"
#include "support/handles.hpp"
#include "under_test.hpp"

namespace gbp::test::of_hashes {

using ByteString = std::vector<std::uint8_t>;
using sha::Hash;

// An operation takes the parts that it has a use for.
struct Case {
  ByteString message;
  ByteString key;
  std::size_t output_size = 0;
};

struct Found {
  Status status = Status::pending;
  ByteString bytes;  // empty unless it is `ok`

  bool operator==(const Found&) const = default;
};

template <class Op>
typename Op::Request request_for(const Case& one) {
  typename Op::Request request{.message = one.message};
  if constexpr (requires { request.key; }) request.key = one.key;
  if constexpr (requires { request.output_size; }) request.output_size = one.output_size;
  return request;
}

template <class Op>
std::vector<Found> run_cases(UnderTest& test, const std::vector<Case>& cases, Shape shape) {
  std::vector<typename Op::Request> requests(cases.size());
  std::ranges::transform(cases, requests.begin(), &request_for<Op>);
  const auto answers = test.run<Op>(requests, {.shape = shape});
  std::vector<Found> found(cases.size());
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const auto& response = answers.responses[i];
    found[i].status = answers.statuses[i];
    if (found[i].status != Status::ok) continue;
    found[i].bytes.assign(response.bytes().begin(), response.bytes().end());
  }
  return found;
}

struct Subject {
  std::string_view name;
  const char* openssl_name;
  std::vector<Found> (*run)(UnderTest&, const std::vector<Case>&, Shape);

  template <class Op>
  static constexpr Subject of(const char* openssl_name) {
    return {Op::name, openssl_name, &run_cases<Op>};
  }

  [[nodiscard]] bool is_mac() const { return name.starts_with("hmac"); }
  [[nodiscard]] bool is_xof() const { return name.starts_with("shake"); }
  [[nodiscard]] std::span<const Shape> shapes() const {
    return std::span{both_shapes}.first(is_xof() || name.starts_with("sha3_") ? 2 : 1);
  }

  [[nodiscard]] Found expected(const support::Library& stock, const Case& one) const {
    const support::Handle<EVP_MD, EVP_MD_free> hash{
        EVP_MD_fetch(stock.get(), openssl_name, nullptr)};
    support::require(hash != nullptr, "OpenSSL lacks a hash");
    ByteString out(is_xof() ? one.output_size
                            : static_cast<std::size_t>(EVP_MD_get_size(hash.get())));
    const auto& [message, key, output_size] = one;
    const support::DigestContext context{EVP_MD_CTX_new()};
    if (is_mac()) {
      const std::uint8_t none = 0;  // to OpenSSL, a null key is not an empty one
      support::require(EVP_Q_mac(stock.get(), "HMAC", nullptr, openssl_name, nullptr,
                                 key.empty() ? &none : key.data(), key.size(), message.data(),
                                 message.size(), out.data(), out.size(), nullptr) != nullptr,
                       "OpenSSL's HMAC failed");
    } else if (!out.empty()) {
      support::require(EVP_DigestInit_ex2(context.get(), hash.get(), nullptr) == 1 &&
                           EVP_DigestUpdate(context.get(), message.data(), message.size()) == 1 &&
                           (is_xof() ? EVP_DigestFinalXOF(context.get(), out.data(), out.size())
                                     : EVP_DigestFinal_ex(context.get(), out.data(), nullptr)) == 1,
                       "OpenSSL's hash failed");
    }
    return {Status::ok, out};
  }

  // In one whole-span call for each shape.
  void check_against_openssl(UnderTest& test, const std::vector<Case>& cases) const {
    CAPTURE(name);
    const auto found = run(test, cases, Shape::throughput);
    CHECK(disagreements(cases.size(), [&](const support::Library& stock, std::size_t i) {
            return found[i] == expected(stock, cases[i]);
          }) == 0);
    if (shapes().size() == 2) CHECK((run(test, cases, Shape::latency) == found));
  }
};

inline constexpr std::array all_subjects{Subject::of<sha::Compute<Hash::sha1>>("SHA1"),
                                         Subject::of<sha::Compute<Hash::sha224>>("SHA224"),
                                         Subject::of<sha::Compute<Hash::sha256>>("SHA256"),
                                         Subject::of<sha::Compute<Hash::sha384>>("SHA384"),
                                         Subject::of<sha::Compute<Hash::sha512>>("SHA512"),
                                         Subject::of<sha::Compute<Hash::sha512_224>>("SHA512-224"),
                                         Subject::of<sha::Compute<Hash::sha512_256>>("SHA512-256"),
                                         Subject::of<hmac::Compute<Hash::sha1>>("SHA1"),
                                         Subject::of<hmac::Compute<Hash::sha224>>("SHA224"),
                                         Subject::of<hmac::Compute<Hash::sha256>>("SHA256"),
                                         Subject::of<hmac::Compute<Hash::sha384>>("SHA384"),
                                         Subject::of<hmac::Compute<Hash::sha512>>("SHA512"),
                                         Subject::of<hmac::Compute<Hash::sha512_224>>("SHA512-224"),
                                         Subject::of<hmac::Compute<Hash::sha512_256>>("SHA512-256"),
                                         Subject::of<sha3::Compute<224>>("SHA3-224"),
                                         Subject::of<sha3::Compute<256>>("SHA3-256"),
                                         Subject::of<sha3::Compute<384>>("SHA3-384"),
                                         Subject::of<sha3::Compute<512>>("SHA3-512"),
                                         Subject::of<sha3::Shake<128>>("SHAKE128"),
                                         Subject::of<sha3::Shake<256>>("SHAKE256")};

inline const Subject& subject_named(std::string_view name) {
  const auto* found = std::ranges::find(all_subjects, name, &Subject::name);
  REQUIRE(found != all_subjects.end());
  return *found;
}

inline ByteString random_bytes(std::mt19937& random, std::size_t size) {
  ByteString bytes(size);
  std::ranges::generate(bytes, [&] { return static_cast<std::uint8_t>(random()); });
  return bytes;
}

}  // namespace gbp::test::of_hashes
