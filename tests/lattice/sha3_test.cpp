#include <openssl/evp.h>

#include <string>
#include <vector>

#include "sha3_kernel.hpp"
#include "under_test.hpp"
#include "vectors.hpp"

namespace gbp::test::of_sha3 {
namespace {

using String = std::vector<std::uint8_t>;

struct Hash {
  static constexpr Dependency dependency = Dependency::full;
  using Kernel = Sha3Kernel;
  using Response = String;
  struct Request {
    std::string function;  // as in sha3-256 or shake128
    String message;
    std::size_t size = 0;
  };

  static Status pack(const Request& request, Kernel::In& in, Packer& packer) {
    in = {packer.input(request.message), packer.output((request.size + 7) / 8 * 8),
          static_cast<u32>(std::stoul(request.function.substr(request.function.size() - 3))),
          request.function.starts_with("shake")};
    return Status::ok;
  }
  static Status unpack(const Slice& out, Unpacker unpacker, const Request& request,
                       String& digest) {
    const auto bytes = unpacker.output(out).first(request.size);
    digest.assign(bytes.begin(), bytes.end());
    return Status::ok;
  }
};

void check_digests(UnderTest& test, const std::vector<Hash::Request>& requests,
                   const std::vector<String>& expected) {
  for (const Shape shape : both_shapes) {
    const auto answers = test.run<Hash>(requests, {.shape = shape});
    for (std::size_t i = 0; i < requests.size(); ++i) {
      CAPTURE(i);
      REQUIRE(answers.responses[i] == expected[i]);
    }
  }
}

TEST_CASE_FIXTURE(UnderTest,
                  "SHA-3 and SHAKE equal OpenSSL's at every length up to a block's end") {
  const support::Library stock;
  std::vector<Hash::Request> requests;
  std::vector<String> expected;
  for (const std::string name : {"sha3-256", "sha3-512", "shake128", "shake256"}) {
    const support::Handle<EVP_MD, EVP_MD_free> function{
        EVP_MD_fetch(stock.get(), name.c_str(), nullptr)};
    for (String message; message.size() < 180; message.push_back(expected.back()[0])) {
      const bool is_shake = name.starts_with("shake");
      String digest(is_shake ? 2 * message.size() + 1
                             : static_cast<std::size_t>(EVP_MD_get_size(function.get())));
      const support::DigestContext context{EVP_MD_CTX_new()};
      EVP_DigestInit(context.get(), function.get());
      EVP_DigestUpdate(context.get(), message.data(), message.size());
      REQUIRE((is_shake ? EVP_DigestFinalXOF(context.get(), digest.data(), digest.size())
                        : EVP_DigestFinal(context.get(), digest.data(), nullptr)) == 1);
      requests.push_back({name, message, digest.size()});
      expected.push_back(digest);
    }
  }
  check_digests(*this, requests, expected);
}

TEST_SUITE("vectors") {
  TEST_CASE_FIXTURE(UnderTest, "NIST's SHA-3 and SHAKE vectors") {
    std::vector<Hash::Request> requests;
    std::vector<String> expected;
    for (const auto& [file, field] : {std::pair{"sha3.txt", "digest"}, {"shake.txt", "out"}}) {
      for (const Vector& vector : read_vectors(file)) {
        expected.push_back(vector.bytes(field));
        requests.push_back({vector.fields.at("hash"), vector.bytes("msg"), expected.back().size()});
      }
    }
    check_digests(*this, requests, expected);
  }
}

}  // namespace
}  // namespace gbp::test::of_sha3
