#include "algorithms/rsa/rsa_encoding.hpp"

#include <openssl/objects.h>
#include <openssl/rand.h>
#include <openssl/rsa.h>

#include <algorithm>
#include <array>
#include <optional>
#include <stdexcept>
#include <utility>

#include "gbp/detail/os/process.hpp"
#include "gbp/ops/detail/rsa_padding.hpp"

namespace gbp::provider {
namespace {

constexpr int salt_as_digest_if_it_fits = -4;  // OpenSSL's headers have this only since 3.1.

// SEQUENCE { SEQUENCE { OBJECT IDENTIFIER, NULL }, OCTET STRING }, up to the string's contents.
// Nothing for a hash that is left to OpenSSL, whose versions differ in which others they take.
std::optional<std::vector<std::uint8_t>> digest_info_prefix(const Hash& hash) {
  constexpr std::array usual{NID_sha1,     NID_sha224,     NID_sha256,     NID_sha384,
                             NID_sha512,   NID_sha512_224, NID_sha512_256, NID_sha3_224,
                             NID_sha3_256, NID_sha3_384,   NID_sha3_512};
  const int type = EVP_MD_CTX_get_type(hash.get());
  if (type == NID_md5_sha1) return std::vector<std::uint8_t>{};  // TLS 1.0 and 1.1 sign it bare
  if (std::ranges::find(usual, type) == usual.end()) return std::nullopt;

  const ASN1_OBJECT* object = OBJ_nid2obj(type);
  const std::span name{OBJ_get0_data(object), OBJ_length(object)};
  const auto byte = [](std::size_t size) { return static_cast<std::uint8_t>(size); };
  std::vector<std::uint8_t> prefix{0x30, byte(name.size() + 8 + hash.size()),
                                   0x30, byte(name.size() + 4),
                                   6,    byte(name.size()),
                                   5,    0,
                                   4,    byte(hash.size())};
  prefix.insert(prefix.begin() + 6, name.begin(), name.end());
  return prefix;
}

// Returns random bytes that last until this thread next draws some. Every call of OpenSSL's
// generator makes a system call, and in 3.0 takes a lock that all threads share, so one call serves
// many salts.
std::span<const std::uint8_t> draw_salt(OSSL_LIB_CTX* library, std::size_t size) {
  struct Supply {
    detail::ProcessTag process;
    std::size_t left = 0;
    std::array<std::uint8_t, 2 * detail::pkcs1::longest_block> bytes{};
  };
  static thread_local Supply supply;
  if (supply.left < size || !supply.process.is_current()) {
    supply.left = 0;
    if (RAND_bytes_ex(library, supply.bytes.data(), supply.bytes.size(), 0) != 1) {
      throw std::runtime_error{"cannot draw a salt"};
    }
    supply.process = detail::ProcessTag::current();
    supply.left = supply.bytes.size();
  }
  supply.left -= size;
  return std::span{supply.bytes}.subspan(supply.left, size);
}

}  // namespace

RsaEncoding::RsaEncoding(OSSL_LIB_CTX* library, const RsaOptions& options)
    : library_{library}, salt_size_{options.salt_size} {
  if (options.hash.empty()) {
    if (options.padding == RSA_NO_PADDING) form_ = Form::raw;
    if (options.padding == RSA_PKCS1_PADDING) form_ = Form::v1_5;
  } else if (options.padding == RSA_PKCS1_PADDING &&
             hash_.begin(library, options.hash, options.hash_query)) {
    if (auto prefix = digest_info_prefix(hash_)) {
      prefix_ = std::move(*prefix);
      form_ = Form::v1_5;
    }
  } else if (options.padding == RSA_PKCS1_PSS_PADDING &&
             hash_.begin(library, options.hash, options.hash_query) &&
             mask_hash_.begin(library, options.mask_hash, options.hash_query)) {
    form_ = Form::pss;
  }
}

bool RsaEncoding::encode(std::span<std::uint8_t> block, std::span<const std::uint8_t> input) {
  if (hash_.get() != nullptr && input.size() != hash_.size()) return false;
  if (form_ == Form::pss) return encode_pss(block, input);
  if (form_ == Form::v1_5) return detail::pkcs1::pad_v1_5(block, prefix_, input);
  if (form_ != Form::raw || input.size() != block.size()) return false;
  std::ranges::copy(input, block.begin());
  return true;
}

bool RsaEncoding::encode_pss(std::span<std::uint8_t> block, std::span<const std::uint8_t> digest) {
  const std::size_t longest = detail::pkcs1::longest_salt(block.size(), digest.size());
  auto size = static_cast<std::size_t>(salt_size_);
  if (salt_size_ == RSA_PSS_SALTLEN_MAX || salt_size_ == RSA_PSS_SALTLEN_AUTO) size = longest;
  if (salt_size_ == RSA_PSS_SALTLEN_DIGEST || salt_size_ == salt_as_digest_if_it_fits) {
    size = digest.size();
  }
  return size <= longest &&
         detail::pkcs1::pad_pss(block, digest, draw_salt(library_, size), hash_, mask_hash_);
}

}  // namespace gbp::provider
