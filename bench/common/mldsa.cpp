#include "support/mldsa.hpp"

#include <openssl/params.h>

#include <array>
#include <string>

namespace gbp::support {
namespace {

std::string mldsa_name(int set) { return "ML-DSA-" + std::to_string(set); }

// OpenSSL takes a null pointer for a missing string, and not for an empty one.
ByteView never_null(ByteView bytes) {
  static constexpr std::uint8_t somewhere = 0;
  return bytes.empty() ? ByteView{&somewhere, 0} : bytes;
}

}  // namespace

Key mldsa_from_seed(const Library& library, int set, ByteView seed) {
  return key_from_seed(library, mldsa_name(set).c_str(), seed);
}

std::vector<std::uint8_t> mldsa_signature(const Library& library, const Key& key, ByteView message,
                                          ByteView context, ByteView randomness) {
  const std::array parameters{string_parameter("context-string", never_null(context)),
                              string_parameter("test-entropy", randomness),
                              OSSL_PARAM_construct_end()};
  const DigestContext signer{EVP_MD_CTX_new()};
  auto size = static_cast<std::size_t>(EVP_PKEY_get_size(key.get()));
  std::vector<std::uint8_t> signature(size);
  require(signer &&
              EVP_DigestSignInit_ex(signer.get(), nullptr, nullptr, library.get(), nullptr,
                                    key.get(), parameters.data()) == 1 &&
              EVP_DigestSign(signer.get(), signature.data(), &size, never_null(message).data(),
                             message.size()) == 1,
          "cannot sign");
  return signature;
}

bool mldsa_verifies(const Library& library, int set, ByteView public_key, ByteView message,
                    ByteView context, ByteView signature) {
  const Key key = import_raw_public(library, mldsa_name(set).c_str(), public_key);
  const std::array parameters{string_parameter("context-string", never_null(context)),
                              OSSL_PARAM_construct_end()};
  const DigestContext verifier{EVP_MD_CTX_new()};
  require(verifier && EVP_DigestVerifyInit_ex(verifier.get(), nullptr, nullptr, library.get(),
                                              nullptr, key.get(), parameters.data()) == 1,
          "cannot set up a verification");
  const bool valid = EVP_DigestVerify(verifier.get(), signature.data(), signature.size(),
                                      never_null(message).data(), message.size()) == 1;
  ERR_clear_error();
  return valid;
}

}  // namespace gbp::support
